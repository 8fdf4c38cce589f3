#include <algorithm>
#include <cmath>
#include <set>

#include "commands.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/view.h"
#include "lockstep/detail/vocabulary.h"
#include "lockstep/distributed.h"
#include "lockstep/predictor.h"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
using detail::cat;
using detail::reject;

struct Captions {
  std::vector<std::string> texts;
  fs::path file;

  std::string place(std::int64_t index) const {
    return file.empty() ? cat("--caption ", index + 1) : cat(file, ':', index + 1);
  }
};

/// One per line. Blank lines count, or the images would not line up with the file, except at its end.
Captions read_captions(const fs::path& file) {
  const std::string contents = detail::from_first_rank(*world(), [&] { return detail::read_file(file); });
  std::string_view rest = contents;
  if (rest.find('\0') != std::string_view::npos)
    reject(file, ": expected UTF-8 text, found zero bytes, as in UTF-16");
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  rest = rest.substr(0, rest.find_last_not_of(" \t\r\n") + 1);
  if (rest.empty()) reject(file, ": expected a caption on each line, found none");
  Captions captions{.file = file};
  while (!rest.empty()) {
    const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    captions.texts.emplace_back(rest.substr(0, end));
    rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return captions;
}

void check_words(const Predictor& predictor, const std::string& feature, const Captions& captions) {
  std::set<std::string> unknown;
  for (std::int64_t index = 0; index < std::ssize(captions.texts); ++index) {
    const std::string& text = captions.texts[index];
    const std::vector<std::string> words = predictor.unknown_words(feature, text);
    if (words.size() == detail::split_words(text).size()) {
      reject(captions.place(index), ": the caption '", text, "' has no word that the model was trained on");
    }
    unknown.insert(words.begin(), words.end());
  }
  if (!unknown.empty() && rank_of(*world()) == 0) {
    detail::warn("leaving out the words that the model was not trained on: ", detail::join(unknown));
  }
}

Dataset captioned_rows(const Predictor& predictor, const Captions& captions, std::int64_t count) {
  const std::vector<data::Column> inputs = predictor.inputs();
  if (inputs.empty()) {
    if (!captions.texts.empty()) reject("command line: the model takes no caption; give --count alone");
    return detail::empty_rows(count);
  }
  if (inputs.size() > 1 || !inputs.front().is_text) {
    reject("the model's '", inputs.back().name,
           "' is an array, not text; give it to `lockstep predict` as an --input");
  }
  if (captions.texts.empty()) reject("command line: the model needs --caption or --captions");
  check_words(predictor, inputs.front().name, captions);
  std::vector<std::string> rows;
  for (const std::string& text : captions.texts) rows.insert(rows.end(), count, text);
  return detail::from_texts(inputs.front().name, std::move(rows),
                            [=](std::int64_t row) { return captions.place(row / count); });
}

/// From [0, 1] to bytes of [N, height, width, channels].
Array to_pixels(const Array& images) {
  Dims dims = images.dims();
  if (dims.size() == 3) dims.push_back(1);
  if (dims.size() != 4 || (dims[3] != 1 && dims[3] != 3)) {
    reject("the model predicts arrays of shape ", images.dims(), ", which are not pictures");
  }
  Array pixels(DType::uint8, dims);
  const Array values = images.cast(DType::float32);
  std::ranges::transform(values.values<float>(), pixels.values<std::uint8_t>().begin(),
                         [](float value) { return detail::convert<std::uint8_t>(std::round(value * 255)); });
  return pixels;
}

/// Pictures from before would be overwritten, or be taken for new ones.
void check_folder(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored) && (folder.empty() || folder.has_extension())) {
    reject("--output '", folder, "': expected a name ending in .png or .npy, or a folder");
  }
  if (fs::exists(folder, ignored) && !fs::is_empty(folder, ignored)) {
    reject(folder, ": expected a new or empty folder for the pictures");
  }
}

void write_folder(const fs::path& folder, const Array& pixels) {
  const std::int64_t count = pixels.dims().front();
  Array image(DType::uint8, {pixels.dims().begin() + 1, pixels.dims().end()});
  const std::size_t digits = std::max<std::size_t>(cat(count - 1).size(), 5);
  for (std::int64_t index = 0; index < count; ++index) {
    std::ranges::copy(pixels.bytes().subspan(index * image.size(), image.size()), image.bytes().begin());
    const std::string number = cat(index);
    detail::write_png(folder / cat(std::string(digits - number.size(), '0'), number, ".png"), image);
  }
}

}  // namespace

void generate(const Subject& model, const GenerateArguments& arguments) {
  const fs::path& output = arguments.output;
  const bool grid = output.extension() == ".png";
  const bool array = output.extension() == ".npy";
  RunConfig config = config_for(model);
  config.seed = arguments.seed;
  on_first_rank([&] {
    if (!grid && !array) check_folder(output);
  });
  Captions captions =
      arguments.captions_file.empty() ? Captions{arguments.captions} : read_captions(arguments.captions_file);
  Predictor predictor(config);
  const Predictions predictions = predictor.predict(captioned_rows(predictor, captions, arguments.count));
  on_first_rank([&] {
    const Array pixels = to_pixels(predictions.arrays.front().array);
    if (captions.texts.empty()) captions.texts = {""};
    if (grid) {
      detail::write_png(output, detail::labelled_grid(pixels, captions.texts, arguments.count));
    } else if (array) {
      detail::write_npy(output, pixels);
    } else {
      write_folder(output, pixels);
    }
  });
}

}  // namespace lockstep::cli

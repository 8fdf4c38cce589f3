#include <algorithm>
#include <cmath>
#include <set>

#include "commands/common.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/generation.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/vocabulary.h"
#include "lockstep/predictor.h"

namespace lockstep::commands {
namespace {

namespace fs = std::filesystem;

/// What the images are asked to show: captions, embeddings, classes, or nothing.
struct Prompts {
  std::vector<std::string> labels;
  /// The model's input, with `count` consecutive rows for each label.
  std::function<Dataset(std::int64_t count)> rows;
};

Array repeated(const Array& rows, std::int64_t count) {
  Dims dims = rows.dims();
  const std::size_t width = rows.bytes().size() / dims.front();
  dims.front() *= count;
  Array result(rows.dtype(), dims);
  for (std::int64_t row = 0; row < dims.front(); ++row)
    std::ranges::copy(rows.bytes().subspan(row / count * width, width), &result.bytes()[row * width]);
  return result;
}

Prompts array_prompts(std::vector<std::string> labels, const std::string& feature, const Array& rows) {
  return {std::move(labels),
          [=](std::int64_t count) { return data::from_arrays({{feature, repeated(rows, count)}}); }};
}

/// One per line. Blank lines count, or the images would not line up with the file, except at its end.
std::vector<std::string> read_captions(const fs::path& file) {
  const std::string text = from_first_rank(*world(), [&] { return join(lines_of(file), "\n"); });
  const std::size_t end = text.find_last_not_of(" \t\n") + 1;
  if (end == 0) reject(file, ": expected a caption on each line, found none");
  return split_at(text.substr(0, end), '\n');
}

Prompts caption_prompts(const Predictor& predictor, const std::string& feature,
                        const GenerateArguments& given) {
  const fs::path file = given.captions_file;
  const std::vector<std::string> captions = file.empty() ? given.captions : read_captions(file);
  if (captions.empty()) reject("command line: the model needs --caption or --captions");
  const auto place = [file](std::int64_t index) {
    return file.empty() ? cat("--caption ", index + 1) : cat(file, ':', index + 1);
  };
  std::set<std::string> unknown;
  for (std::int64_t index = 0; const std::string& text : captions) {
    const std::vector<std::string> words = predictor.unknown_words(feature, text);
    if (words.size() >= caption_words(text).size())
      reject(place(index), ": the caption '", text, "' has no word that the model was trained on");
    unknown.insert(words.begin(), words.end());
    ++index;
  }
  if (!unknown.empty() && rank_of(*world()) == 0)
    warn("leaving out the words that the model was not trained on: ", join(unknown));
  return {captions, [=](std::int64_t count) {
            std::vector<std::string> rows;
            for (const std::string& text : captions) rows.insert(rows.end(), count, text);
            return from_texts(feature, std::move(rows), [=](std::int64_t row) { return place(row / count); });
          }};
}

Prompts class_prompts(const std::vector<std::string>& known, const data::Column& input,
                      const std::vector<std::string>& given) {
  const std::vector<std::string>& names = given.empty() ? known : given;
  Array numbers = array_for(input, std::ssize(names));
  for (std::int64_t row = 0; const std::string& name : names) {
    const auto found = std::ranges::find(known, name);
    if (found == known.end()) reject("--class: there is no class '", name, "'; ", suggest(name, known));
    numbers.set(row++, static_cast<double>(found - known.begin()));
  }
  return array_prompts(names, input.name, numbers);
}

Prompts embedding_prompts(const data::Column& input, const fs::path& file) {
  if (file.empty())
    reject("command line: the model's '", input.name, "' is an array, and needs --embeddings");
  Prompts prompts;
  on_all_ranks(*world(), [&] {
    const SourcePtr source = data::npy({{input.name, file}}).source();
    if (const Dims& dims = source->columns().front().dims; dims != input.dims)
      reject(file, ": found rows of shape ", dims, ", but the model's '", input.name, "' takes ", input.dims);
    const std::vector<std::int64_t> rows = first_axes(source->rows());
    Array embeddings = array_for(source->columns().front(), source->rows());
    source->read(0, rows, embeddings);
    std::vector<std::string> labels;
    if (std::error_code ignored; fs::exists(captions_beside(file), ignored))
      labels = lines_of(captions_beside(file));
    if (labels.size() != rows.size()) {
      labels.clear();
      for (const std::int64_t row : rows) labels.push_back(cat("row ", row));
    }
    prompts = array_prompts(labels, input.name, embeddings);
  });
  return prompts;
}

Prompts prompts_for(const Predictor& predictor, const GenerateArguments& given) {
  const std::vector<data::Column> inputs = predictor.inputs();
  if (inputs.size() > 1)
    reject("the model takes ", inputs.size(), " inputs; give them to `lockstep predict`");
  const bool takes_text = !inputs.empty() && inputs.front().is_text;
  const bool takes_class =
      !inputs.empty() && !predictor.class_names().empty() && element_count(inputs.front().dims) == 1;
  const bool takes_array = !inputs.empty() && !takes_text && !takes_class;
  const char* wanted = takes_text    ? "give --caption or --captions"
                       : takes_class ? "give --class"
                       : takes_array ? "give --embeddings"
                                     : "give --count alone";
  if (!takes_text && (!given.captions.empty() || !given.captions_file.empty()))
    reject("command line: the model takes no caption; ", wanted);
  if (!takes_class && !given.classes.empty()) reject("command line: the model takes no class; ", wanted);
  if (!takes_array && !given.embeddings.empty())
    reject("command line: the model takes no embeddings; ", wanted);

  if (takes_text) return caption_prompts(predictor, inputs.front().name, given);
  if (takes_class) return class_prompts(predictor.class_names(), inputs.front(), given.classes);
  return takes_array ? embedding_prompts(inputs.front(), given.embeddings) : Prompts{{""}, empty_rows};
}

/// `count` series of images from the first prompt to the second. A row's noise follows from its index, so
/// the images of one series come from the same row of successive calls.
Array interpolate(const Predictor& predictor, const Prompts& prompts, std::int64_t count,
                  std::int64_t steps) {
  if (prompts.labels.size() != 2)
    reject("--interpolate goes between 2 captions, embeddings or classes, found ", prompts.labels.size());
  const Array ends = located("--interpolate", [&] {
    return predictor.predict(prompts.rows(1), {kConditionLayer})[kConditionLayer];
  });
  Array between = ends;
  between.resize_rows(1);
  Array series;
  for (std::int64_t step = 0; step < steps; ++step) {
    const double share = static_cast<double>(step) / static_cast<double>(steps - 1);
    for (std::int64_t at = 0; at < between.size(); ++at)
      between.set(at, std::lerp(ends.at(at), ends.at(between.size() + at), share));
    std::vector<data::NamedArray> fed = {{cat("layers/", kConditionLayer), repeated(between, count)}};
    if (const data::Column label = predictor.inputs().front(); !predictor.class_names().empty())
      fed.push_back({label.name, array_for(label, count)});  // only the output class_ids reads it
    const Array images = predictor.predict(data::from_arrays(std::move(fed))).arrays.front().array;
    if (step == 0) series = repeated(images, steps);
    const std::size_t width = images.bytes().size() / count;
    for (std::int64_t row = 0; row < count; ++row)
      std::ranges::copy(images.bytes().subspan(row * width, width),
                        &series.bytes()[(row * steps + step) * width]);
  }
  return series;
}

/// Images from before would be overwritten, or be taken for new ones.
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
    write_png(folder / cat(std::string(digits - number.size(), '0'), number, ".png"), image);
  }
}

}  // namespace

void generate(const Subject& model, const GenerateArguments& arguments) {
  const fs::path& output = arguments.output;
  const bool grid = output.extension() == ".png";
  const bool array = output.extension() == ".npy";
  if (!output.empty())
    guard(model, grid || array ? output : output / "00000.png",
          {arguments.captions_file, arguments.embeddings});
  RunConfig config = config_for(model);
  config.seed = arguments.seed;
  on_first_rank(*world(), [&] {
    if (!grid && !array) check_folder(output);
  });
  const Predictor predictor = Predictor::load(model.path, config);
  Prompts prompts = prompts_for(predictor, arguments);
  const std::int64_t steps = arguments.interpolation_steps;
  const Array samples =
      steps > 0 ? interpolate(predictor, prompts, arguments.count, steps)
                : std::move(predictor.predict(prompts.rows(arguments.count)).arrays.front().array);
  if (steps > 0) prompts.labels.assign(arguments.count, join(prompts.labels, " -> "));
  on_first_rank(*world(), [&] {
    // The samples of a GAN on other data than images are written as they are.
    const bool are_images =
        predictor.outputs().front() != "sample" && is_image(std::span(samples.dims()).subspan(1));
    if (array && !are_images) return write_npy(output, samples);
    const Array pixels = to_pixels(samples);
    if (grid) {
      write_png(output, labelled_grid(pixels, prompts.labels, steps > 0 ? steps : arguments.count));
    } else if (array) {
      write_npy(output, pixels);
    } else {
      write_folder(output, pixels);
    }
  });
}

}  // namespace lockstep::commands

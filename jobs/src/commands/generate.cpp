#include <algorithm>
#include <cmath>
#include <set>

#include "commands/common.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/generation.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/vocabulary.h"
#include "lockstep/predictor.h"
#include "lockstep/table_gan.h"

namespace lockstep::commands {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMostPictures = 1 << 24;

/// What the images are asked to show: captions, embeddings, classes, or nothing.
struct Prompts {
  std::vector<std::string> labels;
  Dataset rows;  ///< the model's input, with a row for each label
};

Prompts array_prompts(std::vector<std::string> labels, const std::string& feature, const Array& rows) {
  return {std::move(labels), data::from_arrays({{feature, rows}})};
}

/// One per line. Blank lines count, or the images would not line up with the file, except at its end.
std::vector<std::string> read_captions(const fs::path& file, Communicator& ranks) {
  const std::string text = from_first_rank(ranks, [&] { return join(lines_of(file), "\n"); });
  const std::size_t end = text.find_last_not_of(" \t\n") + 1;
  if (end == 0) reject(file, ": expected a caption on each line, found none");
  return split_at(text.substr(0, end), '\n');
}

Prompts caption_prompts(const Predictor& predictor, const std::string& feature,
                        const GenerateArguments& given, Communicator& ranks) {
  const fs::path file = given.captions_file;
  const std::vector<std::string> captions = file.empty() ? given.captions : read_captions(file, ranks);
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
  if (!unknown.empty() && rank_of(ranks) == 0)
    warn("leaving out the words that the model was not trained on: ", join(unknown));
  return {captions, from_texts(feature, captions, place)};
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

Prompts embedding_prompts(const data::Column& input, const fs::path& file, Communicator& ranks) {
  if (file.empty())
    reject("command line: the model's '", input.name, "' is an array, and needs --embeddings");
  std::optional<Prompts> prompts;
  on_all_ranks(ranks, [&] {
    const Dataset embeddings = data::npy({{input.name, file}});
    const SourcePtr& source = embeddings.source();
    if (const Dims& dims = source->columns().front().dims; dims != input.dims)
      reject(file, ": found rows of shape ", dims, ", but the model's '", input.name, "' takes ", input.dims);
    std::vector<std::string> labels;
    if (std::error_code ignored; fs::exists(captions_beside(file), ignored))
      labels = lines_of(captions_beside(file));
    if (std::ssize(labels) != source->rows()) {
      labels.clear();
      for (std::int64_t row = 0; row < source->rows(); ++row) labels.push_back(cat("row ", row));
    }
    prompts = {labels, embeddings};
  });
  return *prompts;
}

Prompts prompts_for(const Predictor& predictor, const GenerateArguments& given, Communicator& ranks) {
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

  if (takes_text) return caption_prompts(predictor, inputs.front().name, given, ranks);
  if (takes_class) return class_prompts(predictor.class_names(), inputs.front(), given.classes);
  return takes_array ? embedding_prompts(inputs.front(), given.embeddings, ranks)
                     : Prompts{{""}, empty_rows(1)};
}

/// Takes a batch of samples, the number of the first in the output, and the distance between their numbers.
using Put = std::function<void(const Array& samples, std::int64_t first, std::int64_t stride)>;

/// `count` series of images from the first prompt to the second. A row's noise follows from its index, so
/// the images of one series come from the same row of successive calls.
void interpolate(const Predictor& predictor, const Prompts& prompts, std::int64_t count, std::int64_t steps,
                 const Put& put) {
  const Array ends = located(
      "--interpolate", [&] { return predictor.predict(prompts.rows, {kConditionLayer})[kConditionLayer]; });
  Array between = ends;
  between.resize_rows(1);
  for (std::int64_t step = 0; step < steps; ++step) {
    const double share = static_cast<double>(step) / static_cast<double>(steps - 1);
    for (std::int64_t at = 0; at < between.size(); ++at)
      between.set(at, std::lerp(ends.at(at), ends.at(between.size() + at), share));
    std::vector<data::NamedArray> fed = {{cat("layers/", kConditionLayer), between}};
    if (const data::Column label = predictor.inputs().front(); !predictor.class_names().empty())
      fed.push_back({label.name, array_for(label, 1)});  // only the output class_ids reads it
    predictor.predict_batches(with_repeats(data::from_arrays(std::move(fed)), count),
                              [&](const Predictions& batch) {
                                put(batch.arrays.front().array, batch.first_row * steps + step, steps);
                              });
  }
}

std::unique_ptr<RowWriter> open_output(const GenerateArguments& given,
                                       const std::vector<std::string>& labels) {
  const fs::path& output = given.output;
  const std::int64_t steps = given.interpolation_steps;
  const std::int64_t count = given.count * (steps > 0 ? steps : std::ssize(labels));
  if (is_folder_output(output)) return png_folder_writer(output, count);
  if (extension_of(output) == ".npy") return npy_writer(output, count);
  if (extension_of(output) == ".png") {
    return steps > 0 ? grid_writer(output, std::vector(given.count, join(labels, " -> ")), steps)
                     : grid_writer(output, labels, given.count);
  }
  reject("--output '", output, "': expected a name ending in .png or .npy, or a folder");
}

void generate_table(const Subject& model, const GenerateArguments& given, const RunConfig& config) {
  if (!given.captions.empty() || !given.captions_file.empty() || !given.embeddings.empty() ||
      !given.classes.empty() || given.interpolation_steps > 0)
    reject("command line: a table GAN takes only --count, --seed and --fix COLUMN=VALUE");
  GenerateRowsOptions options{.count = given.count, .seed = given.seed};
  for (const std::string& assignment : given.fixed) {
    const std::size_t sign = assignment.find('=');
    if (sign == std::string::npos) reject("--fix: found '", assignment, "', expected COLUMN=VALUE");
    if (!options.fixed.emplace(assignment.substr(0, sign), assignment.substr(sign + 1)).second)
      reject("--fix: the column '", assignment.substr(0, sign), "' is fixed twice");
  }
  generate_rows(model.path, given.output, options, config);
}

}  // namespace

void generate(const Subject& model, const GenerateArguments& arguments,
              const std::shared_ptr<Communicator>& ranks) {
  const fs::path& output = arguments.output;
  guard_file_or_folder(model, output, {arguments.captions_file, arguments.embeddings}, *ranks);
  RunConfig config = config_for(model, ranks);
  config.seed = arguments.seed;
  const Predictor predictor = Predictor::load(model.path, config);
  if (generates_rows(predictor)) return generate_table(model, arguments, config);
  if (!arguments.fixed.empty()) reject("command line: --fix is for a table_gan, and the model is none");
  if (arguments.count > kMostPictures)
    reject("--count: found ", arguments.count, ", expected at most ", kMostPictures);
  const Prompts prompts = prompts_for(predictor, arguments, *ranks);
  const std::int64_t steps = arguments.interpolation_steps;
  if (steps > 0 && prompts.labels.size() != 2)
    reject("--interpolate goes between 2 captions, embeddings or classes, found ", prompts.labels.size());

  std::unique_ptr<RowWriter> writer;
  on_first_rank(*ranks, [&] { writer = open_output(arguments, prompts.labels); });
  const Put put = [&](const Array& samples, std::int64_t first, std::int64_t stride) {
    if (!writer) return;
    // The samples of a GAN on other data than images are written as they are.
    const bool are_images =
        predictor.outputs().front() != "sample" && is_image(std::span(samples.dims()).subspan(1));
    writer->put(!are_images && extension_of(output) == ".npy" ? samples : to_pixels(samples), first, stride);
  };
  if (steps > 0) {
    interpolate(predictor, prompts, arguments.count, steps, put);
  } else {
    predictor.predict_batches(with_repeats(prompts.rows, arguments.count), [&](const Predictions& batch) {
      put(batch.arrays.front().array, batch.first_row, 1);
    });
  }
  on_first_rank(*ranks, [&] { writer->finish(); });
}

}  // namespace lockstep::commands

#include <algorithm>
#include <iterator>

#include "commands/common.h"
#include "commands/matrix.h"
#include "commands/rows_to_predict.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/predictor.h"

namespace lockstep::commands {
namespace {

/// Images are fitted to an input of [height, width], or of [height, width, 1 or 3].
Dataset open_images(const std::filesystem::path& path, const data::Column& input) {
  const Dims& dims = input.dims;
  const bool grey = dims.size() == 2;
  const bool has_channels = dims.size() == 3 && (dims[2] == 1 || dims[2] == 3);
  if (!grey && !has_channels) {
    reject(path, ": expected a .npy file, since the model's '", input.name, "' has rows of shape ", dims,
           ", which is no picture");
  }
  if (!is_floating(input.dtype) && input.dtype != DType::uint8 && !input.pixels)
    reject(path, ": expected a .npy file, since the model's '", input.name, "' is ", input.dtype,
           ", which holds no pixels");
  const Dataset images = data::images(path, {.height = std::max<std::int64_t>(dims[0], 0),
                                             .width = std::max<std::int64_t>(dims[1], 0),
                                             .channels = grey ? 1 : dims[2],
                                             .cache_megabytes = 0});
  const Dims& fitted = images.source()->columns().front().dims;
  return grey ? with_dims(images, 0, {fitted[0], fitted[1]}) : images;
}

/// An input of one axis is no image, so any file for it but a .npy file is a table of numbers.
bool is_matrix(const std::filesystem::path& path, const data::Column& input) {
  std::error_code ignored;
  return input.dims.size() == 1 && extension_of(path) != ".npy" && !is_image_name(path) &&
         !std::filesystem::is_directory(path, ignored);
}

Dataset open_input(const std::filesystem::path& path, const data::Column& input, const InputReader& reader,
                   const std::vector<std::string>& kept) {
  if (extension_of(path) == ".npy") return data::npy({{input.name, path}});
  return is_matrix(path, input) ? as_matrix(reader.numbers(path), input, kept) : open_images(path, input);
}

/// Files that are all named after the inputs go by name, and others in order.
std::vector<std::filesystem::path> in_order_of(const std::vector<std::string>& names,
                                               const std::vector<std::filesystem::path>& files) {
  std::vector<std::filesystem::path> ordered;
  for (const std::string& name : names) {
    const auto file = std::ranges::find(
        files, name, [](const std::filesystem::path& path) { return path.stem().string(); });
    if (file == files.end()) return files;
    ordered.push_back(*file);
  }
  return ordered;
}

Dataset open_inputs(const std::vector<std::filesystem::path>& files, const std::vector<data::Column>& inputs,
                    const InputReader& reader, const std::vector<std::string>& kept) {
  const std::vector<std::string> names = names_of(inputs);
  for (const data::Column& input : inputs) {
    if (input.is_text) reject("the model's '", input.name, "' is text; use `lockstep generate`");
  }
  if (files.size() != inputs.size()) {
    reject("command line: found ", files.size(), " --input, but the model takes ", inputs.size(),
           names.empty() ? "" : ": ", join(names));
  }
  if (!kept.empty() && (files.size() != 1 || !is_matrix(files.front(), inputs.front())))
    reject("--keep copies columns of a table, but the model's input is not one CSV file");
  std::vector<Dataset> columns;
  columns.reserve(files.size());
  for (const std::filesystem::path& file : in_order_of(names, files))
    columns.push_back(open_input(file, inputs[columns.size()], reader, kept));
  const bool is_whole = files.size() == 1 && is_matrix(files.front(), inputs.front());
  Notes notes;
  for (const Dataset& column : columns)
    std::ranges::copy(reading_notes(*column.source()), std::back_inserter(notes));
  const Dataset rows =
      is_whole ? columns.front()
               : Dataset(std::make_shared<NotedSource>(zip_columns(columns, names).source(), notes));
  return reader.pixel_range() ? data::with_pixel_range(rows, *reader.pixel_range()) : rows;
}

/// A model of single values takes them all from one table, whatever its file is called.
bool is_table(const std::vector<std::filesystem::path>& files, const std::vector<data::Column>& inputs) {
  if (files.size() != 1 || extension_of(files[0]) == ".npy" || is_image_name(files[0])) return false;
  if (std::error_code ignored; std::filesystem::is_directory(files[0], ignored)) return false;
  return std::ranges::all_of(inputs,
                             [](const data::Column& input) { return input.is_text || input.dims.empty(); });
}

}  // namespace

void predict(const Subject& model, const PredictArguments& arguments) {
  guard_file_or_folder(model, arguments.output, arguments.inputs);
  const std::string format = extension_of(arguments.output);
  on_first_rank(*world(), [&] {
    if (!is_folder_output(arguments.output) && format != ".csv" && format != ".jsonl" && format != ".npz" &&
        format != ".png")
      reject("--output '", arguments.output,
             "': expected a name ending in .npz, .csv or .jsonl, or for pictures a folder or .png");
  });
  Subject subject{model.path};
  std::vector<std::string> of_input;
  for (const std::string& assignment : model.overrides)
    (is_input_assignment(assignment) ? of_input : subject.overrides).push_back(assignment);
  InputReader reader(of_input);
  const Predictor predictor = Predictor::load(model.path, config_for(subject));
  const bool table = agree(*world(), [&] { return is_table(arguments.inputs, predictor.inputs()); });
  const auto is_numbers = [](const data::Column& input) { return input.dims.size() == 1; };
  if (table || std::ranges::any_of(predictor.inputs(), is_numbers)) reader.follow(model.path, *world());
  std::optional<Dataset> rows;
  on_all_ranks(*world(), [&] {
    rows = table ? reader.rows(arguments.inputs.front())
                 : open_inputs(arguments.inputs, predictor.inputs(), reader, arguments.keep);
  });
  if (rank_of(*world()) == 0) {
    for (const Note& note : reading_notes(*rows->source())) write_log(note.level, note.text);
  }
  predictor.write_predictions(rows->batch(arguments.batch_size), arguments.output,
                              {arguments.tensors, arguments.keep, reader.output_range()});
}

}  // namespace lockstep::commands

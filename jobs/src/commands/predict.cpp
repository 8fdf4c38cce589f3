#include <algorithm>
#include <functional>
#include <iterator>

#include "commands/common.h"
#include "commands/matrix.h"
#include "commands/resizable_model.h"
#include "commands/rows_to_predict.h"
#include "images_to_predict.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/table_formats.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/predictor.h"
#include "lockstep/table_gan.h"

namespace lockstep::commands {
namespace {

std::vector<Dataset> open_at_own_sizes(const PredictArguments& arguments,
                                       const std::vector<data::Column>& inputs, const InputReader& reader) {
  const std::filesystem::path& path = arguments.inputs.front();
  if (inputs.size() != 1 || arguments.inputs.size() != 1 || extension_of(path) == ".npy")
    reject("--own-size is for a model with one input, and one --input that is a picture or a folder of them");
  if (reader.pixel_range()) reject("pixel_range would do nothing, since ", path, " is no array");
  return open_images_at_own_sizes(path, inputs.front());
}

/// Whether an array has the axes of the input in its place, but other sizes.
bool has_other_size(const std::vector<Dataset>& parts, const std::vector<data::Column>& inputs) {
  const auto differs = [](const data::Column& given, const data::Column& input) {
    if (given.dims.size() == input.dims.size()) return given.dims != input.dims;
    return is_image(given.dims) && is_image(input.dims) &&
           element_count(given.dims) != element_count(input.dims);
  };
  return std::ranges::any_of(parts, [&](const Dataset& part) {
    const std::vector<data::Column>& columns = part.source()->columns();
    return columns.size() == inputs.size() && !std::ranges::equal(columns, inputs, std::not_fn(differs));
  });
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
    if (input.is_text)
      reject("the model's '", input.name,
             "' is text; give it as a column of one CSV file, or for a generator use `lockstep generate`");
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
  if (table_format_of(files[0]) != TableFormat::csv) return true;  // whose columns may be arrays
  if (std::error_code ignored; std::filesystem::is_directory(files[0], ignored)) return false;
  const bool has_text = std::ranges::any_of(inputs, &data::Column::is_text);
  return std::ranges::all_of(inputs, [&](const data::Column& input) {
    return input.is_text || input.dims.empty() || (has_text && input.dims == Dims{1});
  });
}

}  // namespace

void predict(const Subject& model, const PredictArguments& arguments) {
  guard_file_or_folder(model, arguments.output, arguments.inputs);
  const std::string format = extension_of(arguments.output);
  on_first_rank(*world(), [&] {
    if (!is_folder_output(arguments.output) && !is_table_output(arguments.output) && format != ".png")
      reject("--output '", arguments.output,
             "': expected a name ending in .npz, .csv, .jsonl or .parquet, or for pictures a folder or .png");
  });
  Subject subject{model.path};
  std::vector<std::string> of_input;
  for (const std::string& assignment : model.overrides)
    (is_input_assignment(assignment) ? of_input : subject.overrides).push_back(assignment);
  InputReader reader(of_input);
  const RunConfig config = config_for(subject);
  Predictor predictor = Predictor::load(model.path, config);
  if (generates_rows(predictor))
    reject(model.path, ": a table GAN predicts nothing; `lockstep generate` writes its rows");
  const std::vector<data::Column> inputs = predictor.inputs(arguments.predictions);
  const bool table = agree(*world(), [&] { return is_table(arguments.inputs, inputs); });
  const auto is_numbers = [](const data::Column& input) { return input.dims.size() == 1; };
  if (table || std::ranges::any_of(inputs, is_numbers)) reader.follow(model.path, *world());
  std::vector<Dataset> parts;
  const bool resizes = agree(*world(), [&] {
    if (arguments.own_size) {
      parts = open_at_own_sizes(arguments, inputs, reader);
    } else {
      parts = {table ? reader.rows(arguments.inputs.front())
                     : open_inputs(arguments.inputs, inputs, reader, arguments.keep)};
    }
    return !table && has_other_size(parts, inputs);
  });
  if (std::optional<Predictor> resizable = resizes ? resizable_model(config) : std::nullopt)
    predictor = std::move(*resizable);
  if (rank_of(*world()) == 0) {
    for (const Note& note : reading_notes(*parts.front().source())) write_log(note.level, note.text);
  }
  for (Dataset& part : parts) part = part.batch(arguments.batch_size);
  predictor.write_predictions(
      parts, arguments.output,
      {arguments.tensors, arguments.keep, reader.output_range(), arguments.seed, arguments.predictions});
}

}  // namespace lockstep::commands

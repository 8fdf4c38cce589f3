#include <algorithm>

#include "commands/common.h"
#include "commands/rows_to_predict.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/shapes.h"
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

/// The numbers of a CSV file as one feature of [rows, columns].
Dataset open_matrix(const std::filesystem::path& path, const data::Column& input, const InputReader& reader) {
  const Dataset table = reader.numbers(path);
  const data::Source& source = *table.source();
  const std::int64_t width = std::ssize(source.columns());
  if (input.dims.front() >= 0 && width != input.dims.front())
    reject(path, ": found ", counted(width, "column"), ", but the model's '", input.name, "' takes ",
           input.dims.front());
  const std::vector<std::int64_t> rows = first_axes(source.rows());
  Array matrix(DType::float32, {source.rows(), width});
  for (int column = 0; column < width; ++column) {
    const data::Column& described = source.columns()[column];
    if (described.is_text)
      reject(path, ": found text in '", described.name, "', but the model takes numbers");
    Array values(described.dtype, {source.rows()});
    source.read(column, rows, values);
    for (const std::int64_t row : rows) matrix.set(row * width + column, values.at(row));
  }
  return data::from_arrays({{input.name, std::move(matrix)}});
}

bool is_csv(const std::filesystem::path& path) {
  return path.extension() == ".csv" || path.extension() == ".tsv" || path.extension() == ".gz";
}

Dataset open_input(const std::filesystem::path& path, const data::Column& input, const InputReader& reader) {
  if (path.extension() == ".npy") return data::npy({{input.name, path}});
  return is_csv(path) && input.dims.size() == 1 ? open_matrix(path, input, reader) : open_images(path, input);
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
                    const InputReader& reader) {
  const std::vector<std::string> names = names_of(inputs);
  for (const data::Column& input : inputs) {
    if (input.is_text) reject("the model's '", input.name, "' is text; use `lockstep generate`");
  }
  if (files.size() != inputs.size()) {
    reject("command line: found ", files.size(), " --input, but the model takes ", inputs.size(),
           names.empty() ? "" : ": ", join(names));
  }
  std::vector<Dataset> columns;
  columns.reserve(files.size());
  for (const std::filesystem::path& file : in_order_of(names, files))
    columns.push_back(open_input(file, inputs[columns.size()], reader));
  const Dataset rows = zip_columns(columns, names);
  return reader.pixel_range() ? data::with_pixel_range(rows, *reader.pixel_range()) : rows;
}

/// In a CSV file, a head with classes has the class and their probabilities, and nothing else. A model
/// without `probabilities` has the class and its own outputs.
std::vector<OutputColumn> table_of(Predictions predictions, bool csv) {
  std::vector<OutputColumn> table;
  std::vector<OutputColumn> last;
  for (const auto& [head, names] : predictions.all_classes) {
    const std::string prefix = head.empty() ? "" : head + '/';
    table.push_back({prefix + (csv ? "class" : "classes"), predictions.classes(head)});
    if (!csv) {
      last.push_back({.name = prefix + "all_classes", .values = names, .same_texts = true});
      continue;
    }
    const bool has_probabilities =
        std::ranges::count(predictions.arrays, prefix + "probabilities", &data::NamedArray::name) > 0;
    if (has_probabilities) {
      std::vector<std::string> headers;
      headers.reserve(names.size());
      for (const std::string& name : names) headers.push_back(cat(prefix, "probability_", name));
      table.push_back({prefix + "probabilities", predictions[prefix + "probabilities"], headers});
    }
    std::erase_if(predictions.arrays, [&](const data::NamedArray& named) {
      return has_probabilities ? named.name.starts_with(prefix) : named.name == prefix + "class_ids";
    });
  }
  for (data::NamedArray& named : predictions.arrays) table.push_back({named.name, std::move(named.array)});
  table.insert(table.end(), last.begin(), last.end());
  return table;
}

/// A model of single values takes them all from one table, whatever its file is called.
bool is_table(const std::vector<std::filesystem::path>& files, const std::vector<data::Column>& inputs) {
  if (files.size() != 1 || files[0].extension() == ".npy" || files[0].extension() == ".png") return false;
  if (std::error_code ignored; std::filesystem::is_directory(files[0], ignored)) return false;
  return std::ranges::all_of(inputs,
                             [](const data::Column& input) { return input.is_text || input.dims.empty(); });
}

}  // namespace

void predict(const Subject& model, const PredictArguments& arguments) {
  guard(model, arguments.output, arguments.inputs);
  check_table_path(arguments.output);
  Subject subject{model.path};
  std::vector<std::string> of_input;
  for (const std::string& assignment : model.overrides)
    (is_input_assignment(assignment) ? of_input : subject.overrides).push_back(assignment);
  InputReader reader(of_input);
  const Predictor predictor = Predictor::load(model.path, config_for(subject));
  const bool table = agree(*world(), [&] { return is_table(arguments.inputs, predictor.inputs()); });
  if (table || std::ranges::any_of(arguments.inputs, is_csv)) reader.follow(model.path, *world());
  std::optional<Dataset> rows;
  on_all_ranks(*world(), [&] {
    rows = table ? reader.rows(arguments.inputs.front())
                 : open_inputs(arguments.inputs, predictor.inputs(), reader);
  });
  if (rank_of(*world()) == 0) {
    for (const Note& note : reading_notes(*rows->source())) write_log(note.level, note.text);
  }
  Predictions predictions = predictor.predict(rows->batch(arguments.batch_size), arguments.tensors);
  on_first_rank(*world(), [&] {
    const bool csv = arguments.output.extension() == ".csv";
    write_table(arguments.output, table_of(std::move(predictions), csv));
  });
}

}  // namespace lockstep::commands

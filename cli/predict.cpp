#include "commands.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/view.h"
#include "lockstep/distributed.h"
#include "lockstep/predictor.h"

namespace lockstep::cli {
namespace {

using detail::OutputColumn;
using detail::reject;

/// Pictures are fitted to an input of [height, width], or of [height, width, 1 or 3].
Dataset open_pictures(const std::filesystem::path& path, const data::Column& input) {
  const Dims& dims = input.dims;
  const bool grey = dims.size() == 2;
  const bool has_channels = dims.size() == 3 && (dims[2] == 1 || dims[2] == 3);
  if (!grey && !has_channels) {
    reject(path, ": expected a .npy file, since the model's '", input.name, "' has rows of shape ", dims,
           ", which is no picture");
  }
  if (!is_floating(input.dtype)) {
    reject(path, ": pictures are read as pixels in [0, 1], but the model's '", input.name, "' is ",
           input.dtype, "; give a .npy file");
  }
  const Dataset pictures =
      data::images(path, {.height = dims[0], .width = dims[1], .channels = grey ? 1 : dims[2]});
  return grey ? detail::with_dims(pictures, 0, dims) : pictures;
}

Dataset open_inputs(const std::vector<std::filesystem::path>& files,
                    const std::vector<data::Column>& inputs) {
  std::vector<std::string> names;
  for (const data::Column& input : inputs) {
    if (input.is_text) reject("the model's '", input.name, "' is text; use `lockstep generate`");
    names.push_back(input.name);
  }
  if (files.size() != inputs.size()) {
    reject("command line: found ", files.size(), " --input, but the model takes ", inputs.size(),
           names.empty() ? "" : ": ", detail::join(names));
  }
  std::vector<Dataset> columns;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::filesystem::path& file = files[index];
    columns.push_back(file.extension() == ".npy" ? data::npy({{names[index], file}})
                                                 : open_pictures(file, inputs[index]));
  }
  return detail::side_by_side(columns, names);
}

std::vector<OutputColumn> table_of(Predictions predictions, const std::vector<std::string>& class_names,
                                   bool csv) {
  std::vector<OutputColumn> table;
  if (!class_names.empty()) {
    const Array& ids = predictions["class_ids"];
    std::vector<std::string> classes(ids.size());
    for (std::int64_t row = 0; row < ids.size(); ++row)
      classes[row] = class_names.at(static_cast<std::size_t>(ids.at(row)));
    if (csv) {
      std::vector<std::string> headers;
      headers.reserve(class_names.size());
      for (const std::string& name : class_names) headers.push_back("probability_" + name);
      return {{"class", classes}, {"probabilities", predictions["probabilities"], headers}};
    }
    table.push_back({"classes", std::move(classes)});
  }
  for (data::NamedArray& named : predictions.arrays) table.push_back({named.name, std::move(named.array)});
  return table;
}

}  // namespace

void predict(const Subject& model, const PredictArguments& arguments) {
  detail::check_table_path(arguments.output);
  Predictor predictor(config_for(model));
  std::optional<Dataset> rows;
  detail::together(*world(), [&] { rows = open_inputs(arguments.inputs, predictor.inputs()); });
  Predictions predictions = predictor.predict(rows->batch(arguments.batch_size));
  on_first_rank([&] {
    for (const data::NamedArray& named : predictions.arrays) {
      if (!detail::is_finite(named.array))
        detail::warn("some of the predicted '", named.name, "' are not finite");
    }
    const bool csv = arguments.output.extension() == ".csv";
    detail::write_table(arguments.output, table_of(std::move(predictions), predictor.class_names(), csv));
  });
}

}  // namespace lockstep::cli

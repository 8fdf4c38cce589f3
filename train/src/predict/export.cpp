#include <algorithm>
#include <nlohmann/json.hpp>

#include "execution/tracing.h"
#include "inputs/resizing.h"
#include "lockstep/detail/exported_model.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/onnx_export.h"
#include "lockstep/detail/output_guard.h"
#include "lockstep/detail/stored_model.h"
#include "lockstep/detail/table_encoding.h"
#include "lockstep/detail/text.h"
#include "predict/predictor_state.h"
#include "predict/weight_export.h"

namespace lockstep {
namespace detail::inline libtrain {
namespace {

/// The inputs with the given shapes. Rejects a size that an imported file leaves open, and no shape fills in.
std::vector<data::Column> with_shapes(std::vector<data::Column> inputs, const std::vector<Dims>& shapes) {
  if (!shapes.empty() && shapes.size() != inputs.size())
    reject("found ", counted(std::ssize(shapes), "input shape"), ", but the model has ",
           counted(std::ssize(inputs), "input"));
  for (std::size_t index = 0; index < shapes.size(); ++index) inputs[index].dims = shapes[index];
  for (const data::Column& input : inputs) {
    if (std::ranges::any_of(input.dims, [](std::int64_t size) { return size < 0; })) {
      reject("the input '", input.name, "' takes any size, as ", input.dims,
             ", but an export needs the shape of a row; give --input-shape, or ExportOptions::input_shapes");
    }
  }
  return inputs;
}

/// `columns` are the sources of the inputs `read`, in the shapes to export.
Resizing resizing_to(const std::vector<data::Column>& columns, const SavedModel& model,
                     const std::vector<ModelInput>& read) {
  std::vector<ModelInput> wanted;
  std::string reason;
  for (const ModelInput& input : read) {
    const data::Column trained = input.sources().front();
    const Dims& dims = std::ranges::find(columns, trained.name, &data::Column::name)->dims;
    const bool is_array = input.encoded_as<ArrayEncoding>() != nullptr;
    if (is_array) wanted.emplace_back(input).column.dims = dims;
    if (dims == trained.dims) continue;
    reason = cat("found the input shape ", dims, ", but the model's '", trained.name,
                 "' takes rows of shape ", trained.dims);
    if (!is_array || dims.size() != trained.dims.size() || std::ranges::count(dims, 0) > 0) reject(reason);
  }
  return reason.empty() ? Resizing() : Resizing{with_sizes(model.inputs, wanted), reason};
}

/// Columns that Lockstep 0.1.0 chose have no min_count. Its own models export as they did, but a new one must
/// not pass their values on.
void check_rows_are_private(const SavedModel& model, const Session& session) {
  for (const auto& encoding : encodings_of(model.inputs)) {
    const EncodingRule& rule = encoding->rule;
    if (!encoding->legacy || !encoding->chosen || !(rule.quantiles || rule.clip || rule.is_categorical()))
      continue;
    const std::string found =
        cat("column '", rule.keys.front(),
            "' was learned by Lockstep 0.1.0, and may hold values of single training rows");
    if (encoding->inherited)
      reject(found, "; to export without them, train with --fresh and without warm_start_from");
    session.log(found, "; train again with --fresh before you share the export");
    return;
  }
}

/// The model as an export holds it.
SavedModel without_training(SavedModel model) {
  std::erase_if(model.inputs, [](const ModelInput& input) { return input.predict_only; });
  model.imported_network.clear();
  return model;
}

void check_export(const std::filesystem::path& file, const ExportOptions& options) {
  const std::string format = file.extension();
  if (format != ".lockstep" && format != ".onnx" && format != ".safetensors" && format != ".keras")
    reject(file, ": expected a name ending in .lockstep, .onnx, .safetensors or .keras");
  if (options.noise_as_input && format != ".onnx")
    reject(file, ": only an .onnx file can take its noise as an input");
  if (options.encoded_inputs && format != ".onnx")
    reject(file, ": only an .onnx file can take encoded inputs");
  if (!options.layer.empty() && format != ".safetensors")
    reject(file, ": only a .safetensors file can hold one layer");
  if (format == ".keras" && (!options.outputs.empty() || !options.input_shapes.empty()))
    reject(file, ": a .keras file keeps the inputs and outputs that it came with");
}

OnnxExport for_onnx(const SavedModel& model, const std::vector<ModelInput>& features,
                    const VariableStore& variables, bool encoded_inputs) {
  OnnxExport onnx{.graph = model.graph,
                  .output_names = model.output_names,
                  .read_variable = [&](const std::string& name) { return variables.read(name); },
                  .csv = model.csv};
  if (!model.class_names.empty()) onnx.properties["classes"] = json_line(nlohmann::json(model.class_names));
  for (const auto& [head, names] : model.head_class_names)
    onnx.properties["classes/" + head] = json_line(nlohmann::json(names));
  for (const ModelInput& feature : features) {
    onnx.inputs.push_back({feature.key(), feature.column.name});
    if (const auto* table = feature.encoded_as<TableEncoding>(); table != nullptr && !encoded_inputs)
      onnx.inputs.back().encoding = table->learned;
    if (std::string text = feature.encoding->description(feature); !text.empty())
      onnx.properties[feature.key()] = std::move(text);
  }
  return onnx;
}

}  // namespace
}  // namespace detail::inline libtrain

void Predictor::export_model(const std::filesystem::path& file, const ExportOptions& options) const {
  detail::check_export(file, options);
  const std::filesystem::path& model_dir = state_->session.config().model_dir;  // empty for a Trainer's model
  state_->session.on_first_rank([&] {
    detail::require_harmless_output(
        file, model_dir.empty() ? std::vector<detail::InputPath>() : detail::inputs_of_model(model_dir));
  });

  State::Request request{.outputs = options.outputs};
  if (state_->imported) {
    request.features = detail::with_shapes(inputs(), options.input_shapes);
  } else if (!options.input_shapes.empty()) {
    request.resizing = detail::resizing_to(detail::with_shapes(inputs(options.outputs), options.input_shapes),
                                           state_->model, state_->features_for(request));
  }
  const std::scoped_lock in_turn(state_->in_turn);
  const std::unique_ptr<State::Worker> worker = state_->borrow(std::move(request));
  detail::check_rows_are_private(worker->model, state_->session);
  const detail::VariableStore& variables = *state_->session.variables();
  state_->session.on_first_rank([&] {
    if (file.extension() == ".keras") return detail::export_keras(file, worker->model, variables);
    if (!worker->model.csv && !model_dir.empty()) worker->model.csv = detail::csv_options_in_job(model_dir);
    if (file.extension() == ".onnx") {
      detail::OnnxExport onnx =
          detail::for_onnx(worker->model, worker->features, variables, options.encoded_inputs);
      onnx.noise_as_input = options.noise_as_input;
      return detail::write_file(file, to_onnx(onnx));
    }
    const detail::SavedModel model = detail::without_training(worker->model);
    if (file.extension() == ".safetensors")
      return detail::export_safetensors(file, options.layer.empty() ? model : worker->model, variables,
                                        options.layer);
    write_exported_model(file, model, variables_read(model.graph),
                         [&](const std::string& name) { return variables.read(name); });
  });
}

}  // namespace lockstep

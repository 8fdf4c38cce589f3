#include "inputs/resizing.h"

#include <algorithm>
#include <map>
#include <optional>

#include "execution/tracing.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtrain {
namespace {

using VariableShapes = std::map<std::string, TensorType>;

/// A crop margin and a fit keep the scale of training, which means nothing at another size.
void resize(ModelInput& input, const Dims& dims) {
  if (input.column.dims == dims) return;
  input.column.random_crop = 0;
  input.column.fit.reset();
  input.column.dims = dims;
}

/// `dims` after the change from `before` to `after`, if it has the same sizes on the axes that change.
Dims changed_alike(const Dims& dims, const Dims& before, const Dims& after) {
  Dims changed = dims;
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    if (before[axis] == after[axis]) continue;
    if (axis >= dims.size() || dims[axis] != before[axis]) return dims;
    changed[axis] = after[axis];
  }
  return changed;
}

/// The shape in which the model would take the column's rows. Grey images may lack their channel axis.
Dims dims_taken(const Column& given, const Column& trained) {
  if (given.is_text) return trained.dims;
  if (given.dims.size() == trained.dims.size()) return given.dims;
  const auto is_grey = [](const Dims& dims) { return is_image(dims) && (dims.size() == 2 || dims[2] == 1); };
  Dims dims = trained.dims;
  if ((given.pixels || trained.pixels) && is_grey(given.dims) && is_grey(dims))
    std::copy_n(given.dims.begin(), 2, dims.begin());
  return dims;
}

/// Says which variable of `graph` is not as it was trained.
std::optional<std::string> misfit(const Graph& graph, const VariableShapes& trained) {
  for (const auto& [name, type] : variables_read(graph)) {
    const auto found = trained.find(name);
    if (found == trained.end()) return cat("the model would need a new variable '", name, '\'');
    if (found->second != type)
      return cat("its variable '", name, "' would be ", type.shape, ", but was trained as ",
                 found->second.shape);
  }
  return std::nullopt;
}

/// A flattened [4, 8] fits the weights of an [8, 4], but means something else. A model that takes any size
/// also takes each axis's change alone.
std::optional<std::string> hidden_misfit(const GraphTracer& trace, const std::vector<ModelInput>& trained,
                                         const ModelInput& input, const Dims& dims,
                                         const VariableShapes& variables) {
  const Dims& before = input.column.dims;
  if (before.size() == 3 && is_image(before) && dims.back() != before.back())
    return "images must keep their number of channels, in the last axis";
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    ModelInput changed = input;
    changed.column.dims[axis] = dims[axis];
    if (changed.column.dims == before || changed.column.dims == dims) continue;
    try {
      if (const auto fault = misfit(trace(with_sizes(trained, {changed})), variables))
        return cat("its weights depend on the size: at ", changed.column.dims, ' ', *fault);
    } catch (const InputError& error) {
      return cat("the model is tied to its size: at ", changed.column.dims, ", ", error.what());
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<ModelInput> with_sizes(std::vector<ModelInput> inputs, const std::vector<ModelInput>& wanted) {
  std::vector<std::pair<Dims, Dims>> changes;
  changes.reserve(wanted.size());
  for (const ModelInput& input : wanted)
    changes.emplace_back(std::ranges::find(inputs, input.key(), &ModelInput::key)->column.dims,
                         input.column.dims);
  for (ModelInput& input : inputs) {
    if (const auto own = std::ranges::find(wanted, input.key(), &ModelInput::key); own != wanted.end()) {
      resize(input, own->column.dims);
    } else if (input.encoded_as<ArrayEncoding>() != nullptr) {
      const Dims trained = input.column.dims;
      for (const auto& [before, after] : changes) {
        if (input.column.dims == trained) resize(input, changed_alike(trained, before, after));
      }
    }
  }
  return inputs;
}

Resizing resizing_for(const Dataset& dataset, const std::vector<ModelInput>& inputs,
                      const std::vector<ModelInput>& read) {
  const auto has_sizes = [](const ModelInput& input) {
    return input.encoded_as<ArrayEncoding>() != nullptr && !input.column.dims.empty();
  };
  if (std::ranges::none_of(read, has_sizes)) return {};
  const Source& source = *dataset.source();
  const RawData raw(dataset, read);
  const bool has_labels = !label_columns(source).empty();
  std::vector<ModelInput> wanted;
  std::string reason;
  for (const ModelInput& input : read) {
    if (!has_sizes(input) || (input.column.is_label && !has_labels)) continue;
    const int column = raw.column_for(input);
    const Column& given = source.columns()[column];
    Dims& dims = wanted.emplace_back(input).column.dims;
    dims = dims_taken(given, input.column);
    // A loss takes labels of several shapes, so theirs alone changes nothing.
    if (dims != input.column.dims && !input.column.is_label && reason.empty()) {
      reason = cat(source.origin(column), ": found rows of shape ", given.dims, ", but the model's '",
                   input.column.name, "' takes rows of shape ", input.column.dims);
    }
  }
  return reason.empty() ? Resizing() : Resizing{with_sizes(inputs, wanted), reason};
}

void require_resizable(const GraphTracer& trace, const std::vector<ModelInput>& trained,
                       const Resizing& resizing) {
  const VariableShapes variables = variables_read(trace(trained));
  const Graph graph = located(resizing.reason + "; at the new size", [&] { return trace(resizing.inputs); });
  if (const auto fault = misfit(graph, variables)) reject(resizing.reason, "; at the new size ", *fault);
  for (std::size_t index = 0; index < trained.size(); ++index) {
    const Dims& dims = resizing.inputs[index].column.dims;
    if (const auto fault = hidden_misfit(trace, trained, trained[index], dims, variables))
      reject(resizing.reason, "; ", *fault);
  }
}

}  // namespace lockstep::detail::inline libtrain

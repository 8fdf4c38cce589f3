#include "inputs/prediction_inputs.h"

#include <algorithm>
#include <utility>

#include "lockstep/detail/half.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"
#include "lockstep/features.h"

namespace lockstep {
namespace detail::inline libtrain {
namespace {

thread_local std::map<std::string, Dims> sizes_by_key;

}  // namespace

std::vector<ModelInput> prediction_inputs(const Graph& graph) {
  constexpr std::string_view kPrefix = ModelInput::kPredictOnlyPrefix;
  std::vector<ModelInput> inputs;
  for (const NodePtr& node : graph.nodes()) {
    const auto* leaf = node->op_as<Input>();
    if (leaf == nullptr || !leaf->key.starts_with(kPrefix)) continue;
    const Shape& shape = leaf->type.shape;
    if (shape.empty()) reject("the input '", leaf->key, "' has no batch axis");
    const Column column{leaf->key.substr(kPrefix.size()), leaf->type.dtype,
                        dims_of(Shape(shape.begin() + 1, shape.end()))};
    const auto known = std::ranges::find(inputs, leaf->key, &ModelInput::key);
    if (known == inputs.end()) {
      inputs.push_back(
          {.column = column, .signs = std::map<std::string, std::string>(), .predict_only = true});
    } else if (known->column.dtype != column.dtype || known->column.dims != column.dims) {
      reject("prediction_input() declares '", column.name, "' as ", known->column.dtype, ' ',
             known->column.dims, " and as ", column.dtype, ' ', column.dims);
    }
  }
  return inputs;
}

PredictionInputSizes::PredictionInputSizes(const std::vector<ModelInput>& inputs)
    : before_(std::exchange(sizes_by_key, {})) {
  for (const ModelInput& input : inputs) sizes_by_key[input.key()] = input.column.dims;
}

PredictionInputSizes::~PredictionInputSizes() { sizes_by_key = std::move(before_); }

}  // namespace detail::inline libtrain

Tensor prediction_input(const Scope& scope, const std::string& name, const Dims& row, DType dtype) {
  using detail::reject;
  if (scope.mode() != Mode::predict)
    reject("the input '", name, "' exists only in Mode::predict; call prediction_input() in that branch");
  if (name.empty()) reject("prediction_input() needs a name");
  if (std::ranges::any_of(row, [](std::int64_t size) { return size < 1; }))
    reject("found the shape ", row, " for the input '", name,
           "', expected the sizes of one row, each 1 or more");
  if (detail::widened(dtype) != dtype)
    reject("found ", dtype, " for the input '", name, "'; declare it as float32, and cast it");
  const std::string key = detail::cat(detail::ModelInput::kPredictOnlyPrefix, name);
  const auto resized = detail::sizes_by_key.find(key);
  Shape shape = detail::shape_of(resized != detail::sizes_by_key.end() ? resized->second : row);
  shape.insert(shape.begin(), Dim::batch());
  return detail::input(key, {dtype, shape});
}

}  // namespace lockstep

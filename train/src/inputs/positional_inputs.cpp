#include "lockstep/detail/positional_inputs.h"

#include <algorithm>

#include "lockstep/ops.h"

namespace lockstep::detail::inline libtrain {

Tensors positional_inputs(const Scope& scope, const Features& columns, std::size_t places) {
  Tensors tensors;
  for (const Features::Feature& column : columns) tensors.push_back(column.tensor);
  if (places != 1 || tensors.size() < 2 ||
      std::ranges::any_of(tensors, [](const Tensor& x) { return x.rank() != 1; }))
    return tensors;
  for (Tensor& x : tensors) x = expand_dims(cast(x, scope.float_type()), 1);
  return {concat(tensors, 1)};
}

Tensors imported_inputs(const Scope& scope, const Import& model, const Features& features) {
  const auto is_given = [&](const ImportedModel::Input& input) {
    return std::ranges::count(features, input.name, &Features::Feature::name) > 0;
  };
  if (!std::ranges::all_of(model.inputs(), is_given))
    return positional_inputs(scope, features, model.inputs().size());
  Tensors inputs;
  for (const ImportedModel::Input& input : model.inputs()) inputs.push_back(features[input.name]);
  return inputs;
}

}  // namespace lockstep::detail::inline libtrain

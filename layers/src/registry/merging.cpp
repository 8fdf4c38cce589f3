#include "lockstep/layers/merging.h"

#include <algorithm>

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

Tensors floats_of(const LayerCall& call) {
  Tensors tensors;
  for (const Masked& input : call.inputs) tensors.push_back(cast(input.tensor, call.scope.float_type()));
  return tensors;
}

Tensor union_of_masks(const Tensor& mask, const Tensor& other) {
  return mask && other ? logical_or(mask, other) : Tensor();
}

Tensor merged_mask(const LayerCall& call) {
  Tensor mask = call.mask();
  for (const Masked& input : std::span(call.inputs).subspan(1))
    mask = call.dialect.merges_intersect_masks ? intersect_masks(mask, input.mask)
                                               : union_of_masks(mask, input.mask);
  return mask;
}

using Merge = Tensor (*)(const Tensors&);

/// Merges two inputs at a time. Where one is padding, `padding_value` gives what takes its place.
Tensor merge_around_padding(const LayerCall& call, Merge merge,
                            Tensor (*padding_value)(const Tensor& other)) {
  const Tensors terms = expand_to_same_rank(floats_of(call));
  Tensor total = terms.front();
  Tensor mask = call.mask();
  for (std::size_t index = 1; index < terms.size(); ++index) {
    Tensor term = terms[index];
    const Tensor& own = call.inputs[index].mask;
    if (own) term = select(aligned_mask(own, term), term, padding_value(total));
    if (mask) total = select(aligned_mask(mask, total), total, padding_value(term));
    total = merge({total, term});
    mask = union_of_masks(mask, own);
  }
  return total;
}

LayerType merging(const char* name, Merge merge, Tensor (*padding_value)(const Tensor&) = nullptr) {
  return {{name, {}}, [=](const LayerCall& call) {
            const Tensor mask = merged_mask(call);
            const Tensor output = call.run([&](const Scope& /*own*/) {
              if (!padding_value || call.dialect.merges_intersect_masks) return merge(floats_of(call));
              const Tensor total = merge_around_padding(call, merge, padding_value);
              return mask && merge == layers::multiply ? select(aligned_mask(mask, total), total, 0) : total;
            });
            return LayerOutputs{{output, mask}};
          }};
}

Tensor difference(const Tensors& inputs) {
  if (inputs.size() != 2) reject("expected 2 inputs to subtract, found ", inputs.size());
  const Tensors terms = expand_to_same_rank(inputs);
  return terms[0] - terms[1];
}

Tensor concatenated_mask(const LayerCall& call, std::int64_t axis) {
  const auto masked =
      std::ranges::find_if(call.inputs, [](const Masked& input) { return static_cast<bool>(input.mask); });
  if (masked == call.inputs.end()) return {};
  if (axis >= masked->mask.rank()) return merged_mask(call);
  Tensors parts;
  for (const Masked& input : call.inputs) {
    const Shape& shape = input.tensor.shape();
    parts.push_back(input.mask
                        ? cast(input.mask, DType::boolean)
                        : full({shape.begin(), shape.begin() + masked->mask.rank()}, 1, DType::boolean));
  }
  return concat(parts, axis);
}

LayerOutputs concatenate(const LayerCall& call) {
  const Tensor output =
      call.run([&](const Scope& /*own*/) { return concat(floats_of(call), call["axis"].integer()); });
  return {{output, concatenated_mask(call, resolve_axis(call["axis"].integer(), output.shape()))}};
}

}  // namespace

LayerTypes merging_layers() {
  const auto the_other = [](const Tensor& other) { return other; };
  return {
      merging("add", layers::add),
      merging("subtract", difference),
      merging("multiply", layers::multiply, [](const Tensor& other) { return constant(1, other.dtype()); }),
      merging("average", layers::average),
      merging("maximum", layers::maximum_of, the_other),
      merging("minimum", layers::minimum_of, the_other),
      {{"concatenate", {schema::defaulted("axis", schema::integer(), "-1", "The axis to join along.")}},
       concatenate},
  };
}

}  // namespace lockstep::detail::inline liblayers

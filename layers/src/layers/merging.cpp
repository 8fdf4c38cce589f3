#include "lockstep/layers/merging.h"

#include <numeric>

#include "layers/layer.h"

namespace lockstep::layers {
namespace {

Tensor merged(const Tensors& inputs, Tensor (*combine)(const Operand&, const Operand&)) {
  const Tensors terms = detail::expand_to_same_rank(inputs);
  return std::accumulate(terms.begin() + 1, terms.end(), terms.front(), combine);
}

}  // namespace

Tensor add(const Tensors& inputs) { return merged(inputs, operator+); }
Tensor multiply(const Tensors& inputs) { return merged(inputs, operator*); }
Tensor average(const Tensors& inputs) { return add(inputs) / static_cast<double>(inputs.size()); }
Tensor maximum_of(const Tensors& inputs) { return merged(inputs, maximum); }
Tensor minimum_of(const Tensors& inputs) { return merged(inputs, minimum); }

}  // namespace lockstep::layers

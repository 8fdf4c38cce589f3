#pragma once

#include "lockstep/detail/ops/leaves.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {

/// An ordering barrier. A Fence survives the passes that merge and reorder nodes, and then becomes a view.
struct Fence final : OpOf<Fence, Rowwise> {
  static constexpr std::string_view kName = "fence";
  OpKind kind() const override { return OpKind::fused; }
  Types infer(const Types& inputs) const override { return {inputs.front()}; }
  Tensors expand(const Tensors& inputs) const override { return {identity(inputs.front())}; }
  Tensors gradient(const Backward& backward) const override { return {backward.dy()}; }
};

}  // namespace lockstep::detail::inline libcore

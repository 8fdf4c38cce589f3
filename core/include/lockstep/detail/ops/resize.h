#pragma once

#include <vector>

#include "lockstep/detail/attributes.h"
#include "lockstep/ops/images.h"

namespace lockstep::detail::inline libcore {

/// Along one axis, each new element is a mixture of `taps` old ones.
struct ResizeTaps {
  std::int64_t taps = 1;
  Dims positions;
  std::vector<double> weights;

  ResizeTaps(std::int64_t length, std::int64_t size, const ResizeOptions& options);
};

/// resize() of real-valued images, or its gradient, which goes the other way.
struct Resize final : OpOf<Resize> {
  static constexpr std::string_view kName = "resize";
  Dims source, size;  ///< heights and widths
  std::int64_t interpolation = 0;
  bool antialias = false, transposed = false;
  static void fields(auto& op, const auto& visit) {
    visit("source", op.source);
    visit("size", op.size);
    visit("interpolation", op.interpolation);
    visit("antialias", op.antialias);
    visit("transposed", op.transposed);
  }
  ResizeOptions options() const { return {static_cast<Interpolation>(interpolation), antialias}; }

  OpKind kind() const override { return OpKind::fused; }
  Types infer(const Types& inputs) const override;
  Tensors expand(const Tensors& inputs) const override;
  Tensors gradient(const Backward& backward) const override;
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
};

}  // namespace lockstep::detail::inline libcore

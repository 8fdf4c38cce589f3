#pragma once

#include "lockstep/detail/attributes.h"

namespace lockstep::detail::inline libcore {

struct Transpose final : OpOf<Transpose> {
  static constexpr std::string_view kName = "transpose";
  Axes order;
  static void fields(auto& op, const auto& visit) { visit("order", op.order); }

  /// The input's stride along each axis of the result; 0 for an axis of size 1.
  Strides input_strides(std::span<const std::int64_t> input_dims) const;

  bool is_linear() const override { return true; }
  Types infer(const Types& inputs) const override;
  Tensors gradient(const Backward& backward) const override;
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
  void evaluate(const KernelArgs& args) const override;
};

}  // namespace lockstep::detail::inline libcore

#pragma once

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/ops/window.h"

namespace lockstep::detail::inline libcore {

struct MatMul final : OpOf<MatMul> {
  static constexpr std::string_view kName = "matmul";
  bool transpose_a = false, transpose_b = false;
  static void fields(auto& op, const auto& visit) {
    visit("transpose_a", op.transpose_a);
    visit("transpose_b", op.transpose_b);
  }

  /// `count` products of an [m, k] and a [k, n] matrix.
  struct Sizes {
    std::int64_t count, m, k, n;
  };
  Sizes sizes(std::span<const std::int64_t> a, std::span<const std::int64_t> b) const;

  Types infer(const Types& inputs) const override;
  Tensors gradient(const Backward& backward) const override;
  BatchRule batch_rule(const Node& node) const override;
  void evaluate(const KernelArgs& args) const override;
  double flops(const Node& node) const override;
};

/// A convolution relates three tensors: an image [N, H, W, I], a kernel [h, w, I / groups, O] and a result
/// [N, P, Q, O]. Each of the three ops computes one from the other two, so the gradient of each is made of
/// the others.
struct Convolution : Op {
  enum Role : std::uint8_t { image, kernel, result };

  Window window;
  std::int64_t groups = 1;

  /// The role of the op's output. The inputs are the other two roles, in the order of the enum.
  virtual Role computes() const = 0;
  virtual OpPtr with_window(const Window& other) const = 0;
  /// The tensor of a role among a node's inputs and output.
  template <class Inputs, class T>
  T pick(Role role, const Inputs& inputs, const T& output) const {
    return role == computes() ? output : inputs[role < computes() ? role : role - 1];
  }

  Types infer(const Types& inputs) const override;
  Tensors gradient(const Backward& backward) const override;
  BatchRule batch_rule(const Node& node) const override;
  void evaluate(const KernelArgs& args) const override;
  double flops(const Node& node) const override;
};

}  // namespace lockstep::detail::inline libcore

#pragma once

#include "lockstep/detail/attributes.h"
#include "lockstep/random.h"

namespace lockstep::detail::inline libcore {

struct RandomStream {
  Tensor clock;
  std::uint64_t stream;

  static RandomStream of(const RandomKey& key) { return {key.clock_, key.stream_}; }
  RandomKey key() const { return {clock, stream}; }
};

/// The random op. Element i of the global tensor uses Threefry block i / 2. The input is the clock.
struct RandomDraw final : OpOf<RandomDraw> {
  static constexpr std::string_view kName = "random";
  bool normal = false;  ///< false for uniform
  std::int64_t stream = 0;
  TensorType type;
  std::int64_t example_size = 0;  ///< elements per example; 0 without a batch axis
  std::int64_t first_row = 0;     ///< of this rank's share of the batch
  static void fields(auto& op, const auto& visit) {
    visit("normal", op.normal);
    visit("stream", op.stream);
    visit("dtype", op.type.dtype);
    visit("shape", op.type.shape);
    visit("example_size", op.example_size);
    visit("first_row", op.first_row);
  }

  struct Start {
    std::uint64_t key;
    std::int64_t element;
  };
  Start start(const View& clock) const;

  Types infer(const Types& /*inputs*/) const override { return {type}; }
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
  OpPtr bind(const Binding& binding) const override;
  void evaluate(const KernelArgs& args) const override;
};

}  // namespace lockstep::detail::inline libcore

#pragma once

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/graph.h"
#include "lockstep/scan.h"
#include "ops/open_body.h"

namespace lockstep::detail::inline libcore {

/// The inputs are the first state, the sequences, and the values that every step reads alike. The body reads
/// input i, or its slice, under the name body_input_name(i).
///
/// The body's outputs are the next state, then the state that the step was given, then any other values. The
/// node's are the last state, then the history of each of the rest. A history that nobody reads is never
/// kept, so the node can offer all that a gradient might want.
struct Scan final : OpOf<Scan> {
  static constexpr std::string_view kName = "scan";
  GraphPtr body = std::make_shared<Graph>();
  std::int64_t states = 0, sequences = 0;
  bool reverse = false;
  static void fields(auto& op, const auto& visit) {
    visit("body", op.body);
    visit("states", op.states);
    visit("sequences", op.sequences);
    visit("reverse", op.reverse);
  }

  bool is_sequence(std::int64_t input) const { return input >= states && input < states + sequences; }
  std::int64_t length(const Types& inputs) const;
  OpPtr with_body(Graph other) const;

  OpKind kind() const override { return OpKind::loop; }
  Types infer(const Types& inputs) const override;
  Tensors gradient(const Backward& backward) const override;
  BatchRule batch_rule(const Node& node) const override;
  OpPtr bind(const Binding& binding) const override;
  double flops(const Node& node) const override;
};

/// scan(), without its checks of what a user's body does.
ScanResult trace_scan(const Tensors& state, const Tensors& sequences, const ScanBody& body, bool reverse);

/// The axis of time in a sequence of this rank.
constexpr std::int64_t time_axis(std::int64_t rank) { return rank > 1 ? 1 : 0; }

}  // namespace lockstep::detail::inline libcore

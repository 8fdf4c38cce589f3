// Ranks that differ in their code, job or data would hang, or train a wrong model in silence.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/detail/communicator.h"
#include "lockstep/detail/graph.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtrain {

/// Of the machine code that Lockstep is part of.
std::uint32_t build_checksum();
/// Continues the checksum `sum` over the graph's ops, attributes and constants.
std::uint32_t graph_checksum(std::uint32_t sum, const Graph& graph);

/// What all ranks must have in common, as names and values that a message can show.
class Fingerprint {
 public:
  using Fact = std::pair<std::string, std::string>;

  /// An empty value is not compared.
  template <class Value>
  void add(std::string name, const Value& value) {
    facts_.emplace_back(std::move(name), cat(value));
  }
  void add_build();
  /// Its form, and all its values. `role` is such as "the training data".
  void add_data(std::string_view role, const Dataset& dataset);
  void add_inputs(const std::vector<ModelInput>& inputs);
  void add_graph(const Graph& graph);

  const std::vector<Fact>& facts() const { return facts_; }

 private:
  std::vector<Fact> facts_;
};

/// Rejects on all ranks, naming the lowest that differs from rank 0 and in what. Alone, it does nothing.
void require_same(Communicator& communicator, const std::function<void(Fingerprint&)>& describe);

}  // namespace lockstep::detail::inline libtrain

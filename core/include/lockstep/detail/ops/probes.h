// print() and check_numerics() only mark a value. A Program turns the marks into further outputs, and reports
// on those once the run is over. So no back end needs a kernel, and no rank throws while others communicate.
#pragma once

#include <span>
#include <vector>

#include "lockstep/detail/graph.h"

namespace lockstep::detail::inline libcore {

/// The worst that a tensor holds.
enum class Finiteness : std::uint8_t { finite, infinite, nan };
/// The Finiteness of a real-valued tensor, over the global batch, as a scalar.
Tensor finiteness(const Tensor& x);
/// "NaN" or "an infinity".
const char* non_finite_text(Finiteness finiteness);

bool is_numerics_check(const Node& node);

class Probes {
 public:
  /// Takes the marks out of `graph`, and appends an output for each.
  explicit Probes(Graph& graph);

  /// Prints, throws for a failed check, and returns the graph's own outputs.
  std::span<const View> report(std::span<const View> outputs, bool is_first_rank) const;

 private:
  std::vector<OpPtr> marks_;
};

/// While it lives, the runs of this thread print nothing, or also check nothing.
class MutedProbes {
 public:
  enum class Muted : std::uint8_t { none, prints, all };

  explicit MutedProbes(Muted muted);
  MutedProbes(const MutedProbes&) = delete;
  MutedProbes& operator=(const MutedProbes&) = delete;
  ~MutedProbes();

 private:
  Muted previous_;
};

}  // namespace lockstep::detail::inline libcore

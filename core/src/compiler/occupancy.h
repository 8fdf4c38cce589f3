#pragma once

#include <cstddef>
#include <map>
#include <vector>

namespace lockstep::detail::inline libcore {

/// Which bytes of an arena are taken during which steps. It is a segment tree over the steps, whose nodes
/// join neighbouring blocks, so that a placement does not visit every saved activation of a deep network.
class Occupancy {
 public:
  explicit Occupancy(int steps);

  /// Takes `bytes` at the lowest offset that is free from step `first` to step `last`, and returns it.
  std::size_t place(std::size_t bytes, int first, int last);

 private:
  /// Disjoint ranges of bytes, from the start of each to its end.
  using Ranges = std::map<std::size_t, std::size_t>;
  struct Period {
    Ranges throughout;  ///< of the blocks that were entered at this node, which live in all of its steps
    Ranges at_times;    ///< of those, and of the blocks entered below it
  };

  int leaves_;
  std::vector<Period> periods_;  ///< the halves of node N are 2N and 2N + 1
};

}  // namespace lockstep::detail::inline libcore

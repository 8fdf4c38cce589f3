#pragma once

#include <list>

#include "cuda/runtime/sequence.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Caches CUDA graphs by sequence. A new sequence is issued call by call, so that the libraries can
/// initialise. Its second run is captured as a graph, and each later run is one graph launch.
class GraphCache {
 public:
  /// Whether all ranks have given the same number.
  using Agreement = std::function<bool(Word)>;

  void run(const Sequence& sequence, Gpu& gpu);
  /// Runs a sequence with collectives. NCCL needs all ranks to capture together and to launch graphs of the
  /// same capture. The ranks must agree first, because one rank may have moved its memory or evicted a graph.
  void run_together(const Sequence& sequence, Gpu& gpu, const Agreement& agree);
  void forget() { entries_.clear(); }
  /// Drops the graphs that name this memory. NCCL would take what is allocated there next for the same
  /// buffer.
  void forget(std::span<const std::byte> memory);

  std::int64_t replays() const { return replays_; }

 private:
  struct Entry {
    std::vector<Word> key;
    std::function<void()> graph;
    Word capture = 0;  ///< the number of the joint capture that made `graph`
  };

  /// Looks a sequence up, and moves its entry to the front.
  Entry* find(const Sequence& sequence);
  void issue_and_remember(const Sequence& sequence, Gpu& gpu);
  void replay(Entry& entry, const Sequence& sequence, Gpu& gpu);

  std::list<Entry> entries_;  ///< the latest used first
  Word joint_captures_ = 0;
  std::int64_t replays_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::cuda

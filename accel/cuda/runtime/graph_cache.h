#pragma once

#include <list>

#include "cuda/runtime/task.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Tasks with their streams and words, in the order in which they are to be issued.
class Sequence {
 public:
  void push(const Task& task, std::span<const Word> words, StreamId stream_id);
  void issue(Gpu& gpu) const;
  /// Removes the tasks, and keeps the capacity.
  void clear();

  std::size_t size() const { return tasks_.size(); }
  /// A key that is equal for sequences that do the same work.
  const std::vector<Word>& key() const { return key_; }

 private:
  std::vector<const Task*> tasks_;
  std::vector<Word> key_;  ///< for each task: its id, its stream, its word count, and its words
};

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

#pragma once

#include <list>

#include "cuda/task.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Tasks with their lanes and words, in the order in which they are to be issued.
class Sequence {
 public:
  void push(const Task& task, std::span<const Word> words, Lane lane);
  void issue(Gpu& gpu) const;
  /// Keeps the memory.
  void clear();

  std::size_t size() const { return tasks_.size(); }
  /// Equal for sequences that do the same.
  const std::vector<Word>& key() const { return key_; }

 private:
  std::vector<const Task*> tasks_;
  std::vector<Word> key_;  ///< of each task: its id, its lane, the number of its words, and those
};

/// Issues a sequence call by call when it is new, which lets the libraries set themselves up. The second time
/// it becomes a CUDA graph, and from then on it costs one launch.
class Replayer {
 public:
  /// Whether all ranks have given the same number.
  using Agreement = std::function<bool(Word)>;

  void run(const Sequence& sequence, Gpu& gpu);
  /// For a sequence with collectives. NCCL wants all ranks to capture those together, and to launch the
  /// graphs of the same capture; yet one rank alone may have moved its memory, or have forgotten a graph.
  void run_together(const Sequence& sequence, Gpu& gpu, const Agreement& agree);
  void forget() { known_.clear(); }

  std::int64_t replays() const { return replays_; }

 private:
  struct Known {
    std::vector<Word> key;
    std::function<void()> graph;
    Word capture = 0;  ///< counts those that the ranks made together
  };

  /// Moves it to the front.
  Known* find(const Sequence& sequence);
  void issue_and_remember(const Sequence& sequence, Gpu& gpu);
  void replay(Known& known, const Sequence& sequence, Gpu& gpu);

  std::list<Known> known_;  ///< the latest used first
  Word joint_captures_ = 0;
  std::int64_t replays_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::cuda

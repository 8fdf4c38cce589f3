#pragma once

#include "cuda/runtime/task.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Memory that a task reads or writes.
struct Access {
  Word address, bytes;
  bool writes;
};

/// Tasks with their streams and words, in the order in which they are to be issued.
class Sequence {
 public:
  /// A task without accesses is taken to touch everything.
  void push(const Task& task, std::span<const Word> words, StreamId stream_id,
            std::span<const Access> accesses);
  void issue(Gpu& gpu) const;
  /// Spreads the compute stream's tasks over the branches, so that those without a conflict run side by side.
  /// All have joined the compute stream at the end. It uses the odd events from 3 on.
  void issue_on_branches(Gpu& gpu) const;
  /// Removes the tasks, and keeps the capacity.
  void clear();

  std::size_t size() const { return entries_.size(); }
  /// A key that is equal for sequences that do the same work.
  const std::vector<Word>& key() const { return key_; }

 private:
  struct Entry {
    const Task* task;
    StreamId stream_id;
    std::size_t first_word, words, first_access, accesses;
  };

  void issue(const Entry& entry, Gpu& gpu, StreamId stream_id) const;

  std::vector<Entry> entries_;
  std::vector<Word> key_;  ///< for each task: its id, its stream, and its words
  std::vector<Access> accesses_;
};

}  // namespace lockstep::detail::inline libaccel::cuda

#pragma once

#include <atomic>
#include <bit>

#include "cuda/runtime/toolkit.h"

namespace lockstep::detail::inline libaccel::cuda {

/// A unit of work for a stream: a kernel or a library call. Its effect depends only on its argument words, so
/// a captured graph stays valid while the words are the same.
class Task {
 public:
  using Issue = std::function<void(Gpu&, std::span<const Word>, StreamId)>;

  explicit Task(Issue issue) : issue_(std::move(issue)) {}

  /// A unique id. Unlike an address, it is never reused.
  Word id() const { return id_; }
  void issue(Gpu& gpu, std::span<const Word> words, StreamId stream_id) const {
    issue_(gpu, words, stream_id);
  }

 private:
  static Word next_id() {
    static std::atomic<Word> count = 0;
    return ++count;
  }

  Word id_ = next_id();
  Issue issue_;
};

using TaskPtr = std::shared_ptr<const Task>;

inline Word word(const std::byte* address) { return std::bit_cast<Word>(address); }
inline Word word(std::integral auto number) { return static_cast<Word>(number); }
inline std::byte* address(Word word) { return std::bit_cast<std::byte*>(word); }

}  // namespace lockstep::detail::inline libaccel::cuda

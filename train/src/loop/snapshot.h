#pragma once

#include <future>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep::detail::inline libtrain {

/// Rank 0's copy of the variables that are not partitioned, from which a checkpoint is written while training
/// goes on. Between checkpoints the kernel may take its memory back.
class Snapshot {
 public:
  explicit Snapshot(const VariableStore& variables);

  /// Copies the variables, or returns false if memory is short. Throws DivergenceError if one is not finite.
  bool take(std::int64_t step);
  /// Any thread may call it, once after each take().
  void move_to(CheckpointDraft& draft);

 private:
  bool has_room() const;
  void give_back(RowRange range) const;

  const VariableStore& variables_;
  std::map<std::string, RowRange> places_;
  std::int64_t bytes_ = 0;
  std::shared_ptr<std::byte> memory_;  ///< null if there was no room for it
  std::future<void> touched_;
};

}  // namespace lockstep::detail::inline libtrain

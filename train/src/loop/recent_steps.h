#pragma once

#include <deque>
#include <map>

#include "loop/replay.h"

namespace lockstep::detail::inline libtrain {

/// What a run without checkpoints needs for a replay: a copy of the variables, and the batches since. The
/// copy is renewed seldom enough to cost little, and often enough to bound the memory of the batches.
class RecentSteps {
 public:
  explicit RecentSteps(Session& session) : session_(session) {}

  /// Call before the step after `completed`. All ranks call it. Throws DivergenceError if it finds that an
  /// earlier step has left a variable that is not finite.
  void add(const Batch& batch, std::int64_t completed);
  /// Call when the variables have changed in any way but by a step.
  void forget() { batches_.clear(); }
  /// It refers to this object.
  History history();

 private:
  void copy_variables(std::int64_t completed);
  void restore_variables();

  Session& session_;
  /// Each rank keeps its own rows of a partitioned variable, and rank 0 keeps the other variables.
  std::map<std::string, std::vector<std::byte>> values_;
  std::int64_t first_step_ = 0;
  std::deque<Batch> batches_;
  std::int64_t batch_bytes_ = 0, variable_bytes_ = 0;  ///< over all ranks
  std::size_t next_ = 0;
};

}  // namespace lockstep::detail::inline libtrain

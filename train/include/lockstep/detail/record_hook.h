#pragma once

#include <functional>

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/run_record.h"
#include "lockstep/hooks.h"

namespace lockstep::detail::inline libtrain {

/// How a job tells a run what its checkpoints are to record. Training calls these methods on rank 0.
class RecordHook : public Hook {
 public:
  /// Called before record(), with a function that sums all that the traced model does to its variables.
  virtual void after_tracing(const std::function<GraphChecksum()>& checksum) = 0;
  virtual const RunRecord& record() const = 0;
  /// Called in place of begin() if there is no step left to take. Rejects a job whose result is not the
  /// stored model. `is_past_end` is whether that model has been trained for longer than the job asks.
  virtual void require_own_result(const Progress& stored, bool is_past_end) const = 0;
  virtual void before_save() = 0;
  /// May be called by another thread, beside the events of later steps.
  virtual void after_save() = 0;
  bool waits_for_checkpoints() const override { return false; }
};

}  // namespace lockstep::detail::inline libtrain

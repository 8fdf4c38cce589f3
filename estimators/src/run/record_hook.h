#pragma once

#include <string>
#include <vector>

#include "lockstep/hooks.h"
#include "storage/run_record.h"

namespace lockstep::detail {

/// How a job tells a run what its checkpoints are to record. Training calls these on rank 0.
class RecordHook : public Hook {
 public:
  virtual const RunRecord& record() const = 0;
  /// Called in place of begin() if there is no step left to take. Rejects a job whose result is not the
  /// stored model. `is_past_end` is whether that has been trained for longer than the job asks.
  virtual void require_own_result(const TrainContext& context, bool is_past_end) const = 0;
  virtual void before_checkpoint() = 0;
};

}  // namespace lockstep::detail

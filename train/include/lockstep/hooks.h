#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/array.h"

namespace lockstep {

class Metrics;

/// Why a run ends. Of several reasons, the one listed last counts.
enum class Ending : std::uint8_t { none, hook, max_time, signal, early_stopping, last_step };
/// The enumerator's name. Empty for `none`.
std::string to_string(Ending ending);

/// A training run, as a hook sees it. Everything but the rank is the same on all ranks.
class TrainContext {
 public:
  struct Loss {
    std::string name;  ///< "loss", or a phase's name and "_loss"
    double value = 0;
  };

  virtual int rank() const = 0;
  /// The steps completed, earlier runs included.
  virtual std::int64_t step() const = 0;
  virtual std::int64_t last_step() const = 0;
  /// The epochs completed.
  virtual std::int64_t epoch() const = 0;
  /// Those of the latest step, over its global batch.
  virtual const std::vector<Loss>& losses() const = 0;
  virtual Array variable(const std::string& name) const = 0;
  /// The SHA-256 of the variables of the checkpoint that was last saved or resumed from, or else empty.
  virtual const std::string& checkpoint_hash() const = 0;
  /// That checkpoint's step, or else 0.
  virtual std::int64_t checkpoint_step() const { return step(); }
  /// Ends the run on all ranks after this step, with a checkpoint. One rank's request is enough.
  virtual void request_stop() = 0;
  /// Known by the last checkpoint.
  virtual Ending ending() const = 0;
  /// Whether a signal had reached any rank when the run ended, even if ending() gives another reason.
  virtual bool was_signalled() const { return ending() == Ending::signal; }
  /// How often this run has compiled its step: once for each batch size and set of phases that it has met.
  virtual std::int64_t compilations() const { return 0; }

 protected:
  ~TrainContext() = default;
};

/// Code that runs beside training, on every rank. An exception from it, on any rank, ends the run on all.
class Hook {
 public:
  virtual ~Hook() = default;

  /// Called once the job has been checked and restored, unless it has no step left to take.
  virtual void begin(TrainContext& /*context*/) {}
  virtual void after_step(TrainContext& /*context*/) {}
  virtual void after_evaluation(TrainContext& /*context*/, const Metrics& /*metrics*/) {}
  virtual void after_checkpoint(TrainContext& /*context*/) {}
  /// Called after the last checkpoint.
  virtual void end(TrainContext& /*context*/) {}

  /// If every hook says no, training goes on while a checkpoint is written, and after_checkpoint() may come
  /// some steps after its checkpoint_step().
  virtual bool waits_for_checkpoints() const { return true; }
};

}  // namespace lockstep

#include "loop/replay.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/ops/probes.h"
#include "loop/diagnosis.h"

namespace lockstep::detail::inline libtrain {
namespace {

constexpr double kNotFinite = std::numeric_limits<double>::infinity();

/// Of this rank's part of a variable, or kNotFinite.
template <class Real>
double largest_magnitude(const VariableStore& variables, const std::string& name) {
  constexpr std::size_t kChunk = std::size_t{1} << 16;
  const std::size_t count = variables.held_bytes(name) / sizeof(Real);
  std::vector<Real> chunk;
  double largest = 0;
  for (std::size_t first = 0; first < count; first += kChunk) {
    chunk.resize(std::min(kChunk, count - first));
    variables.device_of(name).download(variables.address(name) + first * sizeof(Real),
                                       std::as_writable_bytes(std::span(chunk)));
    for (const Real stored : chunk) {
      const double value = std::abs(convert<double>(stored));
      if (!std::isfinite(value)) return kNotFinite;
      largest = std::max(largest, value);
    }
  }
  return largest;
}

/// The largest magnitude of a trainable variable on any rank, or kNotFinite if any variable is not finite.
double largest_weight(const Session& session, const TracedModel& model) {
  const VariableStore& variables = *session.variables();
  double largest = 0;
  for (const Variable& variable : model.step.trace->variables()) {
    const DType dtype = variables.type(variable.name()).dtype;
    if (!is_floating(dtype)) continue;
    const double own = dtype == DType::float32   ? largest_magnitude<float>(variables, variable.name())
                       : dtype == DType::float64 ? largest_magnitude<double>(variables, variable.name())
                       : dtype == DType::float16 ? largest_magnitude<Float16>(variables, variable.name())
                                                 : largest_magnitude<BFloat16>(variables, variable.name());
    if (variable.trainable() || own == kNotFinite) largest = std::max(largest, own);
  }
  session.communicator().all_reduce(reinterpret_cast<std::byte*>(&largest), 1, DType::float64, Combiner::max,
                                    {});
  return largest;
}

class Replayer {
 public:
  Replayer(StepPrograms& programs, const History& history) : programs_(programs), history_(history) {
    rewind();
  }

  void rewind() {
    history_.rewind();
    step_ = history_.first_step;
    position_.reset();
  }

  /// Stops with false at a step that fails, or after which `is_sound` gives false. That step is not counted.
  bool run_to(std::int64_t last_step, const std::function<bool()>& is_sound = {}) {
    for (; step_ < last_step; ++step_) {
      set_stage("the replay of step", step_ + 1);
      const Batch& batch = history_.next_batch();
      try {
        programs_.run(batch, step_);
      } catch (const DivergenceError&) {
        return false;
      }
      if (is_sound && !is_sound()) return false;
      position_ = batch.next;
    }
    return true;
  }

  std::int64_t step() const { return step_; }
  const std::optional<DataPosition>& position() const { return position_; }

 private:
  StepPrograms& programs_;
  const History& history_;
  std::int64_t step_ = 0;
  std::optional<DataPosition> position_;
};

}  // namespace

bool has_diverged(const Session& session, const TracedModel& model, const StepPrograms& programs) {
  return programs.has_failed() || largest_weight(session, model) == kNotFinite;
}

Replay replay(const Session& session, const TracedModel& model, StepPrograms& programs,
              const History& history, std::int64_t failed_step) {
  const MutedProbes muted(MutedProbes::Muted::prints);
  const auto is_finite = [&] { return largest_weight(session, model) != kNotFinite; };
  Replayer replayer(programs, history);
  const double first_weight = largest_weight(session, model);
  // Mostly the step that failed is the first bad one. Only if it is not are the variables read after each.
  if (!replayer.run_to(failed_step - 1) || !is_finite()) {
    replayer.rewind();
    replayer.run_to(failed_step - 1, is_finite);
    const std::int64_t good_step = replayer.step();
    replayer.rewind();
    if (!replayer.run_to(good_step)) fail("the steps give other results each time");
  }
  const std::int64_t step = replayer.step();
  const std::string cause = diagnose(session, programs.as_in_step(model.step.graph, step), programs.keys(),
                                     history.next_batch(), step);
  return {.good_step = step,
          .position = replayer.position(),
          .finding = cause.empty()
                         ? cat("A replay of step ", step + 1, ", op by op, found only finite numbers")
                         : cat("A replay found that in step ", step + 1, ", ", cause),
          .first_weight = first_weight,
          .last_weight = largest_weight(session, model)};
}

}  // namespace lockstep::detail::inline libtrain

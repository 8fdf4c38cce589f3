#include "loop/stepper.h"

#include "lockstep/detail/deadline.h"
#include "lockstep/detail/ops/probes.h"
#include "loop/summaries.h"

namespace lockstep::detail::inline libtrain {

Stepper::Stepper(const Session& session, const TracedModel& model, Progress& progress, std::int64_t last_step)
    : session_(session),
      model_(model),
      progress_(progress),
      last_step_(last_step),
      programs_(session, model),
      batches_(programs_.runner(progress.step)
                   .open(model.data, progress.position, last_step - progress.step, Reading::training)),
      finite_check_(session, model.step.graph),
      profiler_(session.config().profile ? std::make_unique<Profiler>() : nullptr) {}

void Stepper::fetch() {
  try {
    batch_ = &programs_.runner(progress_.step).fetch(batches_);
    if (has_summaries(progress_.step + 1))
      programs_.summary_runner(progress_.step).program().prepare(batch_->size);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw ReadError(error.what());
  }
}

void Stepper::take_step() {
  const std::int64_t completed = progress_.step++;
  progress_.position = batch_->next;
  set_stage("step", progress_.step);
  if (has_summaries(progress_.step)) {
    const MutedProbes muted(MutedProbes::Muted::all);  // the step itself reports them
    const std::span<const View> values = programs_.summary_runner(completed).run(*batch_, completed, 0);
    if (session_.is_first()) summary_values_ = summary_values(model_.step.summaries, values);
  }
  std::vector<KernelTime>* times = nullptr;
  if (profiler_) {
    times = &profiler_->begin_step(progress_.step, {batch_->size, programs_.active(completed)},
                                   programs_.runner(completed).program());
  }
  programs_.run(*batch_, completed, times);
}

void Stepper::log_step(MetricsLog& log) const {
  if (!is_logged(progress_.step)) return;
  Metrics line;
  for (const TrainContext::Loss& loss : losses()) line[loss.name] = loss.value;
  log.append("train", progress_.step, line);
  if (has_summaries(progress_.step)) log.append(progress_.step, summary_values_);
}

}  // namespace lockstep::detail::inline libtrain

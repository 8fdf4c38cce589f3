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
    if (!ahead_) read_ahead(false);
    ReadBatch read = *std::exchange(ahead_, std::nullopt);
    if (read.error) std::rethrow_exception(read.error);
    batch_ = read.batch;
    uploads_ = std::move(read.uploads);
    programs_.runner(progress_.step).program().prepare(batch_->size);
    if (has_summaries(progress_.step + 1))
      programs_.summary_runner(progress_.step).program().prepare(batch_->size);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw ReadError(error.what());
  }
}

// An error waits for fetch(), so that the step which is under way still counts.
void Stepper::read_ahead(bool uploads) {
  ReadBatch& read = ahead_.emplace();
  try {
    read.batch = &batches_.next();
    if (!uploads) return;
    for (const Array& column : read.batch->columns)
      read.uploads.push_back(session_.target().device->upload_ahead(column.bytes()));
  } catch (...) {
    read.error = std::current_exception();
  }
}

void Stepper::take_step() {
  const Uploads uploads = std::exchange(uploads_, {});  // which end with the step
  const std::int64_t completed = progress_.step++;
  progress_.position = batch_->next;
  set_stage("step", progress_.step);
  if (has_summaries(progress_.step)) {
    const MutedProbes muted(MutedProbes::Muted::all);  // the step itself reports them
    const std::span<const View> values = programs_.summary_runner(completed).run(*batch_, completed, 0);
    if (session_.is_first()) summary_values_ = summary_values(model_.step.summaries, values);
  }
  RunHooks hooks;
  if (progress_.step < last_step_) hooks.meanwhile = [this] { read_ahead(true); };
  if (profiler_) {
    hooks.times = &profiler_->begin_step(progress_.step, {batch_->size, programs_.active(completed)},
                                         programs_.runner(completed).program());
  }
  programs_.run(*batch_, completed, hooks);
}

void Stepper::log_step(MetricsLog& log) const {
  if (!is_logged(progress_.step)) return;
  Metrics line;
  for (const TrainContext::Loss& loss : losses()) line[loss.name] = loss.value;
  log.append("train", progress_.step, line);
  if (has_summaries(progress_.step)) log.append(progress_.step, summary_values_);
}

}  // namespace lockstep::detail::inline libtrain

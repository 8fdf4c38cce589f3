#include "loop/stepper.h"

#include <cmath>

#include "lockstep/detail/deadline.h"
#include "loop/summaries.h"

namespace lockstep::detail::inline libtrain {

Stepper::Stepper(const Session& session, const TracedModel& model, Progress& progress, std::int64_t last_step)
    : session_(session),
      model_(model),
      progress_(progress),
      runner_(session, model.step.graph, feed_keys(model.whole_graph(), model.data.columns)),
      summary_runner_(session, model.summaries, feed_keys(model.whole_graph(), model.data.columns)),
      batches_(runner_.open(model.data, progress.position, last_step - progress.step, Reading::training)),
      finite_check_(session, model.step.graph),
      profiler_(session.config().profile ? std::make_unique<Profiler>(runner_.program()) : nullptr) {
  for (const std::string& name : model.step.loss_names) losses_.push_back({name});
}

void Stepper::fetch() {
  try {
    batch_ = &runner_.fetch(batches_);
    if (has_summaries(progress_.step + 1)) summary_runner_.program().prepare(batch_->size);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw ReadError(error.what());
  }
}

void Stepper::take_step() {
  const std::int64_t step = progress_.step + 1;
  set_stage("step", step);
  if (has_summaries(step)) {
    const std::span<const View> values = summary_runner_.run(*batch_, progress_.step, 0);
    if (session_.is_first()) summary_values_ = summary_values(model_.step.summaries, values);
  }
  std::vector<KernelTime>* times = profiler_ ? &profiler_->begin_step(step, batch_->size) : nullptr;
  const std::span<const View> outputs = runner_.run(*batch_, progress_.step, 0, times);
  progress_.step = step;
  progress_.position = batch_->next;
  for (std::size_t index = 0; index < losses_.size(); ++index) {
    TrainContext::Loss& loss = losses_[index];
    loss.value = outputs[index].get(0);
    if (!std::isfinite(loss.value)) throw_divergence(cat("the ", loss.name, " is ", loss.value), step);
  }
}

void Stepper::log_step(MetricsLog& log) const {
  if (!is_logged(progress_.step)) return;
  Metrics line;
  for (const TrainContext::Loss& loss : losses_) line[loss.name] = loss.value;
  log.append("train", progress_.step, line);
  if (has_summaries(progress_.step)) log.append(progress_.step, summary_values_);
}

}  // namespace lockstep::detail::inline libtrain

#include "loop/training.h"

#include <algorithm>
#include <array>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/model_hook.h"
#include "loop/progress_report.h"
#include "loop/replay.h"
#include "loop/training_checks.h"

namespace lockstep::detail::inline libtrain {
namespace {

TrainOptions checked_options(const Session& session, const Dataset& dataset, TrainOptions options) {
  set_stage("start-up");
  require_same(session.communicator(), [&](Fingerprint& fingerprint) {
    describe(session.config(), fingerprint);
    describe(options, fingerprint);
    fingerprint.add_data("the training data", dataset);
  });
  on_all_ranks(session.communicator(), [&] { check_options(session.config(), options); });
  require_batch_size(dataset);
  return options;
}

void for_each_model_hook(const TrainOptions& options, const std::function<void(ModelHook&)>& visit) {
  for (const std::shared_ptr<Hook>& hook : options.hooks) {
    if (auto* model_hook = dynamic_cast<ModelHook*>(hook.get())) visit(*model_hook);
  }
}

}  // namespace

Training::Training(const ModelDefinition& definition, const RunConfig& config, const Dataset& dataset,
                   TrainOptions options)
    : session_(config),
      options_(checked_options(session_, dataset, std::move(options))),
      directory_(session_, options_.hooks),
      model_(trace_model(session_, definition, dataset, directory_.resumed())),
      progress_(directory_.resumed() ? directory_.resumed()->progress : Progress()) {
  directory_.start_record(model_);
  progress_.rows = dataset.source()->rows();
  progress_.grain = session_.fix_grain(std::min(dataset.batch_size(), progress_.rows));
  if (options_.recalibrate) {
    on_all_ranks(session_.communicator(),
                 [&] { recalibration_.emplace(definition.model_fn, dataset, model_.data.signature); });
  }
  last_step_ = options_.steps ? *options_.steps
                              : step() + batches_until_epoch(dataset, progress_.position, *options_.epochs);
  if (step() < last_step_) require_schedule_covers(model_.step, last_step_);
  load_variables(session_, model_, directory_.resumed().has_value());
  session_.keep_frozen_features(model_.step.graph);
  saved_progress_ = progress_;
}

void Training::run() {
  const Monitor& monitor = validation_.monitor();
  const bool has_stopped_early = monitor.stops_early(monitor.carry_over(progress_.early_stopping));
  if (step() >= last_step_ || has_stopped_early) return report_finished_run(has_stopped_early);

  start();
  try {
    while (ending_ == Ending::none) take_step();
  } catch (const DivergenceError& error) {
    if (!has_diverged(session_, model_, stepper_->programs())) throw;  // a hook's own, or an evaluation's
    throw DivergenceError(cat(error.what(), ". ", investigate_divergence()));
  }
  set_stage("the end of training");
  on_all_ranks(session_.communicator(), [&] { notify(&Hook::end); });
  if (const Profiler* profiler = stepper_->profiler()) profiler->report(session_);
  log_activity(session_);
}

void Training::report_finished_run(bool has_stopped_early) {
  directory_.require_own_result(options_.steps ? step() > *options_.steps
                                               : std::pair(epoch(), progress_.position.row) >
                                                     std::pair(*options_.epochs, std::int64_t{0}));
  session_.log(session_.config().model_dir,
               has_stopped_early ? " has stopped early at step " : " is already at step ", step(),
               "; nothing to train", has_stopped_early ? " unless the patience is raised" : "");
  if (!checkpoint_hash().empty()) session_.log(checkpoint_text(step(), checkpoint_hash()));
  if (!recalibration_) return;
  Session served(session_.config());
  const std::optional<std::int64_t> recalibrated = directory_.recalibrate_served(served, *recalibration_);
  if (!recalibrated) return;
  if (session_.is_first())
    session_.log(
        "recalibrated the ",
        checkpoint_text(*recalibrated, detail::checkpoint_hash(session_.config().model_dir, *recalibrated)));
  if (validation_) directory_.log_evaluation(*recalibrated, validation_.measure(served, *recalibrated));
}

void Training::start() {
  const RunConfig& config = session_.config();
  EarlyStoppingState& state = progress_.early_stopping;
  forget_lost_best(session_, state);
  if (state.best && !validation_.monitor().keeps_best()) directory_.preserve(state.best->step);
  const std::optional<Metrics> rescored = validation_.resume(session_, state);
  on_all_ranks(session_.communicator(), [&] {
    stepper_.emplace(session_, model_, progress_, last_step_).fetch();
    for_each_model_hook(options_, [&](ModelHook& hook) { hook.prepare(model_.saved); });
    if (config.stop_on_signals) signals_.emplace();
    announce(session_, *this, model_.data.dataset, stepper_->plan());
  });

  directory_.open(step());
  if (rescored) directory_.log_evaluation(state.best->step, *rescored);
  if (session_.is_logging_rank())
    options_.hooks.push_back(std::make_shared<ProgressReport>(config.log_every));
  hooks_wait_ = agree(session_.communicator(),
                      [&] { return std::ranges::any_of(options_.hooks, &Hook::waits_for_checkpoints); });
  const bool saves_before_end =
      last_step_ - step() > config.checkpoint_every - step() % config.checkpoint_every ||
      validation_.monitor().keeps_best();
  if (saves_before_end && !hooks_wait_) directory_.prepare_snapshot();
  agree_on_ending([&] { notify(&Hook::begin); });
  if (ending_ != Ending::none && !directory_.resumed()) start_save(false);
}

void Training::take_step() {
  stepper_->take_step();
  bool has_news = false;
  try {
    has_news = agree_on_ending([this] {
      stepper_->check_variables();
      if (MetricsLog* log = directory_.log()) stepper_->log_step(*log);
      notify(&Hook::after_step);
      if (own_ending() == Ending::none) stepper_->fetch();
    });
  } catch (const std::exception& error) {
    finish_save();  // or the other ranks would leave, and the launcher end rank 0 halfway
    // A bad file or a failing disk that is met hours in must not cost the steps before it.
    if (dynamic_cast<const InputError*>(&error) || dynamic_cast<const ReadError*>(&error))
      evaluate_and_save(true);
    throw;
  }
  if (has_news) finish_save();
  if (Profiler* profiler = stepper_->profiler()) profiler->end_step();
  evaluate_and_save(false);
  try {
    for_each_model_hook(options_,
                        [this](ModelHook& hook) { hook.run_model(session_, model_.saved, step()); });
  } catch (const std::exception&) {
    finish_save();
    throw;
  }
}

std::string Training::investigate_divergence() {
  finish_save();
  StepPrograms& programs = stepper_->programs();
  const std::int64_t first_step = saved_progress_.step;
  const std::int64_t failed_step = step();
  std::optional<BatchStream> batches;
  const auto rewind = [&] {
    first_step > 0 || directory_.resumed() ? session_.reload(first_step) : start_variables(session_, model_);
    batches = programs.runner(first_step)
                  .open(model_.data, saved_progress_.position, failed_step - first_step, Reading::training);
  };
  const auto next_batch = [&]() -> const Batch& {
    const Batch* batch = nullptr;
    on_all_ranks(session_.communicator(), [&] {
      if (signals_ && StopSignals::received()) fail("a signal has stopped it");
      batch = &batches->next();
    });
    return *batch;
  };
  session_.log("a number is not finite at step ", failed_step, "; replaying from step ", first_step,
               " to find its cause");
  std::string report;
  try {
    const Replay found = replay(session_, model_, programs, {first_step, rewind, next_batch}, failed_step);
    report = found.finding + ". ";
    if (found.has_exploded()) {
      return cat(report, "Step ", found.good_step,
                 " is not saved either, since the largest weight had grown from ",
                 rounded_text(found.first_weight, 3), " to ", rounded_text(found.last_weight, 3));
    }
    if (found.good_step == 0) return found.finding;
    if (found.position) {
      progress_.step = found.good_step;
      progress_.position = *found.position;
      directory_.keep_one_more();
      start_save(false);
      finish_save();
    }
    return cat(report, "The last good step is saved in ",
               session_.config().model_dir / cat("checkpoints/step-", found.good_step));
  } catch (const Error& error) {
    return cat(report, "The replay has ended early: ", error.what());
  }
}

// The evaluation comes first, so that the checkpoint knows whether it is the best.
void Training::evaluate_and_save(bool must_save) {
  const Monitor& monitor = validation_.monitor();
  const bool is_last = ending_ == Ending::last_step;
  const bool evaluates = monitor.is_due(progress_) || (is_last && monitor.keeps_best());
  const bool recalibrates = recalibration_ && (evaluates || is_last);
  if (recalibrates || evaluates) finish_save();  // these can fail on one rank, which would end the others
  if (recalibrates) recalibration_->run(session_);
  if (evaluates) {
    const Metrics& metrics = validation_.validate(session_, progress_);
    agree_on_ending([&] {
      if (MetricsLog* log = directory_.log()) log->append("eval", step(), metrics);
      for (const std::shared_ptr<Hook>& hook : options_.hooks) hook->after_evaluation(*this, metrics);
    });
  }
  const bool is_best = progress_.early_stopping.best && progress_.early_stopping.best->step == step();
  if (must_save || is_best || ending_ != Ending::none || step() % session_.config().checkpoint_every == 0)
    start_save(recalibrates);
  if (must_save) finish_save();
}

void Training::start_save(bool is_recalibrated) {
  finish_save();
  directory_.start_save(progress_, model_.saved, is_recalibrated);
  saved_progress_ = progress_;
  if (hooks_wait_ || ending_ != Ending::none) finish_save();
}

void Training::finish_save() {
  if (!directory_.is_saving()) return;
  directory_.finish_save();
  on_all_ranks(session_.communicator(), [&] { notify(&Hook::after_checkpoint); });
}

// A step that goes well costs one small agreement, which carries any rank's failure or wish to stop, and the
// news that a checkpoint is written.
bool Training::agree_on_ending(const std::function<void()>& work) {
  Communicator& ranks = session_.communicator();
  const bool has_news = agree(ranks, [&] {
    work();
    return own_ending() != Ending::none || directory_.can_finish_save();
  });
  if (!has_news) return false;
  std::array<std::int32_t, 2> reasons = {static_cast<std::int32_t>(own_ending()),
                                         signals_ && StopSignals::received() ? 1 : 0};
  ranks.all_reduce(reinterpret_cast<std::byte*>(reasons.data()), reasons.size(), DType::int32, Combiner::max,
                   {});
  ending_ = static_cast<Ending>(reasons[0]);
  was_signalled_ = reasons[1] != 0;
  if (ending_ == Ending::signal && ranks.rank().count > 1) StopSignals::expect_late_signal();
  return true;
}

// Once this has given a reason it always gives one, so a rank that has not fetched a batch needs none.
Ending Training::own_ending() const {
  if (step() == last_step_) return Ending::last_step;
  if (validation_.monitor().stops_early(progress_.early_stopping)) return Ending::early_stopping;
  if (signals_ && StopSignals::received()) return Ending::signal;
  if (options_.max_time && Clock::now() - started_ >= std::chrono::duration<double>(*options_.max_time))
    return Ending::max_time;
  return stop_requested_ ? Ending::hook : Ending::none;
}

void Training::notify(void (Hook::*event)(TrainContext&)) {
  for (const std::shared_ptr<Hook>& hook : options_.hooks) ((*hook).*event)(*this);
}

Metrics Training::final_evaluation() {
  if (ending_ == Ending::signal) {
    Metrics reached;
    reached["global_step"] = static_cast<double>(step());
    return reached;
  }
  set_stage("the final evaluation");
  if (ending_ != Ending::none && !validation_.metrics_of(step()))
    directory_.log_evaluation(step(), validation_.measure(session_, step()));
  if (const auto& best = progress_.early_stopping.best; best && best->step != step()) {
    session_.log("the best checkpoint by ", progress_.early_stopping.metric, " is that of step ", best->step);
    *session_.variables() = session_.variables()->without_partitioned();  // makes room for the best one's
    return validation_.evaluate_served(session_.config());
  }
  const Metrics* latest = validation_.metrics_of(step());
  return latest != nullptr ? *latest : validation_.measure(session_, step());
}

}  // namespace lockstep::detail::inline libtrain

#include "run/training.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/ops/virtual_batches.h"
#include "run/progress_report.h"
#include "run/served_checkpoint.h"
#include "run/signature.h"
#include "run/summaries.h"
#include "run/training_checks.h"
#include "run/warm_start.h"
#include "storage/safetensors.h"

namespace lockstep::detail {

Training::Training(const ModelFn& model_fn, const TableInputs* table_inputs, const RunConfig& config,
                   const Dataset& dataset, TrainOptions options)
    : session_(config), options_(std::move(options)) {
  set_stage("start-up");
  require_same(session_.communicator(), [&](Fingerprint& fingerprint) {
    describe(config, fingerprint);
    describe(options_, fingerprint);
    fingerprint.add_data("the training data", dataset);
  });
  together(session_.communicator(), [&] { check_options(config, options_); });
  require_batch_size(dataset);
  session_.on_first_rank([&] { lock_.emplace(config.model_dir); });
  const std::optional<Manifest> resumed = session_.open_checkpoint();
  resumed_ = resumed.has_value();
  if (resumed) progress_ = resumed->progress;
  progress_.rows = dataset.source()->rows();
  for (const std::shared_ptr<Hook>& hook : options_.hooks) {
    if (auto* recorder = dynamic_cast<RecordHook*>(hook.get())) recorder_ = recorder;
  }
  record_ = recorder_ ? recorder_->record() : decode_run_record(progress_.record);

  const TrainGraph traced = trace(model_fn, table_inputs, dataset, resumed);
  for (const std::string& name : traced.loss_names) losses_.push_back({name});
  last_step_ = options_.steps
                   ? *options_.steps
                   : step() + batches_until_epoch(data_->dataset, progress_.position, *options_.epochs);
  if (step() < last_step_) require_schedule_covers(traced, last_step_);
  load_variables(traced);
}

TrainGraph Training::trace(const ModelFn& model_fn, const TableInputs* table_inputs, const Dataset& dataset,
                           const std::optional<Manifest>& resumed) {
  std::optional<TrainGraph> traced;
  Graph summaries;
  const std::optional<SavedModel> earlier = resumed ? std::nullopt : warm_start_model(session_);
  together(session_.communicator(), [&] {
    if (resumed) require_same_reading(*dataset.source(), resumed->model);
    data_ = resumed ? conform(dataset, resumed->model.inputs)
                    : prepare_new(dataset,
                                  {model_fn, table_inputs, session_.config(), earlier ? &*earlier : nullptr});
    log_notes(data_->notes, session_.config());
    if (resumed && session_.is_first()) require_known_inputs(*dataset.source(), *data_);
    traced = trace_train(model_fn, data_->inputs());
    require_whole_virtual_batches(traced->graph, dataset.batch_size());
    if (!resumed)
      require_whole_reference_batches(traced->graph, std::min(dataset.batch_size(), progress_.rows));
    if (options_.recalibrate) recalibration_.emplace(model_fn, dataset, data_->features);
    summaries = summary_graph(traced->summaries);
    model_ = trace_predict(model_fn, data_->features);
    add_signature(*model_, dataset, session_.config());
    check_served_variables(*model_, traced->trace->initialization());
    log_notes(check_values(traced->graph, *data_), session_.config());
  });
  Tensors outputs = traced->graph.outputs();
  outputs.insert(outputs.end(), summaries.outputs().begin(), summaries.outputs().end());
  const Graph both(outputs, traced->graph.updates());
  require_same(session_.communicator(), [&](Fingerprint& fingerprint) {
    fingerprint.add_inputs(data_->inputs());
    fingerprint.add_graph(both);
  });

  session_.arrange(traced->graph);
  const std::vector<std::string> keys = feed_keys(both, data_->columns);
  runner_.emplace(session_, traced->graph, keys);
  summaries_ = traced->summaries;
  if (!summaries_.empty()) summary_runner_.emplace(session_, summaries, keys);
  return std::move(*traced);
}

void Training::load_variables(const TrainGraph& traced) {
  const Graph initialization = traced.trace->initialization();
  if (resumed_) {
    VariableTypes types;
    for (const Update& update : initialization.updates()) types[update.variable] = type_of(update.value);
    session_.restore(types, Session::Others::refuse);
  } else {
    session_.initialize(initialization);
    if (!session_.config().warm_start_from.path.empty()) warm_start(session_, traced, *model_);
  }
  finite_check_.emplace(session_, traced.graph);
}

void Training::evaluate_with(Evaluation evaluation, const EvalOptions& options, const data::Source& data) {
  monitor_ = Monitor(options, evaluation.metric_names(), data);
  evaluation_ = std::move(evaluation);
}

void Training::run() {
  if (step() >= last_step_ || gives_up()) return settle_finished_run();
  forget_lost_best(session_, progress_.standing);
  if (progress_.standing.kept && !monitor_.keeps_best()) former_best_ = progress_.standing.kept->step;
  const std::optional<Metrics> rescored =
      resume_standing(session_, monitor_, evaluation_, progress_.standing);

  BatchStream batches = runner_->open(*data_, progress_.position, last_step_ - step(), Reading::training);
  together(session_.communicator(), [&] {
    fetch(batches);
    prepare_model_hooks();
    if (session_.config().stop_on_signals) signals_.emplace();
    announce(session_, *this, data_->dataset, runner_->program().compile(batch_->size));
  });
  open_model_dir();
  if (rescored)
    session_.on_first_rank([&] { log_->append("eval", progress_.standing.kept->step, *rescored); });
  if (session_.config().profile) profiler_.emplace(runner_->program());
  if (session_.speaks())
    options_.hooks.push_back(std::make_shared<ProgressReport>(session_.config().log_every));

  agree_on_ending([&] { notify(&Hook::begin); });
  if (ending_ != Ending::none && !resumed_) save();
  const std::function<void()> housekeeping = [&] { between_steps(batches); };
  while (ending_ == Ending::none) {
    take_step();
    try {
      agree_on_ending(housekeeping);
    } catch (const InputError&) {
      close_step(true);  // a bad file met hours in must not cost the steps before it
      throw;
    }
    if (profiler_) profiler_->end_step();
    close_step(false);
    for (ModelHook* hook : model_hooks_) hook->run_model(session_, *model_, step());
  }
  set_stage("the end of training");
  together(session_.communicator(), [&] { notify(&Hook::end); });
  if (profiler_) profiler_->report(session_);
  log_activity(session_);
}

void Training::settle_finished_run() {
  const bool is_past_end = options_.steps ? step() > *options_.steps
                                          : std::pair(epoch(), progress_.position.row) >
                                                std::pair(*options_.epochs, std::int64_t{0});
  if (recorder_) session_.on_first_rank([&] { recorder_->require_own_result(*this, is_past_end); });
  if (session_.speaks()) {
    log_line(session_.config().model_dir, gives_up() ? " has stopped early at step " : " is already at step ",
             step(), "; nothing to train");
  }
  if (recalibration_) recalibrate_finished_run();
}

void Training::recalibrate_finished_run() {
  Session served(session_.config());
  Manifest stored = served.require_checkpoint();
  // Before version 3 a checkpoint has no record, and the recorder knows from the stored job.
  if ((stored.progress.record.empty() ? record_ : decode_run_record(stored.progress.record)).recalibrated)
    return;
  record_.recalibrated = true;
  stored.progress.record = encode(record_);
  open_model_dir();
  recalibrate_checkpoint(served, stored, *recalibration_);
  if (recorder_) {
    session_.on_first_rank([&] {
      recorder_->before_checkpoint();
      recorder_->after_checkpoint(*this);
    });
  }
  if (session_.speaks()) log_line("recalibrated the checkpoint of step ", stored.progress.step);
  if (!evaluation_) return;
  metrics_ = evaluation_->measure(served, stored.progress.step);
  session_.on_first_rank([&] { log_->append("eval", stored.progress.step, *metrics_); });
}

void Training::prepare_model_hooks() {
  for (const std::shared_ptr<Hook>& hook : options_.hooks) {
    if (auto* model_hook = dynamic_cast<ModelHook*>(hook.get())) model_hooks_.push_back(model_hook);
  }
  for (ModelHook* hook : model_hooks_) hook->prepare(*model_);
}

void Training::open_model_dir() {
  const std::filesystem::path& folder = session_.config().model_dir;
  session_.on_first_rank([&] {
    lock_->secure();
    require_writable_checkpoints(folder);
    log_.emplace(folder, step());
  });
}

void Training::fetch(BatchStream& batches) {
  batch_ = &runner_->fetch(batches);
  if (summary_runner_ && is_logged(step() + 1)) summary_runner_->program().prepare(batch_->size);
}

void Training::take_step() {
  set_stage("step", step() + 1);
  if (summary_runner_ && is_logged(step() + 1)) {
    const std::span<const View> values = summary_runner_->run(*batch_, step(), 0);
    if (log_) summary_values_ = summary_values(summaries_, values);
  }
  std::vector<KernelTime>* times = profiler_ ? &profiler_->begin_step(step() + 1, batch_->size) : nullptr;
  const std::span<const View> outputs = runner_->run(*batch_, step(), 0, times);
  ++progress_.step;
  progress_.position = batch_->next;
  metrics_.reset();
  for (std::size_t index = 0; index < losses_.size(); ++index) {
    Loss& loss = losses_[index];
    loss.value = outputs[index].get(0);
    if (!std::isfinite(loss.value)) throw Diverged(cat("the ", loss.name, " is ", loss.value), step());
  }
}

void Training::between_steps(BatchStream& batches) {
  spoilt_variable_ = finite_check_->find_fault(step());
  if (spoilt_variable_) return;
  log_step();
  notify(&Hook::after_step);
  try {
    if (own_ending() == Ending::none) fetch(batches);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    fetch_failure_ = error.what();
  }
}

// A step that goes well costs one small agreement, which carries any rank's failure or wish to stop.
void Training::agree_on_ending(const std::function<void()>& work) {
  Communicator& ranks = session_.communicator();
  const bool stop = agree(ranks, [&] {
    work();
    return spoilt_variable_ || fetch_failure_ || own_ending() != Ending::none;
  });
  if (!stop) return;
  require_finite();
  require_batch();
  auto ending = static_cast<std::int32_t>(own_ending());
  ranks.all_reduce(reinterpret_cast<std::byte*>(&ending), 1, DType::int32, Combiner::max, {});
  ending_ = static_cast<Ending>(ending);
}

void Training::require_finite() {
  try {
    together(session_.communicator(), [&] {
      if (spoilt_variable_) fail("after its update, the variable '", *spoilt_variable_, "' is not finite");
    });
  } catch (const Error& error) {
    throw Diverged(error.what(), step());
  }
}

// Like a bad file, a failing disk must not cost the steps before it.
void Training::require_batch() {
  try {
    together(session_.communicator(), [&] {
      if (const auto failure = std::exchange(fetch_failure_, std::nullopt)) fail(*failure);
    });
  } catch (const Error&) {
    close_step(true);
    throw;
  }
}

// Once this has given a reason it always gives one, so a rank that has not fetched a batch needs none.
Ending Training::own_ending() const {
  if (step() == last_step_) return Ending::last_step;
  if (monitor_.gives_up(progress_.standing)) return Ending::early_stopping;
  if (signals_ && StopSignals::received()) return Ending::signal;
  if (options_.max_time && Clock::now() - started_ >= std::chrono::duration<double>(*options_.max_time))
    return Ending::max_time;
  return stop_requested_ ? Ending::hook : Ending::none;
}

void Training::notify(void (Hook::*event)(TrainContext&)) {
  for (const std::shared_ptr<Hook>& hook : options_.hooks) ((*hook).*event)(*this);
}

void Training::log_step() {
  if (!log_ || !is_logged(step())) return;
  Metrics line;
  for (const Loss& loss : losses_) line[loss.name] = loss.value;
  log_->append("train", step(), line);
  if (summary_runner_) log_->append(step(), summary_values_);
}

// The evaluation comes first, so that the checkpoint knows whether it is the best.
void Training::close_step(bool must_save) {
  const bool evaluates =
      monitor_.is_due(progress_) || (ending_ == Ending::last_step && monitor_.keeps_best());
  record_.recalibrated = recalibration_ && (evaluates || ending_ == Ending::last_step);
  if (record_.recalibrated) recalibration_->run(session_);
  if (evaluates) evaluate();
  const bool is_best = progress_.standing.kept && progress_.standing.kept->step == step();
  if (must_save || is_best || ending_ != Ending::none || step() % session_.config().checkpoint_every == 0)
    save();
}

void Training::evaluate() {
  set_stage("the evaluation of step", step());
  metrics_ = evaluation_->measure(session_, step());
  if (const std::string& name = progress_.standing.metric; !name.empty()) {
    double value = metrics_->at(name);  // rank 0's decides, since another CPU may round it otherwise
    session_.communicator().broadcast(std::as_writable_bytes(std::span(&value, 1)), 0, {});
    monitor_.record(progress_, value);
  }
  agree_on_ending([&] {
    if (log_) log_->append("eval", step(), *metrics_);
    for (const std::shared_ptr<Hook>& hook : options_.hooks) hook->after_evaluation(*this, *metrics_);
  });
}

void Training::save() {
  set_stage("the checkpoint of step", step());
  progress_.record = encode(record_);
  session_.with_whole_variables([&](const VariableStore& variables) {
    lock_->require_held();
    log_->sync();
    if (recorder_) recorder_->before_checkpoint();
    if (const auto best = std::exchange(former_best_, std::nullopt)) {
      log_line("this run keeps no best checkpoint; the former one stays in ",
               preserve_checkpoint(session_.config().model_dir, *best));
    }
    try {
      save_checkpoint(session_.config().model_dir, progress_, *model_, variables,
                      session_.config().keep_checkpoints);
    } catch (const NotFinite& error) {
      spoilt_variable_ = error.variable;
    }
  });
  require_finite();
  together(session_.communicator(), [&] { notify(&Hook::after_checkpoint); });
}

Metrics Training::final_evaluation() {
  if (ending_ == Ending::signal) {
    Metrics reached;
    reached["global_step"] = static_cast<double>(step());
    return reached;
  }
  set_stage("the final evaluation");
  if (!metrics_ && ending_ != Ending::none) {
    metrics_ = evaluation_->measure(session_, step());
    session_.on_first_rank([&] { log_->append("eval", step(), *metrics_); });
  }
  const std::optional<Standing::Score>& best = progress_.standing.kept;
  if (!best || best->step == step()) return metrics_ ? *metrics_ : evaluation_->measure(session_, step());
  if (session_.speaks())
    log_line("the best checkpoint by ", progress_.standing.metric, " is that of step ", best->step);
  return evaluate_served(session_.config(), *evaluation_);
}

}  // namespace lockstep::detail

#include "run/training.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/threads.h"
#include "run/progress_report.h"

namespace lockstep::detail {
namespace {

void check_options(const RunConfig& config, const TrainOptions& options) {
  if (options.steps.has_value() == options.epochs.has_value())
    reject("training needs either steps or epochs");
  for (const auto& [name, value] : {std::pair{"steps", options.steps.value_or(1)},
                                    {"epochs", options.epochs.value_or(1)},
                                    {"log_every", config.log_every},
                                    {"checkpoint_every", config.checkpoint_every},
                                    {"keep_checkpoints", config.keep_checkpoints}}) {
    if (value < 1) reject("expected ", name, " of 1 or more, found ", value);
  }
}

/// A model that could be trained but never loaded would waste the run.
void check_served_variables(const SavedModel& model, const Graph& initialization) {
  for (const auto& [name, type] : variables_read(model.graph)) {
    const auto trained = std::ranges::find(initialization.updates(), name, &Update::variable);
    if (trained == initialization.updates().end() || type_of(trained->value) != type) {
      reject("Mode::predict uses the variable '", name, "' as ", type,
             ", but Mode::train does not make it so");
    }
  }
}

void warn_of_other_data(const data::Source& source, const ModelData& data, const Progress& stored) {
  if (source.rows() != stored.rows) {
    warn("the training data has ", counted(source.rows(), "row"), ", but had ", stored.rows, " at step ",
         stored.step);
  }
  for (int column = 0; column < std::ssize(data.columns); ++column) {
    const ModelInput& input = data.columns[column];
    if (input.column.is_label) continue;
    if (std::ranges::find(data.features, input.key(), &ModelInput::key) == data.features.end()) {
      warn("leaving out the feature '", input.column.name, "', which the model was made without");
    } else if (input.vocabulary) {
      const std::vector<std::string> words = Vocabulary::learn(source, column).words();
      const std::vector<std::string> unknown = input.vocabulary->encode(join(words, " ")).unknown;
      if (unknown.size() == words.size())
        reject(source.origin(column), ": no word is in the model's vocabulary");
      if (unknown.empty()) continue;
      warn(source.origin(column), ": leaving out ", unknown.size(), " of ", words.size(), " words, such as '",
           unknown.front(), "', since the vocabulary stays that of the first run");
    }
  }
}

}  // namespace

void require_batch_size(const Dataset& dataset) {
  if (dataset.batch_size() == 0) reject("training needs a batch size: call batch() on the data set");
}

Training::Training(const ModelFn& model_fn, const RunConfig& config, const Dataset& dataset,
                   TrainOptions options)
    : session_(config), options_(std::move(options)) {
  check_options(config, options_);
  require_batch_size(dataset);
  session_.on_first_rank([&] { lock_.emplace(config.model_dir); });
  const std::optional<Manifest> resumed = session_.open_checkpoint();
  if (resumed) progress_ = resumed->progress;
  progress_.rows = dataset.source()->rows();

  std::optional<TrainGraph> traced;
  together(session_.communicator(), [&] {
    data_ = resumed ? conform(dataset, resumed->model.inputs) : prepare_new(dataset);
    if (resumed && session_.is_first()) warn_of_other_data(*dataset.source(), *data_, resumed->progress);
    traced = trace_train(model_fn, data_->inputs());
    model_ = trace_predict(model_fn, data_->features);
    check_served_variables(*model_, traced->trace->initialization());
    check_ids(traced->graph, *data_);
  });
  runner_.emplace(session_, traced->graph, data_->columns);
  for (const std::string& name : traced->loss_names) losses_.push_back({name});
  last_step_ = options_.steps
                   ? *options_.steps
                   : step() + batches_until_epoch(data_->dataset, progress_.position, *options_.epochs);
  load_variables(*traced, resumed.has_value());
}

void Training::load_variables(const TrainGraph& traced, bool resuming) {
  const Graph initialization = traced.trace->initialization();
  if (!resuming) {
    session_.initialize(initialization);
    return;
  }
  VariableTypes types;
  for (const Update& update : initialization.updates()) types[update.variable] = type_of(update.value);
  session_.restore(types, Session::Others::refuse);
}

bool Training::run() {
  Communicator& ranks = session_.communicator();
  if (step() >= last_step_) {
    if (session_.speaks())
      log_line(session_.config().model_dir, " is already at step ", step(), "; nothing to train");
    return false;
  }
  BatchStream batches = runner_->open(*data_, progress_.position, last_step_ - step());
  const Batch* batch = nullptr;
  together(ranks, [&] {
    batch = &runner_->fetch(batches);
    announce(runner_->program().compile(batch->size));
  });
  open_model_dir();
  if (session_.speaks())
    options_.hooks.push_back(std::make_shared<ProgressReport>(session_.config().log_every));

  // One small agreement per step carries both the request to stop and any rank's failure.
  bool stop = agree(ranks, [&] { return notify(&Hook::begin); });
  if (stop && step() == 0) save();  // a resumed run already has this step
  const std::function<bool()> between_steps = [&] {
    log_losses();
    if (notify(&Hook::after_step) || step() == last_step_) return true;
    batch = &runner_->fetch(batches);
    return false;
  };
  while (!stop) {
    take_step(*batch);
    try {
      stop = agree(ranks, between_steps);
    } catch (const InputError&) {
      save();  // a bad file met hours in must not cost the steps before it
      throw;
    }
    if (stop || step() % session_.config().checkpoint_every == 0) save();
  }
  together(ranks, [&] { notify(&Hook::end); });
  return true;
}

void Training::announce(const PlanReport& plan) const {
  if (!session_.is_first()) return;
  for (const Fallback& fallback : plan.fallbacks) warn(fallback);
  if (const int idle = idle_cores(session_.communicator()); idle > 0) {
    warn("the launcher's binding leaves ", counted(idle, "core"),
         " of this host idle; give mpirun --bind-to none");
  }
  if (!session_.speaks()) return;
  log_line(step() == 0 ? "training " : cat("resuming from step ", step(), ' '), "to step ", last_step_,
           " in ", session_.config().model_dir, ": ", counted(data_->dataset.source()->rows(), "row"),
           ", batch ", data_->dataset.batch_size(), ", ", counted(session_.target().rank.count, "rank"),
           " of ", counted(session_.communicator().thread_share(), "thread"), " on ",
           session_.config().device);
}

void Training::open_model_dir() {
  const std::filesystem::path& folder = session_.config().model_dir;
  session_.on_first_rank([&] {
    lock_->secure();
    require_writable_checkpoints(folder);
    log_.emplace(folder, step());
  });
}

void Training::take_step(const Batch& batch) {
  const std::span<const View> outputs = runner_->run(batch, step(), 0);
  ++progress_.step;
  progress_.position = batch.next;
  for (std::size_t index = 0; index < losses_.size(); ++index) {
    Loss& loss = losses_[index];
    loss.value = outputs[index].get(0);
    if (!std::isfinite(loss.value)) {
      fail("the ", loss.name, " is ", loss.value, " at step ", step(),
           ", which is not saved; check the scale of the data, or lower the learning rate");
    }
  }
}

bool Training::notify(void (Hook::*event)(TrainContext&)) {
  for (const std::shared_ptr<Hook>& hook : options_.hooks) ((*hook).*event)(*this);
  return stop_requested_;
}

void Training::log_losses() {
  if (!log_ || step() % session_.config().log_every != 0) return;
  Metrics line;
  for (const Loss& loss : losses_) line[loss.name] = loss.value;
  log_->append("train", step(), line);
}

void Training::log_evaluation(const Metrics& metrics) {
  session_.on_first_rank([&] { log_->append("eval", step(), metrics); });
}

void Training::save() {
  session_.on_first_rank([&] {
    log_->sync();
    save_checkpoint(session_.config().model_dir, progress_, *model_, *session_.variables(),
                    session_.config().keep_checkpoints);
  });
  together(session_.communicator(), [&] { notify(&Hook::after_checkpoint); });
}

}  // namespace lockstep::detail

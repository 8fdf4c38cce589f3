#include "lockstep/trainer.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>

#include "execution/variable_pieces.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/directory_lock.h"
#include "lockstep/detail/ops/probes.h"
#include "lockstep/detail/run_record.h"
#include "lockstep/ops.h"
#include "loop/checkpointing.h"
#include "loop/divergence.h"
#include "loop/evaluation.h"
#include "loop/recent_steps.h"
#include "loop/training_checks.h"
#include "predict/predictor_state.h"
#include "variable_names.h"

namespace lockstep {
namespace detail::inline libtrain {
namespace {

RunConfig without_directory(RunConfig config) {
  config.model_dir.clear();
  return config;
}

RunConfig refusing_directory(RunConfig config) {
  if (!config.model_dir.empty()) {
    reject(
        "a Trainer lives in memory, so leave model_dir empty; warm_start_from loads a trained model, and "
        "save() writes one");
  }
  return config;
}

Dataset as_one_batch(const Dataset& rows) { return Dataset(rows.source()).batch(rows.source()->rows()); }

TracedModel start_in_memory(Session& session, const ModelDefinition& definition, const Dataset& given) {
  set_stage("start-up");
  const Dataset data =
      definition.inputs.prepare(given.batch_size() > 0 ? given : given.batch(given.source()->rows()));
  require_positive("keep_checkpoints", session.config().keep_checkpoints);
  require_same(session.communicator(), [&](Fingerprint& fingerprint) {
    describe(session.config(), fingerprint);
    fingerprint.add_data("the training data", data);
  });
  return trace_model(session, definition, data, std::nullopt);
}

/// The graph was traced for the columns of the first data, and labels are not converted to those.
void require_traced_columns(const ModelData& batch, const ModelData& traced,
                            const std::vector<std::string>& keys) {
  for (const ModelInput& wanted : traced.columns) {
    if (std::ranges::count(keys, wanted.key()) == 0) continue;
    const Column& expected = wanted.column;
    const auto found = std::ranges::find(batch.columns, wanted.key(), &ModelInput::key);
    if (found == batch.columns.end()) reject("the batch lacks the label '", expected.name, '\'');
    if (found->column.dtype != expected.dtype || found->column.dims != expected.dims) {
      reject("the batch's '", expected.name, "' has rows of ", found->column.dtype, ' ', found->column.dims,
             ", but the trainer's first data had ", expected.dtype, ' ', expected.dims);
    }
  }
}

std::size_t phase_index(const std::vector<TracedPhase>& phases, std::string_view name) {
  if (name.empty() && phases.size() == 1) return 0;
  const auto found = std::ranges::find(phases, name, &TracedPhase::name);
  if (found != phases.end()) return found - phases.begin();
  if (name.empty()) reject("gradients: name one of the phases ", join(names_of(phases)));
  reject("gradients: there is no phase '", name, "'; ",
         phases.front().name.empty() ? "the model has one loss, so give no name"
                                     : suggest(name, names_of(phases)));
}

Array fitted_to_variable(const std::string& name, const TensorType& type, const Array& given) {
  Array value = is_floating(given.dtype()) && is_floating(type.dtype) ? given.cast(type.dtype) : given;
  if (value.dtype() != type.dtype || value.dims() != dims_of(type.shape))
    reject("the variable '", name, "' is ", type, ", but was given ", given.dtype(), ' ', given.dims());
  if (!is_finite(value)) reject("the variable '", name, "' was given a value that is not finite");
  return value;
}

}  // namespace
}  // namespace detail::inline libtrain

struct Trainer::State {
  State(const Estimator& estimator, const Dataset& data)
      : model_fn(estimator.model_fn_),
        inputs(estimator.inputs_),
        session(detail::without_directory(estimator.config())),
        model(detail::start_in_memory(session, {model_fn, *inputs}, data)) {
    progress.rows = data.source()->rows();
    progress.grain = session.fix_grain(std::min(model.data.dataset.batch_size(), progress.rows));
    progress.record = encode(detail::RunRecord());
    load_variables(session, model, false);
    finite_check.emplace(session, model.step.graph);
  }

  void on_all_ranks(const std::function<void()>& work) const {
    detail::on_all_ranks(session.communicator(), work);
  }

  void require_same_data(std::string_view role, const Dataset& data) const {
    detail::require_same(session.communicator(),
                         [&](detail::Fingerprint& facts) { facts.add_data(role, data); });
  }

  /// This rank's rows of a batch that the user has made. `runner` is made ready for them.
  detail::Batch read(const Dataset& rows, detail::Runner& runner) const {
    require_same_data("the batch", rows);
    detail::Batch batch;
    on_all_ranks([&] {
      const detail::ModelData data = conform(inputs->prepare(detail::as_one_batch(rows)), model.data.columns);
      detail::require_traced_columns(data, model.data, programs.keys());
      check_values(model.step.graph, data);
      detail::BatchStream stream = runner.open(data, {}, 1, detail::Reading::training);
      batch = runner.fetch(stream);
    });
    return batch;
  }

  Metrics step(const detail::Batch& batch) {
    require_schedule_covers(model.step, progress.step + 1);
    detail::set_stage("step", progress.step + 1);
    predictor.reset();
    try {
      recent.add(batch, progress.step);
      programs.run(batch, progress.step++);
      on_all_ranks([&] { finite_check->check(progress.step); });
    } catch (const DivergenceError& error) {
      go_back_after(error);
    } catch (const InputError&) {
      if (session.communicator().rank().count == 1) undo_step();  // other ranks may not know of the error
      throw;
    }
    Metrics losses;
    for (const TrainContext::Loss& loss : programs.losses()) losses[loss.name] = loss.value;
    return losses;
  }

  /// A step that fails part-way may have updated some variables already.
  void undo_step() {
    const detail::MutedProbes muted(detail::MutedProbes::Muted::all);
    const detail::History history = recent.history();
    history.rewind();
    --progress.step;
    for (std::int64_t done = history.first_step; done < progress.step; ++done)
      programs.run(history.next_batch(), done);
    recent.forget();
  }

  [[noreturn]] void go_back_after(const DivergenceError& error) {
    const detail::Replay found = replay(session, model, programs, recent.history(), progress.step);
    progress.step = found.good_step;
    recent.forget();
    throw DivergenceError(
        detail::cat(error.what(), ". ", found.finding, ". The trainer is back at step ", found.good_step));
  }

  ModelFn model_fn;
  std::shared_ptr<const detail::InputLearner> inputs;
  detail::Session session;
  detail::TracedModel model;
  detail::Progress progress;
  detail::StepPrograms programs{session, model};
  detail::RecentSteps recent{session};
  std::optional<detail::FiniteCheck> finite_check;
  std::optional<detail::BatchStream> batches;  ///< of the constructor's data
  std::map<std::pair<std::size_t, detail::ActivePhases>, detail::Runner> gradient_runners;  ///< by phase
  std::optional<Predictor> predictor;  ///< of the variables as they are
  std::set<std::string> saved_hashes;  ///< on rank 0
};

const Array& Gradients::operator[](const std::string& variable) const {
  if (const auto found = by_variable.find(variable); found != by_variable.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(by_variable.size());
  for (const auto& [name, gradient] : by_variable) known.push_back(name);
  detail::reject("the phase has no gradient for '", variable, "'; it has those of ",
                 detail::abridged(known, 8));
}

Trainer::Trainer(ModelFn model_fn, const RunConfig& config, const Dataset& data)
    : Trainer(Estimator(std::move(model_fn), detail::refusing_directory(config)), data) {}
Trainer::Trainer(const Estimator& estimator, const Dataset& data)
    : state_(std::make_unique<State>(estimator, data)) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

Metrics Trainer::step() {
  constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max() / 2;
  State& state = *state_;
  const detail::Batch* batch = nullptr;
  try {
    state.on_all_ranks([&] {
      detail::Runner& runner = state.programs.runner(state.progress.step);
      if (!state.batches)
        state.batches =
            runner.open(state.model.data, state.progress.position, kEndless, detail::Reading::training);
      batch = &runner.fetch(*state.batches);
    });
  } catch (const Error&) {
    state.batches.reset();  // so that all ranks try the same batch again
    throw;
  }
  state.progress.position = batch->next;
  return state.step(*batch);
}

Metrics Trainer::step(const Dataset& batch) {
  return state_->step(state_->read(batch, state_->programs.runner(steps_done())));
}

std::int64_t Trainer::steps_done() const { return state_->progress.step; }

Gradients Trainer::gradients(const Dataset& batch, std::string_view phase) {
  State& state = *state_;
  const std::vector<detail::TracedPhase>& phases = state.model.step.phases;
  const std::size_t index = detail::phase_index(phases, phase);
  detail::ActivePhases active = state.programs.active(steps_done());
  active[index] = true;
  const auto key = std::pair(index, active);
  if (!state.gradient_runners.contains(key)) {
    Tensors outputs = {phases[index].loss};
    for (const auto& [name, gradient] : phases[index].gradients) outputs.push_back(gradient);
    state.gradient_runners.try_emplace(
        key, state.session, with_phases(detail::Graph(outputs), phases, active), state.programs.keys());
  }
  detail::Runner& runner = state.gradient_runners.at(key);
  const detail::Batch rows = state.read(batch, runner);
  const detail::MutedProbes muted(detail::MutedProbes::Muted::all);  // a bad batch is what one looks at
  auto output = runner.run(rows, steps_done(), 0).begin();
  Gradients found{.loss = output->get(0)};
  for (const auto& [name, gradient] : phases[index].gradients) found.by_variable[name] = copy_of(*++output);
  return found;
}

Metrics Trainer::evaluate(const Dataset& dataset) {
  State& state = *state_;
  state.require_same_data("the evaluation data", dataset);
  std::optional<detail::Evaluation> evaluation;
  state.on_all_ranks([&] {
    evaluation = detail::Evaluation::at_size_of(state.model_fn, state.inputs->prepare(dataset),
                                                state.model.saved.inputs);
  });
  log_notes(evaluation->notes(), state.session.config());
  return evaluation->measure(state.session, steps_done());
}

Predictions Trainer::predict(const Dataset& dataset, const PredictOptions& options) {
  if (!state_->predictor) state_->predictor = predictor();
  return state_->predictor->predict(dataset, options);
}

Predictor Trainer::predictor() const {
  const detail::SavedModel& model = state_->model.saved;
  std::vector<detail::Update> values;
  for (const auto& [name, type] : detail::variables_read(model.graph))
    values.push_back({name, constant(variable(name))});
  RunConfig config = state_->session.config();
  config.grain = state_->progress.grain;
  return Predictor(std::make_unique<Predictor::State>(config, state_->model_fn, model,
                                                      detail::Graph({}, std::move(values))));
}

std::vector<VariableInfo> Trainer::variables() const {
  const detail::VariableStore& store = *state_->session.variables();
  std::vector<VariableInfo> all;
  for (const std::string& name : store.names())
    all.push_back({name, store.type(name).dtype, detail::dims_of(store.type(name).shape)});
  return all;
}

Array Trainer::variable(const std::string& name) const {
  const detail::Session& session = state_->session;
  const detail::VariableStore& store = *session.variables();
  detail::require_variable(name, store.names());
  if (!store.layout().partitioned.contains(name)) return store.read(name);
  Array value(store.type(name).dtype, detail::dims_of(store.type(name).shape));
  detail::read_in_pieces(session, name, [&](std::int64_t offset, std::span<const std::byte> piece) {
    std::ranges::copy(piece, value.bytes().begin() + offset);
  });
  session.communicator().broadcast(value.bytes(), 0, {});
  return value;
}

void Trainer::set_variable(const std::string& name, const Array& value) { set_variables({{name, value}}); }

void Trainer::set_variables(const std::map<std::string, Array>& values) {
  detail::Session& session = state_->session;
  const detail::VariableStore& store = *session.variables();
  std::map<std::string, Array> fitted;
  state_->on_all_ranks([&] {
    const std::vector<std::string> known = store.names();
    for (const auto& [name, value] : values) {
      detail::require_variable(name, known);
      fitted[name] = detail::fitted_to_variable(name, store.type(name), value);
    }
  });
  for (const auto& [name, value] : fitted) detail::write_whole(session, name, value);
  state_->recent.forget();
  state_->predictor.reset();
}

void Trainer::save(const std::filesystem::path& model_dir) {
  State& state = *state_;
  if (model_dir.empty()) detail::reject("save: a model directory is needed");
  std::optional<detail::DirectoryLock> lock;
  std::optional<std::int64_t> newest;
  state.session.on_first_rank([&] {
    lock.emplace(model_dir);
    newest = detail::newest_step(model_dir);
    if (newest && !state.saved_hashes.contains(detail::checkpoint_hash(model_dir, *newest)))
      detail::reject(model_dir, " has the checkpoints of another run; save to a new directory");
    lock->acquire();
  });
  const auto draft = detail::draft_checkpoint(state.session, model_dir, state.progress, state.model.saved);
  state.session.on_first_rank([&] {
    state.saved_hashes.insert(draft->commit());
    draft->prune(state.session.config().keep_checkpoints, newest.value_or(0));
    lock.reset();  // before any rank goes on to use the directory
  });
}

}  // namespace lockstep

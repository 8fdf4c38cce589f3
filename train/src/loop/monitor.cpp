#include "loop/monitor.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lockstep/detail/digest.h"
#include "loop/training_checks.h"

namespace lockstep::detail::inline libtrain {
namespace {

bool more_is_better(const EvalOptions& options) {
  if (options.goal != EvalOptions::Goal::by_name) return options.goal == EvalOptions::Goal::maximize;
  const std::string kind = options.monitor.substr(0, options.monitor.find('/'));
  if (kind.ends_with("loss") || kind.ends_with("error") || kind.ends_with("distance") || kind == "fid")
    return false;
  for (const char* word :
       {"accuracy", "auc", "precision", "recall", "f1", "r2_score", "classifier_score", "diversity"}) {
    if (kind.find(word) != std::string::npos) return true;
  }
  reject("the name '", options.monitor,
         "' does not tell whether more is better; give the goal, minimize or maximize");
}

void check(const EvalOptions& options) {
  if (options.every_steps && options.every_epochs) reject("give every_steps or every_epochs, not both");
  const EarlyStopping stopping = options.early_stopping.value_or(EarlyStopping());
  require_positive("every_steps", options.every_steps.value_or(1));
  require_positive("every_epochs", options.every_epochs.value_or(1));
  require_positive("a patience", stopping.patience);
  if (!(stopping.min_delta >= 0)) reject("expected a min_delta of 0 or more, found ", stopping.min_delta);
}

}  // namespace

Monitor::Monitor(EvalOptions options, const std::vector<std::string>& metrics, const data::Source& data)
    : options_(std::move(options)) {
  check(options_);
  if (!options_.keep_best && !options_.early_stopping) return;
  if (std::ranges::find(metrics, options_.monitor) == metrics.end())
    reject("there is no metric '", options_.monitor, "' to monitor; ", suggest(options_.monitor, metrics));
  if (!options_.every_steps && !options_.every_epochs) options_.every_epochs = 1;
  fresh_ = {.metric = options_.monitor,
            .maximize = more_is_better(options_),
            .rows = data.rows(),
            .data_checksum = cat(digest_of(data).total)};
}

bool Monitor::differs_from(const EarlyStoppingState& stored) const {
  return stored.metric != fresh_.metric || stored.maximize != fresh_.maximize || stored.rows != fresh_.rows ||
         (!stored.data_checksum.empty() && stored.data_checksum != fresh_.data_checksum);
}

EarlyStoppingState Monitor::carry_over(const EarlyStoppingState& stored) const {
  EarlyStoppingState state = differs_from(stored) ? fresh_ : stored;
  state.data_checksum = fresh_.data_checksum;
  state.best = options_.keep_best ? stored.best : std::nullopt;
  return state;
}

bool Monitor::rescore(EarlyStoppingState& state, double value) {
  constexpr double kRounding = 1e-4;  // as between rank counts, which must not move the stored score
  EarlyStoppingState::Score& best = *state.best;
  if (std::isfinite(value) && std::abs(value - best.value) <= kRounding * std::abs(value)) return false;
  const double worst = (state.maximize ? -1 : 1) * std::numeric_limits<double>::infinity();
  best.value = std::isfinite(value) ? value : worst;
  state.last_improvement = best;
  return true;
}

bool Monitor::is_due(const Progress& progress) const {
  if (options_.every_steps) return progress.step % *options_.every_steps == 0;
  return options_.every_epochs && progress.position.row == 0 &&
         progress.position.epoch % *options_.every_epochs == 0;
}

void Monitor::record(Progress& progress, double value) const {
  EarlyStoppingState& state = progress.early_stopping;
  const auto beats = [&](const std::optional<EarlyStoppingState::Score>& other, double margin) {
    if (!std::isfinite(value)) return false;
    return !other || (state.maximize ? value - other->value : other->value - value) > margin;
  };
  if (options_.keep_best && beats(state.best, 0)) state.best = {progress.step, value};
  if (!is_due(progress)) return;
  if (beats(state.last_improvement, options_.early_stopping.value_or(EarlyStopping()).min_delta)) {
    state.last_improvement = {progress.step, value};
    state.evaluations_without_improvement = 0;
  } else {
    ++state.evaluations_without_improvement;
  }
}

bool Monitor::stops_early(const EarlyStoppingState& state) const {
  return options_.early_stopping &&
         state.evaluations_without_improvement >= options_.early_stopping->patience;
}

}  // namespace lockstep::detail::inline libtrain

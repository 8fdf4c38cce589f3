#include "self_test/training_check.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"

namespace lockstep::detail::inline libjobs {
namespace {

constexpr double kLossTolerance = 1e-3, kRoundedLossTolerance = 3e-2;
/// A GPU has two buffers for the input. With each it runs a step call by call, records it, and then replays
/// it.
constexpr std::int64_t kStepsUntilReplay = 6;
constexpr std::int64_t kNever = 1'000'000'000;

RunConfig quietly(RunConfig config, const TemporaryFolder& folder) {
  config.model_dir = folder.path();
  config.checkpoint_every = kNever;
  config.quiet = true;
  config.stop_on_signals = false;
  return config;
}

Variables variables_in(const TemporaryFolder& folder) {
  Variables variables;
  on_first_rank(*world(), [&] {
    std::optional<Checkpoint> newest = Checkpoint::newest(folder.path());
    if (!newest) fail("the self-test's run has left no checkpoint");
    for (const auto& [name, stored] : newest->manifest().variables) variables[name] = newest->read(name);
  });
  return variables;
}

struct StopAtOnce final : Hook {
  void begin(TrainContext& run) override { run.request_stop(); }
};

struct KeepLosses final : Hook {
  void after_step(TrainContext& run) override {
    for (const TrainContext::Loss& loss : run.losses()) losses.push_back(loss.value);
  }
  std::vector<double> losses;
};

class Stopwatch final : public Hook {
 public:
  explicit Stopwatch(double seconds) : wanted_seconds_(seconds) {}

  void after_step(TrainContext& run) override {
    if (run.step() <= kStepsUntilReplay) start_ = Clock::now();
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    step_seconds = seconds / static_cast<double>(std::max<std::int64_t>(run.step() - kStepsUntilReplay, 1));
    if (run.step() > kStepsUntilReplay && seconds > wanted_seconds_) run.request_stop();
  }

  double step_seconds = 0;

 private:
  using Clock = std::chrono::steady_clock;
  double wanted_seconds_;
  Clock::time_point start_;
};

std::string percent(double share) { return cat(rounded_text(100 * share, 3), '%'); }

/// With the kernels of the variable's layer that could be to blame.
std::string text_of(const UpdateVerdict::Miss& miss, const std::vector<Explanation::Kernel>& kernels) {
  std::set<std::string> suspects;
  for (const Explanation::Kernel& kernel : kernels) {
    if (kernel.gradient && kernel.layer == miss.variable.substr(0, miss.variable.rfind('/')))
      suspects.insert(cat(kernel.name, " (", kernel.implementation, ')'));
  }
  return cat("the update of ", miss.variable, " is off by ", percent(miss.error), ", and may be by ",
             percent(miss.allowed), suspects.empty() ? "" : "; its gradient comes from ", join(suspects));
}

}  // namespace

TrainingCheck::TrainingCheck(Workload workload, const std::string& trusted_device)
    : workload_(std::move(workload)), data_(workload_.data()) {
  workload_.model(quietly({}, start_)).train(data_, {.steps = 1, .hooks = {std::make_shared<StopAtOnce>()}});
  Outcome exact = train({.device = trusted_device}, 1);
  trusted_ = {variables_in(start_), std::move(exact.variables),
              train({.device = trusted_device, .precision = Precision::mixed_bfloat16}, 1).variables};
  trusted_losses_ = std::move(exact.losses);
}

TrainingCheck::Outcome TrainingCheck::train(RunConfig config, std::int64_t steps) const {
  const TemporaryFolder folder;
  on_first_rank(*world(), [&] {
    std::filesystem::copy(start_.path(), folder.path(), std::filesystem::copy_options::recursive);
  });
  const auto kept = std::make_shared<KeepLosses>();
  workload_.model(quietly(std::move(config), folder)).train(data_, {.steps = steps, .hooks = {kept}});
  return {variables_in(folder), kept->losses};
}

Finding TrainingCheck::run(const std::string& device, Precision precision) {
  const RunConfig usual{.device = device, .precision = precision};
  RunConfig stepwise = usual;
  stepwise.compiler.cuda_graphs = false;
  const Outcome first = train(stepwise, 1);
  UpdateVerdict verdict{.reach = 1};
  on_first_rank(*world(), [&] { verdict = judge_updates(trusted_, first.variables, precision); });

  std::vector<std::string> faults;
  for (std::size_t at = 0; at < trusted_losses_.size(); ++at) {
    const double found = first.losses.at(at), expected = trusted_losses_[at];
    if (std::abs(found - expected) >
        (precision == Precision::float32 ? kLossTolerance : kRoundedLossTolerance) * (1 + std::abs(expected)))
      faults.push_back(
          cat("a loss is ", rounded_text(found, 6), ", and should be ", rounded_text(expected, 6)));
  }
  if (verdict.is_inconclusive())
    faults.emplace_back("mixed precision changes the CPU's updates too much for a comparison");
  if (!verdict.has_right_reach())
    faults.push_back(cat("the kernels have moved ", percent(verdict.reach), " as far as they should"));
  if (agree(*world(), [&] { return !faults.empty() || !verdict.misses.empty(); })) {
    const std::vector<Explanation::Kernel> kernels =
        workload_.model(quietly(usual, start_)).explain(data_).kernels();
    for (const UpdateVerdict::Miss& miss : verdict.misses) faults.push_back(text_of(miss, kernels));
    return {false, abridged(faults, 6, "\n    ")};
  }

  const Outcome slow = train(stepwise, kStepsUntilReplay), fast = train(usual, kStepsUntilReplay);
  if (slow.losses != fast.losses || slow.variables != fast.variables)
    return {false, cat(kStepsUntilReplay, " steps give other bits than with compiler.cuda_graphs=false")};
  return {true,
          cat("the worst of ", counted(std::ssize(first.variables), "update"), " has ",
              percent(verdict.largest_share), " of its allowed error, which is mostly ",
              percent(verdict.usual_allowance), "; the kernels move ", percent(verdict.reach), " as far")};
}

double seconds_of_step(const Workload& workload, const std::string& device, Precision precision,
                       double seconds) {
  const TemporaryFolder folder;
  const auto stopwatch = std::make_shared<Stopwatch>(seconds);
  workload.model(quietly({.device = device, .precision = precision}, folder))
      .train(workload.data(), {.steps = kNever, .hooks = {stopwatch}});
  return stopwatch->step_seconds;
}

}  // namespace lockstep::detail::inline libjobs

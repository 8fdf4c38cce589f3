// Under mpirun, rank 0 checks the ops and all ranks train together, which checks the collectives.

#include "commands/self_test.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "commands/common.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/op_check.h"
#include "lockstep/detail/temporary_folder.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/dnn_classifier.h"
#include "lockstep/text_to_image_gan.h"

namespace lockstep::detail::inline libjobs {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kOpTolerance = 1e-4, kLossTolerance = 1e-3, kRoundedLossTolerance = 3e-2;
constexpr std::int64_t kComparedSteps = 4;
/// A GPU runs a step call by call, and then records it, before it only replays it.
constexpr std::int64_t kWarmUpSteps = 3;
constexpr double kTimedSeconds = 2, kLongestStepSeconds = 5;

Array noise(Dims dims, double scale = 1) {
  Array array(DType::float32, std::move(dims));
  std::uint64_t counter = 0;
  for (float& value : array.values<float>())
    value = static_cast<float>(scale * unit_interval(threefry(array.size(), counter++)));
  return array;
}

struct Workload {
  std::string name;
  std::function<Estimator(RunConfig)> model;
  std::function<Dataset()> data;
  double gigaflops = 0;  ///< of a step
};

Workload classifier(std::string name, const Dims& units, std::int64_t side, std::int64_t batch,
                    const Optimizer& optimizer, double gigaflops = 0) {
  const DnnClassifierOptions options{
      .hidden_units = units, .n_classes = 10, .optimizer = optimizer, .dropout = 0.1, .batch_norm = true};
  return {std::move(name), [=](RunConfig config) { return DnnClassifier(options, std::move(config)); },
          [=] {
            return data::from_arrays({{"image", noise({32 * batch, side, side})}},
                                     {{"label", noise({32 * batch}, 10).cast(DType::int32)}})
                .shuffle()
                .batch(batch);
          },
          gigaflops};
}

Workload gan(std::string name, std::int64_t side, std::int64_t generator, std::int64_t discriminator,
             std::int64_t batch, const Optimizer& optimizer, double gigaflops = 0) {
  TextToImageOptions options{
      .image_size = side, .generator_width = generator, .discriminator_width = discriminator};
  options.gan.generator_optimizer = options.gan.discriminator_optimizer = optimizer;
  options.gan.generator_average = 0;
  return {std::move(name), [=](const RunConfig& config) { return TextToImageGan(options, config); },
          [=] {
            return data::from_arrays(
                       {{"image", noise({8 * batch, side, side, 3})}, {"caption", noise({8 * batch, 256})}})
                .shuffle()
                .batch(batch);
          },
          gigaflops};
}

/// Keeps the losses and times the steps. Given a time, it ends the run once it has timed that long.
class Observer final : public Hook {
 public:
  explicit Observer(double seconds) : wanted_seconds_(seconds) {}

  void after_step(TrainContext& run) override {
    for (const TrainContext::Loss& loss : run.losses()) losses.push_back(loss.value);
    if (run.step() <= kWarmUpSteps) start_ = Clock::now();
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    step_seconds = seconds / static_cast<double>(std::max<std::int64_t>(run.step() - kWarmUpSteps, 1));
    if (seconds > wanted_seconds_) run.request_stop();
  }

  std::vector<double> losses;
  double step_seconds = 0;

 private:
  double wanted_seconds_;
  Clock::time_point start_;
};

Observer train(const Workload& workload, const std::string& device, std::int64_t steps,
               double seconds = HUGE_VAL, Precision precision = Precision::float32) {
  const TemporaryFolder folder;  // only that of rank 0 is used
  const auto observer = std::make_shared<Observer>(seconds);
  workload
      .model({.model_dir = folder.path(),
              .device = device,
              .checkpoint_every = steps,
              .quiet = true,
              .stop_on_signals = false,
              .precision = precision})
      .train(workload.data(), {.steps = steps, .hooks = {observer}});
  return *observer;
}

bool report(std::string_view part, bool passed, const std::string& finding) {
  commands::print(cat("  ", part, ": ", passed ? "ok" : "FAILED", ", ", finding, '\n'));
  return passed;
}

bool check_ops(const std::string& device) {
  std::string finding;
  bool passed = true;
  on_first_rank(*world(), [&] {
    OpCheck check(make_target(device, world()->thread_share()));
    const OpCheck::Result result = check.run(kOpTolerance);
    finding = cat(counted(std::ssize(check.plans()), "case"),
                  " against the float64 reference, largest error ", rounded_text(result.largest_error, 2));
    for (const std::string& fault : result.faults) finding += "\n    " + fault;
    passed = result.faults.empty();
  });
  return report("ops", !agree(*world(), [&] { return !passed; }), finding);
}

bool check_training(const Workload& workload, const std::string& device,
                    Precision precision = Precision::float32) {
  const std::vector<double> found = train(workload, device, kComparedSteps, HUGE_VAL, precision).losses;
  const bool repeats = train(workload, device, kComparedSteps, HUGE_VAL, precision).losses == found;
  const std::vector<double> expected = train(workload, "cpu", kComparedSteps).losses;
  double error = 0;
  for (std::size_t at = 0; at < expected.size(); ++at)
    error = std::max(error, std::abs(found.at(at) - expected[at]) / (1 + std::abs(expected[at])));
  const double tolerance = precision == Precision::float32 ? kLossTolerance : kRoundedLossTolerance;
  return report(workload.name, !agree(*world(), [&] { return error > tolerance || !repeats; }),
                cat(kComparedSteps, " steps against the CPU, largest error of a loss ",
                    rounded_text(error, 2), repeats ? "" : "; a second run gave other bits"));
}

void time_benchmarks(const std::string& device) {
  const Optimizer gan_adam = optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5});
  double seconds_per_gigaflop = 0;
  for (const Workload& workload :
       {classifier("dnn", {256, 128, 64}, 28, 128, optimizers::adam(), 0.135),
        gan("gan_small", 32, 16, 16, 64, gan_adam, 3.53), gan("gan_full", 64, 128, 64, 64, gan_adam, 255)}) {
    const double expected = seconds_per_gigaflop * workload.gigaflops;
    if (agree(*world(), [&] { return expected > kLongestStepSeconds; })) {
      commands::print(cat("  ", workload.name, ": skipped, since a step would take about ",
                          std::lround(expected), " s\n"));
      continue;
    }
    const double seconds = train(workload, device, 1'000'000, kTimedSeconds).step_seconds;
    seconds_per_gigaflop = seconds / workload.gigaflops;
    commands::print(cat("  ", workload.name, ": ", rounded_text(seconds * 1e3, 4), " ms a step\n"));
  }
}

}  // namespace

bool self_test(const std::string& device) {
  const Optimizer sgd = optimizers::sgd({.learning_rate = 1e-3});
  bool passed = check_ops(device);
  passed &= check_training(classifier("classifier", {128, 16}, 12, 24, optimizers::sgd()), device);
  // Ranks exchange the rows of a small batch, and the gradients of a large one.
  passed &= check_training(classifier("large batch", {128, 16}, 12, 96, optimizers::sgd()), device);
  passed &= check_training(gan("GAN", 32, 2, 2, 8, sgd), device);
  passed &= check_training(gan("GAN in tf32", 32, 2, 2, 8, sgd), device, Precision::tf32);
  passed &= check_training(gan("GAN in mixed_bfloat16", 32, 2, 2, 8, sgd), device, Precision::mixed_bfloat16);
  if (passed) time_benchmarks(device);
  return passed;
}

}  // namespace lockstep::detail::inline libjobs

// Learning rates that change over a run, with the arguments and formulas of Keras 3. Each is a function of
// the job's count of steps, which is checkpointed, so a resumed run stays on its curve.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/tensor.h"

namespace lockstep {

/// A number, or a schedule.
class LearningRate {
 public:
  /// From the number of steps before this one to the rate; both are float64 scalars.
  using Schedule = std::function<Tensor(const Tensor& step)>;

  /// Where a schedule falls to 0 and stays there. An estimator refuses to train past it.
  struct End {
    std::int64_t steps = 0;  ///< the steps before the rate is 0 for good
    /// What to set so that a run with this many further steps learns to its last one.
    std::function<std::string(std::int64_t further_steps)> advice = {};
    std::string key = "learning_rate";  ///< names the schedule in the message
  };

  LearningRate(double rate);
  explicit LearningRate(Schedule schedule, std::optional<End> end = {});

  Tensor operator()(const Tensor& step) const;
  const std::optional<End>& end() const { return end_; }

 private:
  Schedule schedule_;
  std::optional<End> end_;
};

namespace schedules {

/// Climbs in `steps` equal parts to the first rate of `then`, and only then starts it.
LearningRate warmup(std::int64_t steps, const LearningRate& then);

/// values[0] up to and including step boundaries[0], then values[1], and so on.
LearningRate piecewise_constant_decay(const std::vector<std::int64_t>& boundaries,
                                      const std::vector<double>& values);

struct DecayOptions {
  double initial_learning_rate = 0;
  std::int64_t decay_steps = 0;
  double decay_rate = 0;
  bool staircase = false;  ///< round step / decay_steps down
};
/// initial_learning_rate * decay_rate ^ (step / decay_steps)
LearningRate exponential_decay(const DecayOptions& options);
/// initial_learning_rate / (1 + decay_rate * step / decay_steps)
LearningRate inverse_time_decay(const DecayOptions& options);

struct PolynomialDecayOptions {
  double initial_learning_rate = 0;
  std::int64_t decay_steps = 0;
  double end_learning_rate = 0.0001;
  double power = 1;
  bool cycle = false;  ///< stretch decay_steps to its next multiple whenever the run passes it
};
LearningRate polynomial_decay(const PolynomialDecayOptions& options);

struct CosineDecayOptions {
  double initial_learning_rate = 0;
  std::int64_t decay_steps = 0;
  double alpha = 0;  ///< the share of the rate that is left at the end
  /// If set, the rate first moves to it in a straight line over `warmup_steps`, and decays from there.
  std::optional<double> warmup_target;
  std::int64_t warmup_steps = 0;
};
LearningRate cosine_decay(const CosineDecayOptions& options);

}  // namespace schedules
}  // namespace lockstep

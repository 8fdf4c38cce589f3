// Learning rates and other numbers that change over a run, with the arguments and formulas of Keras 3. Each
// is a function of the job's count of steps, which is checkpointed, so a resumed run stays on its curve.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/scope.h"
#include "lockstep/tensor.h"

namespace lockstep {

/// A constant learning rate, or a schedule.
class LearningRate {
 public:
  /// Maps the number of completed steps to the learning rate. Both are float64 scalars.
  using Schedule = std::function<Tensor(const Tensor& step)>;

  /// The point at which a schedule falls to 0 for good. An estimator refuses to train past it.
  struct End {
    std::int64_t steps = 0;  ///< the steps before the rate is 0 for good
    /// Returns advice for the error message: the setting that lets `further_steps` more steps learn.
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

/// The schedule's value in this step, as a scalar of the scope's float type, such as the weight of a loss.
/// Outside training it is the value of step 0.
Tensor value(const Scope& scope, const LearningRate& schedule);

struct LinearOptions {
  double from = 0, to = 1;
  std::int64_t steps = 0;
  std::int64_t start = 0;  ///< the last step with the value `from`
};
/// Moves in a straight line from `from` to `to` over `steps` steps, and then stays there.
LearningRate linear(const LinearOptions& options);

/// Raises the rate linearly over `steps` steps to the first rate of `then`, and then starts `then`.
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
  /// If set, the rate moves linearly to this value over `warmup_steps`, and decays from there.
  std::optional<double> warmup_target;
  std::int64_t warmup_steps = 0;
};
LearningRate cosine_decay(const CosineDecayOptions& options);

}  // namespace schedules
}  // namespace lockstep

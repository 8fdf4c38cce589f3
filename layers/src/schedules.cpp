#include "lockstep/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "arguments.h"
#include "lockstep/detail/elementary.h"
#include "lockstep/detail/node.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep {

using detail::reject;
using detail::require_not_negative;
using detail::require_positive;

LearningRate::LearningRate(double rate)
    : schedule_([rate](const Tensor& step) { return constant(rate, step.dtype()); }) {
  require_not_negative("optimizer", "a learning_rate", rate);
}

LearningRate::LearningRate(Schedule schedule, std::optional<End> end)
    : schedule_(std::move(schedule)), end_(std::move(end)) {
  if (!schedule_) reject("optimizer: the learning_rate's schedule is empty");
}

Tensor LearningRate::operator()(const Tensor& step) const {
  const Tensor rate = schedule_(step);
  if (rate.rank() != 0) reject("expected a schedule to give a scalar, found ", detail::type_of(rate));
  return cast(rate, step.dtype());
}

namespace schedules {
namespace {

/// floor(x), for x >= 0.
Tensor whole_part(const Tensor& x) { return cast(cast(x, DType::int64), x.dtype()); }

/// Checks what all decays take, and returns decay_steps.
double length_of(std::string_view schedule, const auto& options) {
  const auto steps = static_cast<double>(options.decay_steps);
  require_not_negative(schedule, "an initial_learning_rate", options.initial_learning_rate);
  require_positive(schedule, "decay_steps", steps);
  return steps;
}

using End = LearningRate::End;

/// The end of a schedule, with the advice to set `argument` above 0.
End end_at(std::int64_t steps, const char* argument) {
  return {steps,
          [argument](std::int64_t /*further_steps*/) { return detail::cat("set ", argument, " above 0"); }};
}

/// The end of a decay from step `start`, with the advice to lengthen it or to set `argument` above 0.
End end_of_decay(std::int64_t start, std::int64_t decay_steps, const char* argument) {
  return {start + decay_steps, [=](std::int64_t further_steps) {
            return detail::cat("set its decay_steps to ", decay_steps + further_steps, " or its ", argument,
                               " above 0");
          }};
}

std::optional<End> end_of(const std::vector<std::int64_t>& boundaries, const std::vector<double>& values) {
  if (values.back() > 0) return std::nullopt;
  std::size_t first_zero = values.size() - 1;
  while (first_zero > 0 && values[first_zero - 1] == 0) --first_zero;
  return end_at(first_zero == 0 ? 0 : boundaries[first_zero - 1] + 1, "the last of its values");
}

std::optional<End> end_of(const PolynomialDecayOptions& options) {
  if (options.end_learning_rate > 0) return std::nullopt;
  if (options.initial_learning_rate == 0) return end_at(0, "its initial_learning_rate");
  if (options.cycle) return std::nullopt;
  return end_of_decay(0, options.decay_steps, "end_learning_rate");
}

std::optional<End> end_of(const DecayOptions& options) {
  if (options.initial_learning_rate > 0) return std::nullopt;
  return end_at(0, "its initial_learning_rate");
}

std::optional<End> end_of(const CosineDecayOptions& options) {
  if (options.warmup_target == 0.0) return end_at(options.warmup_steps, "its warmup_target");
  if (!options.warmup_target && options.initial_learning_rate == 0)
    return end_at(0, "its initial_learning_rate");
  if (options.alpha > 0) return std::nullopt;
  return end_of_decay(options.warmup_steps, options.decay_steps, "alpha");
}

/// `rate_after` takes the number of decay periods that have passed.
LearningRate periodic_decay(std::string_view name, const DecayOptions& options,
                            const LearningRate::Schedule& rate_after) {
  const double length = length_of(name, options);
  require_positive(name, "a decay_rate", options.decay_rate);
  const auto schedule = [=](const Tensor& step) {
    return rate_after(options.staircase ? whole_part(step / length) : step / length);
  };
  return LearningRate(schedule, end_of(options));
}

}  // namespace

Tensor value(const Scope& scope, const LearningRate& schedule) {
  return cast(schedule(cast(scope.step(), DType::float64)), scope.float_type());
}

LearningRate linear(const LinearOptions& options) {
  const auto length = static_cast<double>(options.steps);
  const auto start = static_cast<double>(options.start);
  require_positive("linear", "steps", length);
  require_not_negative("linear", "a start", start);
  if (!std::isfinite(options.from) || !std::isfinite(options.to))
    reject("linear: expected finite values, found from ", options.from, " to ", options.to);
  std::optional<End> end;
  if (options.to == 0) end = end_at(options.from == 0 ? 0 : options.start + options.steps, "its `to`");
  return LearningRate(
      [options, length, start](const Tensor& step) {
        const Tensor done = minimum(maximum(step - start, 0) / length, 1);
        return options.from * (1 - done) + options.to * done;
      },
      std::move(end));
}

LearningRate warmup(std::int64_t steps, const LearningRate& then) {
  const auto length = static_cast<double>(steps);
  require_not_negative("warmup", "steps", length);
  if (steps == 0) return then;
  std::optional<End> end = then.end();
  if (end && end->steps > 0) end->steps += steps;
  return LearningRate(
      [length, then](const Tensor& step) {
        return then(maximum(step - length, 0)) * minimum((step + 1) / length, 1);
      },
      std::move(end));
}

LearningRate piecewise_constant_decay(const std::vector<std::int64_t>& boundaries,
                                      const std::vector<double>& values) {
  constexpr const char* kName = "piecewise_constant_decay";
  if (values.size() != boundaries.size() + 1) {
    reject(kName, ": expected one value more than the ", boundaries.size(), " boundaries, found ",
           values.size());
  }
  if (std::ranges::adjacent_find(boundaries, std::greater_equal()) != boundaries.end())
    reject(kName, ": expected rising boundaries, found ", boundaries);
  for (const double value : values) require_not_negative(kName, "values", value);
  return LearningRate(
      [boundaries, values](const Tensor& step) {
        Tensor rate = constant(values.front(), step.dtype());
        for (std::size_t at = 0; at < boundaries.size(); ++at) {
          rate = select(greater(step, static_cast<double>(boundaries[at])), values[at + 1], rate);
        }
        return rate;
      },
      end_of(boundaries, values));
}

LearningRate exponential_decay(const DecayOptions& options) {
  return periodic_decay("exponential_decay", options, [options](const Tensor& periods) {
    return options.initial_learning_rate * exp(periods * detail::elementary::log(options.decay_rate));
  });
}

LearningRate inverse_time_decay(const DecayOptions& options) {
  return periodic_decay("inverse_time_decay", options, [options](const Tensor& periods) {
    return options.initial_learning_rate / (1 + periods * options.decay_rate);
  });
}

LearningRate polynomial_decay(const PolynomialDecayOptions& options) {
  const double length = length_of("polynomial_decay", options);
  require_not_negative("polynomial_decay", "an end_learning_rate", options.end_learning_rate);
  require_positive("polynomial_decay", "a power", options.power);
  return LearningRate(
      [options, length](const Tensor& step) {
        const Tensor done = options.cycle ? step / (length * (whole_part(maximum(step - 1, 0) / length) + 1))
                                          : minimum(step / length, 1);
        const double range = options.initial_learning_rate - options.end_learning_rate;
        return options.end_learning_rate + range * exp(log1p(-done) * options.power);
      },
      end_of(options));
}

LearningRate cosine_decay(const CosineDecayOptions& options) {
  constexpr const char* kName = "cosine_decay";
  const double length = length_of(kName, options);
  const double peak = options.warmup_target.value_or(options.initial_learning_rate);
  const auto warmup_length = static_cast<double>(options.warmup_steps);
  require_not_negative(kName, "an alpha", options.alpha);
  require_not_negative(kName, "a warmup_target", peak);
  require_not_negative(kName, "warmup_steps", warmup_length);
  // Keras silently ignores warmup_steps without a warmup_target.
  if (warmup_length > 0 && !options.warmup_target) reject(kName, ": warmup_steps needs a warmup_target");
  return LearningRate(
      [options, length, peak, warmup_length](const Tensor& step) {
        const Tensor done = minimum(maximum(step - warmup_length, 0) / length, 1);
        const Tensor fall = (1 + cos(done * std::numbers::pi)) / 2;
        Tensor decayed = peak * (options.alpha + (1 - options.alpha) * fall);
        if (warmup_length == 0) return decayed;
        const double start = options.initial_learning_rate;
        return select(less(step, warmup_length), start + (peak - start) * step / warmup_length, decayed);
      },
      end_of(options));
}

}  // namespace schedules
}  // namespace lockstep

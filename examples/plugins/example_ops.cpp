// Two ops in a library that a job loads with `plugins: libexample_ops.so`.

#include <lockstep/plugin.h>

#include <cmath>

namespace {

using namespace lockstep::plugin;

/// Keeps the first element of an int32 tensor, and zeroes the rest. The first row differs from the others, so
/// the op does not claim that rows are independent, and Lockstep gives it the whole batch.
struct ZeroOut {
  static constexpr const char* kName = "zero_out";

  static void shape(const Call& call) {
    require_dtype<std::int32_t>(call.input());
    call.output() = call.input();
  }

  static void kernel(const Call& call) {
    const auto x = elements<const std::int32_t>(call.input());
    if (!x.empty()) elements<std::int32_t>(call.output())[0] = x[0];  // outputs arrive as zeros
  }
};

/// The activation x + sin²(a x) / a, of Ziyin, Hartwig and Ueda (2020).
struct Snake {
  static constexpr const char* kName = "snake";
  static constexpr bool kRowsAreIndependent = true;
  static constexpr std::array kAttributes = {Attribute{"frequency", LOCKSTEP_NUMBER, "1"}};

  static void shape(const Call& call) {
    require_dtype<float>(call.input());
    if (call.number("frequency") <= 0) throw std::runtime_error("expected a frequency above 0");
    call.output() = call.input();
  }

  static void kernel(const Call& call) {
    const auto a = static_cast<float>(call.number("frequency"));
    const auto x = elements<const float>(call.input());
    const auto y = elements<float>(call.output());
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i] + std::sin(a * x[i]) * std::sin(a * x[i]) / a;
  }

  static void gradient(const GradientCall& call) {
    const auto a = static_cast<float>(call.number("frequency"));
    const auto x = elements<const float>(call.input());
    const auto dy = elements<const float>(call.output_gradients[0]);
    const auto dx = elements<float>(call.result);
    for (std::size_t i = 0; i < x.size(); ++i) dx[i] = dy[i] * (1 + std::sin(2 * a * x[i]));
  }
};

}  // namespace

LOCKSTEP_OP_LIBRARY(ZeroOut, Snake)

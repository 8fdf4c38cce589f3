#include <lockstep/plugin.h>

namespace {

using namespace lockstep::plugin;

/// Of x [rows, n] and w [n], which all rows share: x * w, and x + `offset`.
struct ScaleAndShift {
  static constexpr const char* kName = "scale_and_shift";
  static constexpr int kInputs = 2, kOutputs = 2;
  static constexpr bool kRowsAreIndependent = true;
  static constexpr std::array kAttributes = {Attribute{"offset", LOCKSTEP_INTEGER, nullptr}};

  static void shape(const Call& call) { call.output(0) = call.output(1) = call.input(0); }

  static void kernel(const Call& call) {
    const auto x = elements<const float>(call.input(0));
    const auto w = elements<const float>(call.input(1));
    for (std::size_t i = 0; i < x.size(); ++i) {
      elements<float>(call.output(0))[i] = x[i] * w[i % w.size()];
      elements<float>(call.output(1))[i] = x[i] + static_cast<float>(call.integer("offset"));
    }
  }

  static void gradient(const GradientCall& call) {
    const auto x = elements<const float>(call.input(0));
    const auto w = elements<const float>(call.input(1));
    const auto scaled = elements<const float>(call.output_gradients[0]);
    const auto shifted = elements<const float>(call.output_gradients[1]);
    const auto result = elements<float>(call.result);
    for (std::size_t i = 0; i < x.size(); ++i)
      result[i % result.size()] +=
          call.wanted == 0 ? scaled[i] * w[i % w.size()] + shifted[i] : scaled[i] * x[i];
  }
};

struct Complain {
  static constexpr const char* kName = "complain";
  static constexpr std::array kAttributes = {Attribute{"about", LOCKSTEP_TEXT, "everything"}};

  static void shape(const Call& call) { call.output() = call.input(); }
  static void kernel(const Call& call) { throw std::runtime_error(std::string(call.text("about"))); }
};

}  // namespace

LOCKSTEP_OP_LIBRARY(ScaleAndShift, Complain)

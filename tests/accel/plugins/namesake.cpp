// Built twice, as two libraries whose structs have one name, and whose ops and defaults differ.

#include <lockstep/plugin.h>

#include <algorithm>

using namespace lockstep::plugin;

struct Fill {  // NOLINT(misc-use-internal-linkage): as a user may write it
  static constexpr const char* kName = "fill_" VALUE;
  static constexpr std::array kAttributes = {Attribute{"value", LOCKSTEP_NUMBER, VALUE}};

  static void shape(const Call& call) { call.output() = call.input(); }
  static void kernel(const Call& call) {
    std::ranges::fill(elements<float>(call.output()), static_cast<float>(call.number("value")));
  }
};

LOCKSTEP_OP_LIBRARY(Fill)

#include "lockstep/regularizers.h"

#include "arguments.h"
#include "lockstep/detail/registries.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace regularizers {

Regularizer l1(double factor) { return l1_l2(factor, 0); }
Regularizer l2(double factor) { return l1_l2(0, factor); }

Regularizer l1_l2(double l1_factor, double l2_factor) {
  detail::require_not_negative("regularizer", "l1", l1_factor);
  detail::require_not_negative("regularizer", "l2", l2_factor);
  return [=](const Tensor& x) {
    Tensor penalty = constant(0, x.dtype());
    if (l1_factor > 0) penalty = penalty + l1_factor * sum(abs(x));
    if (l2_factor > 0) penalty = penalty + l2_factor * sum(square(x));
    return penalty;
  };
}

}  // namespace regularizers

namespace detail::inline liblayers {
namespace {

const Registry<Regularizer>& regularizer_types() {
  constexpr const char* kL1 = "The factor of the sum of absolute values.";
  constexpr const char* kL2 = "The factor of the sum of squares.";
  static const Registry<Regularizer> types = {
      {{"l1", {amount("l1", 0.01, kL1)}},
       [](const Setting& s) { return regularizers::l1(s["l1"].number()); }},
      {{"l2", {amount("l2", 0.01, kL2)}},
       [](const Setting& s) { return regularizers::l2(s["l2"].number()); }},
      {{"l1_l2", {amount("l1", 0, kL1), amount("l2", 0, kL2)}},
       [](const Setting& s) { return regularizers::l1_l2(s["l1"].number(), s["l2"].number()); }},
  };
  return types;
}

}  // namespace

Schema regularizer_schema() { return name_or_map(schema::variants_of(regularizer_types())); }

Regularizer make_regularizer(const Setting& settings) {
  return settings ? make_from(regularizer_types(), settings) : Regularizer();
}

}  // namespace detail::inline liblayers
}  // namespace lockstep

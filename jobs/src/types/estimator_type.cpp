#include "types/estimator_type.h"

namespace lockstep::detail::inline libjobs {

schema::Field weight_average_field() {
  return schema::optional("weight_average", schema::number().above(0).below(1),
                          "The decay of a moving average of the weights, which then evaluates and predicts.")
      .affects(schema::Effect::training);
}

const std::vector<RegisteredType>& estimator_types() {
#define LOCKSTEP_REGISTER_TYPE(name) RegisteredType{{#name, name##_type()->keys()}, name##_type()},
  static const std::vector<RegisteredType> types = {LOCKSTEP_ESTIMATOR_TYPES(LOCKSTEP_REGISTER_TYPE)};
#undef LOCKSTEP_REGISTER_TYPE
  return types;
}

const EstimatorType& estimator_type(const Setting& job) {
  const bool named = job.is_map() && job["estimator"].is_map() && job["estimator"]["type"].is_scalar();
  for (const auto& [schema, type] : estimator_types()) {
    if (named && schema.name == job["estimator"]["type"].text()) return *type;
  }
  return *estimator_types().front().type;
}

}  // namespace lockstep::detail::inline libjobs

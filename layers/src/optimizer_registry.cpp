#include "lockstep/detail/registries.h"

namespace lockstep::detail {
namespace {

struct OptimizerType {
  schema::Variant schema;
  Optimizer (*make)(const Setting&);
};

schema::Field amount(const char* name, double fallback, const char* doc) {
  return schema::defaulted(name, schema::number().at_least(0), number_text(fallback), doc);
}

schema::Field decay(const char* name, double fallback, const char* doc) {
  return schema::defaulted(name, schema::number().at_least(0).below(1), number_text(fallback), doc);
}

schema::Field flag(const char* name, const char* doc) {
  return schema::defaulted(name, schema::boolean(), "false", doc);
}

const std::vector<OptimizerType>& optimizer_types() {
  constexpr optimizers::SgdOptions kSgd;
  constexpr optimizers::AdamOptions kAdam;
  constexpr optimizers::AdadeltaOptions kAdadelta;
  constexpr const char* kRate = "The step size, for the global batch.";
  constexpr const char* kEpsilon = "Keeps the divisor from zero.";
  static const std::vector<OptimizerType> types = {
      {{"sgd",
        {amount("learning_rate", kSgd.learning_rate, kRate),
         decay("momentum", kSgd.momentum, "Decay of the velocity."),
         flag("nesterov", "Look ahead along the velocity.")}},
       [](const Setting& s) {
         return optimizers::sgd(
             {s["learning_rate"].number(), s["momentum"].number(), s["nesterov"].boolean()});
       }},
      {{"adam",
        {amount("learning_rate", kAdam.learning_rate, kRate),
         decay("beta_1", kAdam.beta_1, "Decay of the mean gradient."),
         decay("beta_2", kAdam.beta_2, "Decay of the mean squared gradient."),
         amount("epsilon", kAdam.epsilon, kEpsilon),
         flag("amsgrad", "Divide by the largest mean square so far.")}},
       [](const Setting& s) {
         return optimizers::adam({s["learning_rate"].number(), s["beta_1"].number(), s["beta_2"].number(),
                                  s["epsilon"].number(), s["amsgrad"].boolean()});
       }},
      {{"adadelta",
        {amount("learning_rate", kAdadelta.learning_rate, kRate),
         decay("rho", kAdadelta.rho, "Decay of both mean squares."),
         amount("epsilon", kAdadelta.epsilon, kEpsilon)}},
       [](const Setting& s) {
         return optimizers::adadelta({s["learning_rate"].number(), s["rho"].number(), s["epsilon"].number()});
       }},
  };
  return types;
}

}  // namespace

Schema optimizer_schema() { return schema::tagged("type", schema::variants_of(optimizer_types())); }

Optimizer make_optimizer(const Setting& settings) {
  return schema::entry_named(optimizer_types(), settings["type"]).make(settings);
}

}  // namespace lockstep::detail

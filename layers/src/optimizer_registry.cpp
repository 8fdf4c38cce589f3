#include "arguments.h"
#include "lockstep/detail/registries.h"

namespace lockstep::detail::inline liblayers {
namespace {

constexpr const char* kEpsilon = "Keeps the divisor from zero.";
constexpr const char* kAccumulator = "Where the sum of squared gradients starts.";
constexpr const char* kWeightDecay = "An update first takes this times the rate of each weight away.";

schema::Field rate(double fallback) {
  return schema::defaulted("learning_rate", learning_rate_schema(), number_text(fallback),
                           "The step size for the global batch, or a schedule of it.");
}

schema::Fields common_fields() {
  const Schema limit = schema::number().above(0);
  return {schema::optional("weight_decay", schema::number().at_least(0), kWeightDecay),
          schema::optional("exclude_from_weight_decay", schema::list(schema::text()),
                           "Parts of variables' paths, such as bias or a layer's name."),
          schema::optional("clipnorm", limit, "The largest norm of each variable's gradient."),
          schema::optional("clipvalue", limit, "The largest magnitude of a gradient's elements."),
          schema::optional("global_clipnorm", limit, "The largest norm of all gradients together."),
          schema::optional("gradient_accumulation_steps", schema::integer().at_least(1),
                           "Update once in so many steps, by the mean of their gradients.")};
}

/// Completes an optimizer's own options with the common ones, and makes it.
template <class Options>
Optimizer finish(Optimizer (*make)(const Options&), const Setting& s, std::type_identity_t<Options> options) {
  const auto number_or_0 = [&](const char* key) { return s[key] ? s[key].number() : 0; };
  options.learning_rate = make_learning_rate(s["learning_rate"]);
  options.weight_decay = number_or_0("weight_decay");
  options.exclude_from_weight_decay = s["exclude_from_weight_decay"].texts();
  options.clipnorm = number_or_0("clipnorm");
  options.clipvalue = number_or_0("clipvalue");
  options.global_clipnorm = number_or_0("global_clipnorm");
  if (const Setting steps = s["gradient_accumulation_steps"])
    options.gradient_accumulation_steps = steps.integer();
  return located(s.where(), [&] { return make(options); });
}

RegistryEntry<Optimizer> sgd() {
  return {{"sgd",
           {rate(0.01), decay("momentum", 0, "Decay of the velocity."),
            flag("nesterov", "Look ahead along the velocity.")}},
          [](const Setting& s) {
            return finish(optimizers::sgd, s,
                          {.momentum = s["momentum"].number(), .nesterov = s["nesterov"].boolean()});
          }};
}

template <class Options>
RegistryEntry<Optimizer> adam(const char* name, Optimizer (*make)(const Options&)) {
  const Options defaults;
  schema::Fields fields = {rate(0.001), decay("beta_1", defaults.beta_1, "Decay of the mean gradient."),
                           decay("beta_2", defaults.beta_2, "Decay of the mean squared gradient."),
                           amount("epsilon", defaults.epsilon, kEpsilon),
                           flag("amsgrad", "Divide by the largest mean square so far.")};
  if (defaults.weight_decay > 0)
    fields.push_back(amount("weight_decay", defaults.weight_decay, kWeightDecay));
  return {{name, fields}, [make](const Setting& s) {
            return finish(make, s,
                          {.beta_1 = s["beta_1"].number(),
                           .beta_2 = s["beta_2"].number(),
                           .epsilon = s["epsilon"].number(),
                           .amsgrad = s["amsgrad"].boolean()});
          }};
}

RegistryEntry<Optimizer> adadelta() {
  const optimizers::AdadeltaOptions defaults;
  return {{"adadelta",
           {rate(0.001), decay("rho", defaults.rho, "Decay of both mean squares."),
            amount("epsilon", defaults.epsilon, kEpsilon)}},
          [](const Setting& s) {
            return finish(optimizers::adadelta, s,
                          {.rho = s["rho"].number(), .epsilon = s["epsilon"].number()});
          }};
}

RegistryEntry<Optimizer> adagrad() {
  const optimizers::AdagradOptions defaults;
  return {
      {"adagrad",
       {rate(0.001), amount("initial_accumulator_value", defaults.initial_accumulator_value, kAccumulator),
        amount("epsilon", defaults.epsilon, kEpsilon)}},
      [](const Setting& s) {
        return finish(optimizers::adagrad, s,
                      {.initial_accumulator_value = s["initial_accumulator_value"].number(),
                       .epsilon = s["epsilon"].number()});
      }};
}

RegistryEntry<Optimizer> rmsprop() {
  const optimizers::RmspropOptions defaults;
  return {{"rmsprop",
           {rate(0.001), decay("rho", defaults.rho, "Decay of the mean squared gradient."),
            decay("momentum", 0, "Decay of the velocity."), amount("epsilon", defaults.epsilon, kEpsilon),
            flag("centered", "Divide by the gradient's deviation instead of its root mean square.")}},
          [](const Setting& s) {
            return finish(optimizers::rmsprop, s,
                          {.rho = s["rho"].number(),
                           .momentum = s["momentum"].number(),
                           .epsilon = s["epsilon"].number(),
                           .centered = s["centered"].boolean()});
          }};
}

RegistryEntry<Optimizer> ftrl() {
  const optimizers::FtrlOptions defaults;
  return {{"ftrl",
           {rate(0.001),
            schema::defaulted("learning_rate_power", schema::number().at_most(0),
                              number_text(defaults.learning_rate_power),
                              "How fast the steps shrink; 0 for never."),
            amount("initial_accumulator_value", defaults.initial_accumulator_value, kAccumulator),
            amount("l1_regularization_strength", 0, "Holds weights at exactly 0."),
            amount("l2_regularization_strength", 0, "Steadies the steps."),
            amount("l2_shrinkage_regularization_strength", 0, "Penalizes the weights' size."),
            amount("beta", 0, "Shortens the first steps.")}},
          [](const Setting& s) {
            return finish(
                optimizers::ftrl, s,
                {.learning_rate_power = s["learning_rate_power"].number(),
                 .initial_accumulator_value = s["initial_accumulator_value"].number(),
                 .l1_regularization_strength = s["l1_regularization_strength"].number(),
                 .l2_regularization_strength = s["l2_regularization_strength"].number(),
                 .l2_shrinkage_regularization_strength = s["l2_shrinkage_regularization_strength"].number(),
                 .beta = s["beta"].number()});
          }};
}

const Registry<Optimizer>& optimizer_types() {
  static const Registry<Optimizer> types = {sgd(),
                                            adam("adam", optimizers::adam),
                                            adam("adamw", optimizers::adamw),
                                            adadelta(),
                                            adagrad(),
                                            rmsprop(),
                                            ftrl()};
  return types;
}

}  // namespace

Schema optimizer_schema() {
  return schema::tagged("type", schema::variants_of(optimizer_types()), common_fields());
}

Optimizer make_optimizer(const Setting& settings) {
  return schema::entry_named(optimizer_types(), settings["type"]).make(settings);
}

}  // namespace lockstep::detail::inline liblayers

#include "arguments.h"
#include "lockstep/detail/keys.h"
#include "lockstep/detail/registries.h"

namespace lockstep::detail::inline liblayers {
namespace {

constexpr const char* kEpsilon = "Keeps the divisor from zero.";
constexpr const char* kAccumulator = "Where the sum of squared gradients starts.";
constexpr const char* kWeightDecay = "An update first takes this times the rate of each weight away.";

template <class Options>
void bind_common(Keys& keys, Options& options) {
  const Schema limit = schema::number().above(0);
  keys.optional("weight_decay", options.weight_decay, not_negative(), kWeightDecay);
  keys.optional("exclude_from_weight_decay", options.exclude_from_weight_decay, schema::list(schema::text()),
                "Parts of variables' paths, such as bias or a layer's name.");
  keys.optional("clipnorm", options.clipnorm, limit, "The largest norm of each variable's gradient.");
  keys.optional("clipvalue", options.clipvalue, limit, "The largest magnitude of a gradient's elements.");
  keys.optional("global_clipnorm", options.global_clipnorm, limit,
                "The largest norm of all gradients together.");
  keys.optional("gradient_accumulation_steps", options.gradient_accumulation_steps, schema::positive(),
                "Update once in so many steps, by the mean of their gradients.");
}

void bind_sgd(Keys& keys, optimizers::SgdOptions& options) {
  keys.defaulted("momentum", options.momentum, below_one(), "Decay of the velocity.");
  keys.defaulted("nesterov", options.nesterov, schema::boolean(), "Look ahead along the velocity.");
}

template <class Options>
void bind_adam(Keys& keys, Options& options) {
  keys.defaulted("beta_1", options.beta_1, below_one(), "Decay of the mean gradient.");
  keys.defaulted("beta_2", options.beta_2, below_one(), "Decay of the mean squared gradient.");
  keys.defaulted("epsilon", options.epsilon, not_negative(), kEpsilon);
  keys.defaulted("amsgrad", options.amsgrad, schema::boolean(), "Divide by the largest mean square so far.");
}

void bind_adamw(Keys& keys, optimizers::AdamwOptions& options) {
  bind_adam(keys, options);
  keys.defaulted("weight_decay", options.weight_decay, not_negative(), kWeightDecay);
}

void bind_adadelta(Keys& keys, optimizers::AdadeltaOptions& options) {
  keys.defaulted("rho", options.rho, below_one(), "Decay of both mean squares.");
  keys.defaulted("epsilon", options.epsilon, not_negative(), kEpsilon);
}

void bind_adagrad(Keys& keys, optimizers::AdagradOptions& options) {
  keys.defaulted("initial_accumulator_value", options.initial_accumulator_value, not_negative(),
                 kAccumulator);
  keys.defaulted("epsilon", options.epsilon, not_negative(), kEpsilon);
}

void bind_rmsprop(Keys& keys, optimizers::RmspropOptions& options) {
  keys.defaulted("rho", options.rho, below_one(), "Decay of the mean squared gradient.");
  keys.defaulted("momentum", options.momentum, below_one(), "Decay of the velocity.");
  keys.defaulted("epsilon", options.epsilon, not_negative(), kEpsilon);
  keys.defaulted("centered", options.centered, schema::boolean(),
                 "Divide by the gradient's deviation instead of its root mean square.");
}

void bind_ftrl(Keys& keys, optimizers::FtrlOptions& options) {
  keys.defaulted("learning_rate_power", options.learning_rate_power, schema::number().at_most(0),
                 "How fast the steps shrink; 0 for never.");
  keys.defaulted("initial_accumulator_value", options.initial_accumulator_value, not_negative(),
                 kAccumulator);
  keys.defaulted("l1_regularization_strength", options.l1_regularization_strength, not_negative(),
                 "Holds weights at exactly 0.");
  keys.defaulted("l2_regularization_strength", options.l2_regularization_strength, not_negative(),
                 "Steadies the steps.");
  keys.defaulted("l2_shrinkage_regularization_strength", options.l2_shrinkage_regularization_strength,
                 not_negative(), "Penalizes the weights' size.");
  keys.defaulted("beta", options.beta, not_negative(), "Shortens the first steps.");
}

void bind_muon(Keys& keys, optimizers::MuonOptions& options) {
  using Scaling = optimizers::MuonOptions::Scaling;
  keys.defaulted("momentum", options.momentum, below_one(), "Decay of a matrix's mean gradient.");
  keys.defaulted("nesterov", options.nesterov, schema::boolean(), "Look ahead along that mean.");
  keys.defaulted("ns_steps", options.ns_steps, schema::positive(), "The rounds of orthogonalisation.");
  if (const Setting name =
          keys.add(schema::defaulted("scaling", schema::choice({"match_rms_adamw", "original"}),
                                     "match_rms_adamw", "How a matrix's shape scales its update.")))
    options.scaling = name.text() == "original" ? Scaling::original : Scaling::match_rms_adamw;
  keys.optional("exclude_layers", options.exclude_layers, schema::list(schema::text()),
                "Parts of the paths of matrices that AdamW updates.");
  keys.defaulted("adam_lr_ratio", options.adam_lr_ratio, schema::number().above(0),
                 "AdamW's rate, as a multiple of the learning rate.");
  keys.defaulted("adam_beta_1", options.adam_beta_1, below_one(), "Decay of AdamW's mean gradient.");
  keys.defaulted("adam_beta_2", options.adam_beta_2, below_one(), "Decay of AdamW's mean squared gradient.");
  keys.defaulted("epsilon", options.epsilon, not_negative(), kEpsilon);
  keys.defaulted("weight_decay", options.weight_decay, not_negative(), kWeightDecay);
}

/// `bind` has the optimizer's own keys, and `rate` is its default learning rate.
template <class Options>
RegistryEntry<Optimizer> optimizer_type(const char* name, Optimizer (*make)(const Options&),
                                        void (*bind)(Keys&, Options&), double rate = 0.001) {
  schema::Fields fields = fields_of(bind);
  fields.insert(fields.begin(),
                schema::defaulted("learning_rate", learning_rate_schema(), number_text(rate),
                                  "The step size for the global batch, or a schedule of it."));
  return {{name, fields}, [=](const Setting& s) {
            auto options = read_keys(s, bind_common<Options>, read_keys(s, bind));
            options.learning_rate = make_learning_rate(s["learning_rate"]);
            return located(s.where(), [&] { return make(options); });
          }};
}

const Registry<Optimizer>& optimizer_types() {
  static const Registry<Optimizer> types = {
      optimizer_type("sgd", optimizers::sgd, bind_sgd, 0.01),
      optimizer_type("adam", optimizers::adam, bind_adam),
      optimizer_type("adamw", optimizers::adamw, bind_adamw),
      optimizer_type("adadelta", optimizers::adadelta, bind_adadelta),
      optimizer_type("adagrad", optimizers::adagrad, bind_adagrad),
      optimizer_type("rmsprop", optimizers::rmsprop, bind_rmsprop),
      optimizer_type("ftrl", optimizers::ftrl, bind_ftrl),
      optimizer_type("muon", optimizers::muon, bind_muon),
  };
  return types;
}

}  // namespace

Schema optimizer_schema() {
  return schema::tagged("type", schema::variants_of(optimizer_types()),
                        fields_of(bind_common<optimizers::SgdOptions>));
}

Optimizer make_optimizer(const Setting& settings) {
  return schema::entry_named(optimizer_types(), settings["type"]).make(settings);
}

}  // namespace lockstep::detail::inline liblayers

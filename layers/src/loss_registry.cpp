#include "arguments.h"
#include "lockstep/detail/registries.h"
#include "lockstep/losses.h"

namespace lockstep::detail::inline liblayers {
namespace {

using LossFunction = decltype(Loss::function);

RegistryEntry<LossFunction> plain(const char* name, Tensor (*function)(const Tensor&, const Tensor&)) {
  return {{name, {}}, [function](const Setting& /*settings*/) { return function; }};
}

schema::Fields crossentropy_fields() {
  return {switch_field("from_logits", false, "Whether the predictions are logits."),
          share("label_smoothing", 0, "The share of each label that is spread over all classes.")};
}

RegistryEntry<LossFunction> crossentropy(const char* name,
                                         Tensor (*function)(const Tensor&, const Tensor&, bool, double)) {
  return {{name, crossentropy_fields()}, [function](const Setting& s) {
            return
                [function, from_logits = s["from_logits"].boolean(),
                 smoothing = s["label_smoothing"].number()](const Tensor& labels, const Tensor& predictions) {
                  return function(labels, predictions, from_logits, smoothing);
                };
          }};
}

RegistryEntry<LossFunction> focal(const char* name, Tensor (*function)(const Tensor&, const Tensor&,
                                                                       const losses::FocalOptions&)) {
  const bool binary = function == losses::binary_focal_crossentropy;
  const losses::FocalOptions defaults;
  schema::Fields fields = crossentropy_fields();
  fields.push_back(amount("gamma", defaults.gamma, "How much less an easy example counts."));
  if (binary) {
    fields.push_back(
        switch_field("apply_class_balancing", false, "Weigh class 1 by alpha, and class 0 by 1 - alpha."));
    fields.push_back(share("alpha", defaults.alpha, "The weight of class 1, if classes are balanced."));
  } else {
    fields.push_back(amount("alpha", defaults.alpha, "The weight of every class."));
  }
  return {{name, fields}, [function, binary](const Setting& s) {
            const losses::FocalOptions options{s["alpha"].number(), s["gamma"].number(),
                                               s["from_logits"].boolean(), s["label_smoothing"].number(),
                                               binary && s["apply_class_balancing"].boolean()};
            return [function, options](const Tensor& labels, const Tensor& predictions) {
              return function(labels, predictions, options);
            };
          }};
}

RegistryEntry<LossFunction> huber() {
  return {
      {"huber",
       {schema::defaulted("delta", schema::number().above(0), "1", "The error beyond which it is linear.")}},
      [](const Setting& s) {
        return [delta = s["delta"].number()](const Tensor& labels, const Tensor& predictions) {
          return losses::huber(labels, predictions, delta);
        };
      }};
}

const Registry<LossFunction>& loss_types() {
  static const Registry<LossFunction> types = {
      crossentropy("sparse_categorical_crossentropy", losses::sparse_categorical_crossentropy),
      crossentropy("categorical_crossentropy", losses::categorical_crossentropy),
      crossentropy("binary_crossentropy", losses::binary_crossentropy),
      focal("sparse_categorical_focal_crossentropy", losses::sparse_categorical_focal_crossentropy),
      focal("categorical_focal_crossentropy", losses::categorical_focal_crossentropy),
      focal("binary_focal_crossentropy", losses::binary_focal_crossentropy),
      plain("kl_divergence", losses::kl_divergence),
      plain("kld", losses::kl_divergence),
      plain("hinge", losses::hinge),
      plain("squared_hinge", losses::squared_hinge),
      plain("categorical_hinge", losses::categorical_hinge),
      plain("mean_squared_error", losses::mean_squared_error),
      plain("mse", losses::mean_squared_error),
      plain("mean_absolute_error", losses::mean_absolute_error),
      plain("mae", losses::mean_absolute_error),
      plain("mean_absolute_percentage_error", losses::mean_absolute_percentage_error),
      plain("mape", losses::mean_absolute_percentage_error),
      plain("mean_squared_logarithmic_error", losses::mean_squared_logarithmic_error),
      plain("msle", losses::mean_squared_logarithmic_error),
      huber(),
      plain("log_cosh", losses::log_cosh),
      plain("poisson", losses::poisson),
      plain("cosine_similarity", losses::cosine_similarity),
  };
  return types;
}

}  // namespace

Schema loss_schema() { return name_or_map(schema::variants_of(loss_types())); }

Loss make_loss(const Setting& settings, bool from_logits) {
  Setting arguments = with_defaults(schema::variants_of(loss_types()), settings);
  if (from_logits && arguments["from_logits"]) arguments.set("from_logits", Setting::scalar("true"));
  const Setting type = arguments["type"];
  return {type.text(), from_logits || (arguments["from_logits"] && arguments["from_logits"].boolean()),
          schema::entry_named(loss_types(), type).make(arguments)};
}

}  // namespace lockstep::detail::inline liblayers

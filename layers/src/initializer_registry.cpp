#include "arguments.h"
#include "lockstep/detail/registries.h"
#include "lockstep/initializers.h"

namespace lockstep::detail::inline liblayers {
namespace {

using initializers::Distribution;
using initializers::Fan;

RegistryEntry<Initializer> plain(const char* name, Initializer (*make)()) {
  return {{name, {}}, [make](const Setting& /*settings*/) { return make(); }};
}

RegistryEntry<Initializer> with_gain(const char* name, Initializer (*make)(double)) {
  return {{name, {real("gain", 1, "The factor of the matrix.")}},
          [make](const Setting& s) { return make(s["gain"].number()); }};
}

RegistryEntry<Initializer> normal(const char* name, Initializer (*make)(double, double)) {
  return {{name, {real("mean", 0, "The mean."), amount("stddev", 0.05, "The standard deviation.")}},
          [make](const Setting& s) { return make(s["mean"].number(), s["stddev"].number()); }};
}

Initializer uniform(const Setting& s) {
  return located(s.where(),
                 [&] { return initializers::random_uniform(s["minval"].number(), s["maxval"].number()); });
}

Initializer variance_scaling(const Setting& s) {
  initializers::VarianceScalingOptions options{.scale = s["scale"].number()};
  if (s["mode"].text() == "fan_out") options.mode = Fan::out;
  if (s["mode"].text() == "fan_avg") options.mode = Fan::average;
  if (s["distribution"].text() == "uniform") options.distribution = Distribution::uniform;
  if (s["distribution"].text() == "untruncated_normal")
    options.distribution = Distribution::untruncated_normal;
  return initializers::variance_scaling(options);
}

const Registry<Initializer>& initializer_types() {
  static const Registry<Initializer> types = {
      plain("zeros", initializers::zeros),
      plain("ones", initializers::ones),
      {{"constant", {real("value", 0, "The value of every element.")}},
       [](const Setting& s) { return initializers::constant(s["value"].number()); }},
      {{"random_uniform",
        {real("minval", -0.05, "The lower bound."), real("maxval", 0.05, "The upper bound.")}},
       uniform},
      normal("random_normal", initializers::random_normal),
      normal("truncated_normal", initializers::truncated_normal),
      {{"variance_scaling",
        {schema::defaulted("scale", schema::number().above(0), "1", "The variance times the fan."),
         schema::defaulted("mode", schema::choice({"fan_in", "fan_out", "fan_avg"}), "fan_in",
                           "Whether the fan counts a unit's inputs, its outputs, or their mean."),
         schema::defaulted("distribution",
                           schema::choice({"truncated_normal", "normal", "untruncated_normal", "uniform"}),
                           "truncated_normal", "As in Keras, normal is truncated.")}},
       variance_scaling},
      plain("glorot_uniform", initializers::glorot_uniform),
      plain("glorot_normal", initializers::glorot_normal),
      plain("he_uniform", initializers::he_uniform),
      plain("he_normal", initializers::he_normal),
      plain("lecun_uniform", initializers::lecun_uniform),
      plain("lecun_normal", initializers::lecun_normal),
      with_gain("orthogonal", initializers::orthogonal),
      with_gain("identity", initializers::identity),
  };
  return types;
}

}  // namespace

Schema initializer_schema() { return name_or_map(schema::variants_of(initializer_types())); }

Initializer make_initializer(const Setting& settings) { return make_from(initializer_types(), settings); }

}  // namespace lockstep::detail::inline liblayers

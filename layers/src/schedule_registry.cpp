#include "arguments.h"
#include "lockstep/detail/keys.h"
#include "lockstep/detail/registries.h"

namespace lockstep::detail::inline liblayers {
namespace {

void bind_decay(Keys& keys, auto& options) {
  keys.required("initial_learning_rate", options.initial_learning_rate, not_negative(),
                "The rate of the first step.");
  keys.required("decay_steps", options.decay_steps, schema::positive(), "The steps that the decay takes.");
}

void bind_periodic(Keys& keys, schedules::DecayOptions& options) {
  bind_decay(keys, options);
  keys.required("decay_rate", options.decay_rate, schema::number().above(0), "Per decay_steps.");
  keys.defaulted("staircase", options.staircase, schema::boolean(),
                 "Change the rate only every decay_steps.");
}

void bind_polynomial(Keys& keys, schedules::PolynomialDecayOptions& options) {
  bind_decay(keys, options);
  keys.defaulted("end_learning_rate", options.end_learning_rate, not_negative(),
                 "The rate after decay_steps.");
  keys.defaulted("power", options.power, schema::number().above(0), "1 is a straight line.");
  keys.defaulted("cycle", options.cycle, schema::boolean(),
                 "Stretch decay_steps to its next multiple whenever the run passes it.");
}

void bind_cosine(Keys& keys, schedules::CosineDecayOptions& options) {
  bind_decay(keys, options);
  keys.defaulted("alpha", options.alpha, not_negative(), "The share of the rate that is left at the end.");
  keys.optional("warmup_target", options.warmup_target, not_negative(),
                "The rate to climb to before the decay.");
  keys.defaulted("warmup_steps", options.warmup_steps, schema::integer().at_least(0),
                 "The steps that the climb takes.");
}

template <class Options>
RegistryEntry<LearningRate> decay_type(const char* name, LearningRate (*make)(const Options&),
                                       void (*bind)(Keys&, Options&)) {
  return {{name, fields_of(bind)}, [=](const Setting& s) { return make(read_keys(s, bind)); }};
}

LearningRate piecewise(const Setting& s) {
  return schedules::piecewise_constant_decay(s["boundaries"].integers(), s["values"].numbers());
}

const Registry<LearningRate>& decay_types() {
  const Schema step = schema::integer().at_least(0);
  static const Registry<LearningRate> types = {
      {{"piecewise_constant_decay",
        {schema::required("boundaries", schema::list(step).sized(1), "The last step of each value, from 0."),
         schema::required("values", schema::list(not_negative()).sized(2),
                          "One more than there are boundaries.")}},
       piecewise},
      decay_type("exponential_decay", schedules::exponential_decay, bind_periodic),
      decay_type("inverse_time_decay", schedules::inverse_time_decay, bind_periodic),
      decay_type("polynomial_decay", schedules::polynomial_decay, bind_polynomial),
      decay_type("cosine_decay", schedules::cosine_decay, bind_cosine),
  };
  return types;
}

Schema number_or(std::vector<schema::Variant> schedules) {
  return schema::either({not_negative(), schema::tagged("type", std::move(schedules))});
}

LearningRate without_warmup(const Setting& settings) {
  if (settings.is_scalar()) return settings.number();
  const auto make = schema::entry_named(decay_types(), settings["type"]).make;
  LearningRate rate = located(settings.where(), [&] { return make(settings); });
  std::optional<LearningRate::End> end = rate.end();
  if (!end) return rate;
  end->key = settings.where();
  return LearningRate(LearningRate::Schedule(rate), std::move(end));
}

}  // namespace

Schema learning_rate_schema() {
  std::vector<schema::Variant> schedules = schema::variants_of(decay_types());
  schedules.push_back(
      {"warmup",
       {schema::required("steps", schema::integer().at_least(0), "The steps that the climb takes."),
        schema::required("then", number_or(schedules), "The rate or schedule that follows.")}});
  return number_or(std::move(schedules));
}

LearningRate make_learning_rate(const Setting& settings) {
  if (settings.is_scalar() || settings["type"].text() != "warmup") return without_warmup(settings);
  return schedules::warmup(settings["steps"].integer(), without_warmup(settings["then"]));
}

}  // namespace lockstep::detail::inline liblayers

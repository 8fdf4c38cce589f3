#include "arguments.h"
#include "lockstep/detail/registries.h"

namespace lockstep::detail::inline liblayers {
namespace {

schema::Fields decay_fields(const schema::Fields& own) {
  schema::Fields fields = {
      schema::required("initial_learning_rate", schema::number().at_least(0), "The rate of the first step."),
      schema::required("decay_steps", schema::integer().at_least(1), "The steps that the decay takes.")};
  fields.insert(fields.end(), own.begin(), own.end());
  return fields;
}

RegistryEntry<LearningRate> periodic(const char* name, LearningRate (*make)(const schedules::DecayOptions&)) {
  return {{name, decay_fields({schema::required("decay_rate", schema::number().above(0), "Per decay_steps."),
                               flag("staircase", "Change the rate only every decay_steps.")})},
          [make](const Setting& s) {
            return make({s["initial_learning_rate"].number(), s["decay_steps"].integer(),
                         s["decay_rate"].number(), s["staircase"].boolean()});
          }};
}

LearningRate piecewise(const Setting& s) {
  const Setting listed = s["values"];
  std::vector<double> values;
  for (const Setting& value : listed.items()) values.push_back(value.number());
  return schedules::piecewise_constant_decay(s["boundaries"].integers(), values);
}

LearningRate polynomial(const Setting& s) {
  return schedules::polynomial_decay({s["initial_learning_rate"].number(), s["decay_steps"].integer(),
                                      s["end_learning_rate"].number(), s["power"].number(),
                                      s["cycle"].boolean()});
}

LearningRate cosine(const Setting& s) {
  const Setting target = s["warmup_target"];
  return schedules::cosine_decay({s["initial_learning_rate"].number(), s["decay_steps"].integer(),
                                  s["alpha"].number(), target ? std::optional(target.number()) : std::nullopt,
                                  s["warmup_steps"].integer()});
}

const Registry<LearningRate>& decay_types() {
  const Schema rate = schema::number().at_least(0);
  const Schema step = schema::integer().at_least(0);
  static const Registry<LearningRate> types = {
      {{"piecewise_constant_decay",
        {schema::required("boundaries", schema::list(step).sized(1), "The last step of each value, from 0."),
         schema::required("values", schema::list(rate).sized(2), "One more than there are boundaries.")}},
       piecewise},
      periodic("exponential_decay", schedules::exponential_decay),
      periodic("inverse_time_decay", schedules::inverse_time_decay),
      {{"polynomial_decay",
        decay_fields(
            {amount("end_learning_rate", 0.0001, "The rate after decay_steps."),
             schema::defaulted("power", schema::number().above(0), "1", "1 is a straight line."),
             flag("cycle", "Stretch decay_steps to its next multiple whenever the run passes it.")})},
       polynomial},
      {{"cosine_decay",
        decay_fields({amount("alpha", 0, "The share of the rate that is left at the end."),
                      schema::optional("warmup_target", rate, "The rate to climb to before the decay."),
                      schema::defaulted("warmup_steps", step, "0", "The steps that the climb takes.")})},
       cosine},
  };
  return types;
}

Schema number_or(std::vector<schema::Variant> schedules) {
  return schema::either({schema::number().at_least(0), schema::tagged("type", std::move(schedules))});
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

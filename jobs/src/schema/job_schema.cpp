#include "schema/job_schema.h"

#include <array>

#include "keys/data_keys.h"
#include "keys/run_keys.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/stored_job.h"
#include "lockstep/detail/yaml.h"

namespace lockstep::detail::inline libjobs {
namespace {

Schema job_schema(const Schema& optimizer) {
  const Schema data =
      schema::record({schema::required("train", dataset_schema(), "The data to train on."),
                      schema::optional("eval", dataset_schema(), "The data to evaluate on.")});
  return job_schema_with(
      {schema::required("estimator", schema::tagged("type", schema::variants_of(estimator_types())),
                        "The model.")
           .affects(schema::Effect::meaning),
       schema::required("optimizer", optimizer, "The update rule.").affects(schema::Effect::training),
       schema::required("data", data, "The data.")});
}

/// An optimizer may be a name in any letter case, such as "Adagrad". If it is absent, has no type or is only
/// the name of the estimator's `usual` one, it has that one's settings.
Setting completed_optimizer(Setting given, const Setting& usual) {
  if (!given) return usual;
  if (given.is_scalar()) {
    const Setting name = Setting::scalar(name_key(given.text()), given.place());
    return name == usual["type"] ? usual : Setting::map({{"type", name}}, given.place());
  }
  if (!given.is_map()) return given;
  if (const Setting type = given["type"]; type.is_scalar()) {
    given.set("type", Setting::scalar(name_key(type.text()), type.place()));
  } else if (given["generator"] || given["discriminator"]) {
    for (const char* network : {"generator", "discriminator"}) {
      if (const Setting own = completed_optimizer(given[network], usual)) given.set(network, own);
    }
  } else {
    for (const auto& [key, value] : usual.entries()) {
      if (!given[key]) given.set(key, value);
    }
  }
  return given;
}

void complete_optimizer(Setting& job) {
  const char* yaml = estimator_type(job).default_optimizer();
  const Setting usual = yaml != nullptr ? parse_yaml(yaml, "the default optimizer", {}) : Setting();
  if (const Setting optimizer = job.is_map() ? completed_optimizer(job["optimizer"], usual) : Setting())
    job.set("optimizer", optimizer);
}

void monitor_by_default(Setting& job, const char* metric) {
  Setting eval = job["eval"];
  if (!eval.is_map() || eval["monitor"] || !(eval["keep_best"] || eval["early_stopping"])) return;
  eval.set("monitor", Setting::scalar(metric, eval.place()));
  job.set("eval", eval);
}

void check_device(const Setting& device) {
  schema::choice(device_names()).check(Setting::scalar(device_kind(device.text()), device.place()));
}

struct Key {
  std::string_view section, name;
};

/// Setting the first on the command line drops the second.
constexpr std::array<std::pair<Key, Key>, 4> kRivalKeys = {{{{"train", "steps"}, {"train", "epochs"}},
                                                            {{"train", "epochs"}, {"train", "steps"}},
                                                            {{"data", "eval"}, {"eval", "holdout"}},
                                                            {{"eval", "holdout"}, {"data", "eval"}}}};

void drop_rivals(Setting& job, const std::string& key) {
  for (const auto& [given, displaced] : kRivalKeys) {
    if (!cat(key, '.').starts_with(cat(given.section, '.', given.name, '.')) ||
        !job[given.section][given.name])
      continue;
    Setting section = job[displaced.section];
    if (!section.is_map()) continue;
    section.erase(displaced.name);
    if (displaced.name == "holdout") {
      for (const char* rule : kHoldoutKeys) section.erase(rule);
    }
    job.set(displaced.section, section);
  }
}

void apply_overrides(Setting& job, const std::vector<std::string>& overrides) {
  for (const std::string& assignment : overrides) {
    // A setting needs the map that a name stands for, while another type starts afresh.
    if (assignment.starts_with("optimizer.type=") && job.is_map() && job["optimizer"].is_scalar())
      job.erase("optimizer");
    if (assignment.starts_with("optimizer.") && job.is_map() && job["optimizer"]) complete_optimizer(job);
    const bool is_of_network =
        assignment.starts_with("optimizer.generator") || assignment.starts_with("optimizer.discriminator");
    if (const Setting shared = is_of_network && job.is_map() ? job["optimizer"] : Setting();
        shared.is_map() && shared["type"])
      job.set("optimizer", Setting::map({{"generator", shared}, {"discriminator", shared}}, shared.place()));
    drop_rivals(job, apply_override(job, assignment));
  }
}

Setting placed_at(const Setting& value, const Place& place) {
  if (!value) return Setting::null(place);
  if (value.is_scalar()) return Setting::scalar(value.text(), place);
  if (value.is_list()) {
    std::vector<Setting> items;
    for (const Setting& item : value.items()) items.push_back(placed_at(item, place.item(items.size())));
    return Setting::list(std::move(items), place);
  }
  std::vector<Setting::Entry> entries;
  for (const auto& [name, entry] : value.entries())
    entries.emplace_back(name, placed_at(entry, place.child(name)));
  return Setting::map(std::move(entries), place);
}

}  // namespace

Setting parse_program_yaml(std::string_view yaml, const std::string& key) {
  return placed_at(parse_yaml(yaml, "the settings", {}), {.key = key});
}

Setting resolve_job(Setting job, const std::vector<std::string>& overrides) {
  apply_overrides(job, overrides);
  const EstimatorType& type = estimator_type(job);
  complete_optimizer(job);
  if (type.is_generative()) monitor_by_default(job, type.default_monitor());
  job = job_schema(type.optimizer_keys()).check(job);
  type.complete(job);
  check_device(job["device"]);
  if (job["model_dir"].text().ends_with(".lockstep"))
    job["model_dir"].reject("a name that ends in .lockstep is for an exported model");
  const Setting train = job["train"];
  if (train["steps"] && train["epochs"]) train["epochs"].reject("give steps or epochs, not both");
  if (!train["steps"] && !train["epochs"]) train.reject("expected steps or epochs, found neither");
  if (job["eval"]["holdout"] && job["data"]["eval"])
    job["eval"]["holdout"].reject("give it or data.eval, not both");
  return job;
}

Schema any_job_schema() {
  std::vector<Schema> optimizers = {schema::text()};
  for (const RegisteredType& entry : estimator_types()) optimizers.push_back(entry.type->optimizer_keys());
  return job_schema(schema::either(optimizers));
}

Setting read_stored_job(const std::string& text, const std::filesystem::path& model_dir) {
  Setting job = parse_stored_job(text, model_dir);
  if (!job.is_map()) return job;
  // Every stored job has the default monitor, which would override a GAN's own default.
  if (Setting eval = job["eval"];
      eval.is_map() && !eval["early_stopping"] && eval["keep_best"] != Setting::scalar("true")) {
    if (eval["monitor"] == Setting::scalar("loss")) eval.erase("monitor");
    job.set("eval", eval);
  }
  estimator_type(job).migrate(job);
  return job;
}

}  // namespace lockstep::detail::inline libjobs

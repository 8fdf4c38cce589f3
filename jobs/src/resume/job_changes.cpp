#include "resume/job_changes.h"

#include <filesystem>
#include <set>

#include "lockstep/detail/categories.h"
#include "lockstep/detail/job_inputs.h"
#include "lockstep/detail/stored_job.h"
#include "schema/job_schema.h"

namespace lockstep::detail::inline libjobs {
namespace {

using schema::Effect;

bool are_alike(const Setting& a, const Setting& b) {
  return a == b || (a.is_scalar() && b.is_scalar() && number_in(a.text()) == number_in(b.text()));
}

std::set<std::string> keys_of(const Setting& a, const Setting& b) {
  std::set<std::string> keys;
  for (const Setting& map : {a, b}) {
    for (const auto& [key, value] : map.entries()) keys.insert(key);
  }
  return keys;
}

std::string value_text(const Setting& setting) { return setting ? setting.summary() : "not set"; }

/// Collects the keys that differ, by their effect. A key that states no effect has that of its parent.
class Comparison {
 public:
  /// `schema` is null below the keys that have one.
  void add(const Setting& now, const Setting& before, const std::string& key, Effect effect,
           const Schema* schema = nullptr) {
    if (are_alike(now, before)) return;
    const Schema* element = schema != nullptr ? schema->element() : nullptr;
    if (now.is_map() && before.is_map()) {
      if (now["type"] != before["type"]) return add(now["type"], before["type"], key + ".type", effect);
      for (const std::string& name : keys_of(now, before)) {
        const schema::Field* field = nullptr;
        if (schema != nullptr) field = schema->field(now[name] ? now : before, name);
        add(now[name], before[name], key.empty() ? name : cat(key, '.', name),
            field ? field->effect.value_or(effect) : effect, field ? &field->schema : element);
      }
    } else if (now.is_list() && before.is_list() && now.items().size() == before.items().size()) {
      for (std::size_t at = 0; at < now.items().size(); ++at)
        add(now.items()[at], before.items()[at], cat(key, '[', at, ']'), effect, element);
    } else if (effect != Effect::none) {
      changes_of(effect).push_back(cat(key, " is ", value_text(now), ", but was ", value_text(before)));
    }
  }

  std::vector<std::string>& changes_of(Effect effect) {
    return effect == Effect::meaning ? of_meaning : of_training;
  }

  std::vector<std::string> of_meaning, of_training;
};

/// The job without folders, and without its evaluation data, which never shapes the weights.
Setting compared_part(const Setting& job) {
  Setting part = without_folders(job);
  part.set("data", Setting::map({{"train", part["data"]["train"]}}));
  return part;
}

bool chooses_by_evaluation(const Setting& job) {
  return job["eval"]["keep_best"].boolean() || job["eval"]["early_stopping"];
}

Setting warm_start_as_map(const Setting& job) {
  const Setting source = job["train"]["warm_start_from"];
  return source.is_scalar() ? Setting::map({{"path", source}}) : source;
}

/// With --fresh a job may start from its own model directory, which the record names by where it was moved.
bool starts_from_another_model(const Setting& job) {
  const std::filesystem::path source = warm_start_path(job);
  return !source.empty() && !lies_within(source, job["model_dir"].text());
}

}  // namespace

std::vector<std::string> training_changes(const Setting& job, const Setting& trained) {
  const Setting now = compared_part(job), before = compared_part(trained);
  const Schema schema = any_job_schema();
  Comparison changes;
  changes.add(now, before, "", Effect::none, &schema);
  if (starts_from_another_model(job))
    changes.add(warm_start_as_map(now), warm_start_as_map(before), "train.warm_start_from", Effect::meaning);
  if (!changes.of_meaning.empty()) {
    reject("the job no longer describes the model in ", std::filesystem::path(job["model_dir"].text()),
           ":\n  ", join(changes.of_meaning, "\n  "), "\nrestore the earlier settings, or ", kStartAgain);
  }
  // These keys shape the result only in some jobs.
  const auto compare = [&](const char* section, const char* key) {
    changes.add(now[section][key], before[section][key], cat(section, '.', key), Effect::training);
  };
  if (before["train"]["recalibrate"].boolean()) compare("train", "recalibrate");
  if (chooses_by_evaluation(now) || chooses_by_evaluation(before)) {
    for (const char* key : {"keep_best", "early_stopping", "monitor", "goal", "every_steps", "every_epochs"})
      compare("eval", key);
  }
  return changes.of_training;
}

}  // namespace lockstep::detail::inline libjobs

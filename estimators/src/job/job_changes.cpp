#include "job/job_changes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <optional>
#include <ranges>
#include <set>

#include "job/job_inputs.h"

namespace lockstep::detail {
namespace {

/// What a setting decides.
enum class Effect : std::uint8_t {
  meaning,   ///< what the model computes from its weights
  training,  ///< which weights further steps lead to
  none       ///< where or how fast it runs, or what is reported
};

// Under `estimator`, any key that is not listed here decides the meaning. So a new key is safe by default.
constexpr auto kKeysOfTraining = std::to_array<std::string_view>({"augmentation",
                                                                  "auxiliary_weight",
                                                                  "class_weights",
                                                                  "dropout",
                                                                  "freeze",
                                                                  "from_logits",
                                                                  "generator_average",
                                                                  "gradient_penalty",
                                                                  "init_values",
                                                                  "interpolation_weight",
                                                                  "label_smoothing",
                                                                  "loss",
                                                                  "loss_reduction",
                                                                  "loss_weights",
                                                                  "mismatch_weight",
                                                                  "momentum",
                                                                  "noise_shape",
                                                                  "normalization_rows",
                                                                  "num_virtual_batches",
                                                                  "r1_penalty",
                                                                  "rate",
                                                                  "recurrent_dropout",
                                                                  "stddev",
                                                                  "steps",
                                                                  "trainable",
                                                                  "virtual_batch_size",
                                                                  "weight",
                                                                  "weight_clip",
                                                                  "weight_column"});
// A checkpoint holds what the two files held, and is compared with that.
constexpr auto kKeysWithoutEffect =
    std::to_array<std::string_view>({"device", "input_layer_partitioner", "metrics", "model", "partitioned",
                                     "positive_class", "recompute", "vocabulary_file"});

Effect effect_of(std::string_view key) {
  if (std::ranges::count(kKeysWithoutEffect, key) > 0) return Effect::none;
  const bool of_training = std::ranges::count(kKeysOfTraining, key) > 0 || key.ends_with("initializer") ||
                           key.ends_with("regularizer");
  return of_training ? Effect::training : Effect::meaning;
}

std::optional<double> number_in(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && *end == '\0' ? std::optional(number) : std::nullopt;
}

bool are_alike(const Setting& a, const Setting& b) {
  if (a == b) return true;
  return a.is_scalar() && b.is_scalar() && number_in(a.text()) && number_in(a.text()) == number_in(b.text());
}

std::set<std::string> keys_of(const Setting& a, const Setting& b) {
  std::set<std::string> keys;
  for (const Setting& map : {a, b}) {
    for (const auto& [key, value] : map.entries()) keys.insert(key);
  }
  return keys;
}

std::string value_text(const Setting& setting) { return setting ? setting.summary() : "not set"; }

class Comparison {
 public:
  void add(const Setting& now, const Setting& before, const std::string& key, Effect effect) {
    if (effect == Effect::none || are_alike(now, before)) return;
    if (now.is_map() && before.is_map()) {
      if (now["type"] != before["type"]) return add(now["type"], before["type"], key + ".type", effect);
      for (const std::string& name : keys_of(now, before))
        add(now[name], before[name], cat(key, '.', name),
            effect == Effect::meaning ? effect_of(name) : effect);
    } else if (now.is_list() && before.is_list() && now.items().size() == before.items().size()) {
      for (std::size_t at = 0; at < now.items().size(); ++at)
        add(now.items()[at], before.items()[at], cat(key, '[', at, ']'), effect);
    } else {
      (effect == Effect::meaning ? of_meaning : of_training)
          .push_back(cat(key, " is ", value_text(now), ", but was ", value_text(before)));
    }
  }

  std::vector<std::string> of_meaning, of_training;
};

Setting at_path(Setting setting, std::string_view path) {
  for (const auto part : std::views::split(path, '.'))
    setting = setting[std::string_view(part.begin(), part.end())];
  return setting;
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
  return !source.empty() && !lies_in(source, job["model_dir"].text());
}

}  // namespace

Setting without_folders(const Setting& job) {
  if (job.is_scalar()) {
    if (!job.text().starts_with('/') || job.text().size() == 1) return job;
    const std::filesystem::path path = job.text();
    return Setting::scalar((path.has_filename() ? path : path.parent_path()).filename());
  }
  if (job.is_list()) {
    std::vector<Setting> items;
    for (const Setting& item : job.items()) items.push_back(without_folders(item));
    return Setting::list(std::move(items));
  }
  std::vector<Setting::Entry> entries;
  for (const auto& [key, value] : job.entries()) {
    const bool is_text = key.ends_with("vocabulary") || key == "classes";  // which may start with a slash too
    entries.emplace_back(key, is_text ? value : without_folders(value));
  }
  return job.is_map() ? Setting::map(std::move(entries)) : job;
}

std::vector<std::string> training_changes(const Setting& job, const Setting& trained) {
  const Setting now = without_folders(job), before = without_folders(trained);
  Comparison changes;
  const auto compare = [&](std::initializer_list<const char*> paths, Effect effect) {
    for (const char* path : paths) changes.add(at_path(now, path), at_path(before, path), path, effect);
  };
  compare({"estimator"}, Effect::meaning);
  if (starts_from_another_model(job))
    changes.add(warm_start_as_map(now), warm_start_as_map(before), "train.warm_start_from", Effect::meaning);
  if (!changes.of_meaning.empty()) {
    reject("the job no longer describes the model in ", std::filesystem::path(job["model_dir"].text()),
           ":\n  ", join(changes.of_meaning, "\n  "), "\nrestore the earlier settings, or ", kStartAgain);
  }
  compare(
      {"seed", "precision", "optimizer", "train.batch_size", "train.compression", "eval.holdout",
       "data.train.pixel_range", "data.train.shuffle", "data.train.random_flip", "data.train.random_crop"},
      Effect::training);
  if (before["train"]["recalibrate"].boolean()) compare({"train.recalibrate"}, Effect::training);
  if (chooses_by_evaluation(now) || chooses_by_evaluation(before)) {
    compare({"eval.keep_best", "eval.early_stopping", "eval.monitor", "eval.goal", "eval.every_steps",
             "eval.every_epochs"},
            Effect::training);
  }
  return changes.of_training;
}

}  // namespace lockstep::detail

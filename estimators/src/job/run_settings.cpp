#include "job/run_settings.h"

#include <charconv>
#include <cmath>

namespace lockstep::detail {
namespace {

using schema::defaulted;
using schema::optional;
using schema::record;
using schema::required;

Schema positive() { return schema::integer().at_least(1); }

Schema warm_start_schema() {
  return schema::either(
      {schema::path(),
       record(
           {required("path", schema::path(), "A model directory, or one of its checkpoints."),
            optional("variables", schema::either({schema::text(), schema::list(schema::text()).sized(1)}),
                     "Regular expressions for the start of a name. The default is all but the optimizer's."),
            optional("renamed", schema::map_of(schema::text()),
                     "From a variable or scope of this model to its name in that one.")})});
}

Schema samples_schema() {
  return record(
      {optional("every_steps", schema::integer().at_least(0), "Steps between grids; 0 draws none."),
       optional("count", schema::integer().at_least(2).at_most(256), "Pictures for each label."),
       optional("captions", schema::list(schema::text()).sized(1, 256), "In place of the data's.")});
}

Schema feature_extractor_schema() {
  return schema::either(
      {schema::path(),
       record(
           {required("model", schema::path(), "A model directory or a Keras file."),
            optional("layer", schema::text(), "The default is a classifier's logits, or the first output."),
            optional("input_range", schema::list(schema::number()).sized(2, 2), "Its black and its white."),
            optional("from_logits", schema::boolean(), "Whether its first output is the logits of classes."),
            optional("max_samples", schema::integer().at_least(2), "The most rows that are compared.")})});
}

std::optional<std::int64_t> optional_integer(const Setting& setting) {
  return setting ? std::optional(setting.integer()) : std::nullopt;
}

double seconds_in(std::string_view unit) {
  if (unit.empty() || unit == "s") return 1;
  if (unit == "m" || unit == "min") return 60;
  if (unit == "h") return 3600;
  return unit == "d" ? 86400 : 0;
}

std::optional<double> optional_seconds(const Setting& setting) {
  if (!setting) return std::nullopt;
  const std::string& text = setting.text();
  double number = 0;
  std::string_view unit(std::from_chars(text.data(), text.data() + text.size(), number).ptr);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const double seconds = number * seconds_in(unit);
  if (!std::isfinite(seconds) || seconds <= 0)
    setting.reject("expected a time above 0, as seconds or such as 90m, 1.5h or 7d, found ",
                   setting.summary());
  return seconds;
}

WarmStart warm_start_of(const Setting& setting) {
  if (!setting) return {};
  if (setting.is_scalar()) return {.path = setting.text()};
  WarmStart options{.path = setting["path"].text()};
  if (setting["variables"]) options.variables = setting["variables"].texts();
  const Setting renamed = setting["renamed"];
  for (const auto& [here, there] : renamed.entries()) options.renamed[here] = there.text();
  return options;
}

Precision precision_of(const std::string& name) {
  if (name == "mixed_bfloat16") return Precision::mixed_bfloat16;
  return name == "tf32" ? Precision::tf32 : Precision::float32;
}

}  // namespace

Schema train_schema() {
  const RunConfig usual;
  return record({
      required("batch_size", positive(), "The global batch, which the ranks share."),
      optional("steps", positive(), "The step to reach, counted over all runs. Give this or epochs."),
      optional("epochs", positive(), "The number of passes over the data to reach."),
      optional("max_time", schema::text(),
               "The time after which this run stops, with a checkpoint: seconds, or such as 90m, 1.5h, 7d."),
      defaulted("log_every", positive(), cat(usual.log_every), "Steps between lines of metrics.jsonl."),
      defaulted("checkpoint_every", positive(), cat(usual.checkpoint_every),
                "Steps between checkpoints. The last step has one too."),
      defaulted("keep_checkpoints", positive(), cat(usual.keep_checkpoints),
                "How many of the newest to keep."),
      optional("warm_start_from", warm_start_schema(),
               "A trained model that gives a new one its first values."),
      optional("samples", samples_schema(), "A GAN's grids of samples."),
      optional(
          "deadline", schema::text(),
          "The time that a rank waits for the others, written as max_time is. The default is 600 seconds."),
      defaulted("compression", schema::choice({"none", "bf16"}), "none", "Of large gradients between hosts."),
      defaulted("profile", schema::boolean(), "false",
                "Time every kernel, for profile.txt and profile.json."),
      defaulted("recalibrate", schema::boolean(), "false",
                "Measure batch norm's moving statistics on the training data before each evaluation and at "
                "the end."),
  });
}

Schema eval_schema() {
  const EarlyStopping usual;
  return record({
      optional("holdout", schema::number().above(0).below(1),
               "In place of data.eval: a seeded share of the training rows, never trained on."),
      optional("batch_size", positive(), "The default is train.batch_size."),
      optional("every_steps", positive(), "Steps between evaluations during training."),
      optional("every_epochs", positive(), "Epochs between evaluations during training."),
      optional("feature_extractor", feature_extractor_schema(), "A model in whose features a GAN is judged."),
      defaulted(
          "monitor", schema::text(), EvalOptions().monitor,
          "The metric that says which model is better. A GAN's default is sliced_wasserstein_distance."),
      optional("goal", schema::choice({"minimize", "maximize"}),
               "The default follows from the metric's name."),
      defaulted("keep_best", schema::boolean(), "false", "Keep the best checkpoint, and predict from it."),
      optional("early_stopping",
               record({defaulted("patience", positive(), cat(usual.patience),
                                 "The evaluations in a row without improvement after which training ends."),
                       defaulted("min_delta", schema::number().at_least(0), cat(usual.min_delta),
                                 "An improvement is a gain of more than this.")}),
               "End training once the monitored metric no longer improves."),
  });
}

RunConfig config_of(const Setting& job, std::shared_ptr<Communicator> communicator) {
  const Setting train = job["train"];
  const Setting compiler = job["compiler"];
  return {
      .model_dir = job["model_dir"].text(),
      .seed = job["seed"].integer(),
      .device = job["device"].text(),
      .log_every = train["log_every"].integer(),
      .checkpoint_every = train["checkpoint_every"].integer(),
      .keep_checkpoints = train["keep_checkpoints"].integer(),
      .communicator = std::move(communicator),
      .compiler = {compiler["simplify"].boolean(), compiler["fuse"].boolean(),
                   compiler["reuse_memory"].boolean(),
                   compiler["dump_dir"] ? compiler["dump_dir"].text() : "", compiler["winograd"].boolean()},
      .warm_start_from = warm_start_of(train["warm_start_from"]),
      .deadline = optional_seconds(train["deadline"]),
      .compression = train["compression"].text() == "bf16" ? Compression::bf16 : Compression::none,
      .profile = train["profile"].boolean(),
      .precision = precision_of(job["precision"].text())};
}

TrainOptions train_options_of(const Setting& job) {
  const Setting train = job["train"];
  return {.steps = optional_integer(train["steps"]),
          .epochs = optional_integer(train["epochs"]),
          .max_time = optional_seconds(train["max_time"]),
          .recalibrate = train["recalibrate"].boolean()};
}

EvalOptions eval_options_of(const Setting& job) {
  using Goal = EvalOptions::Goal;
  const Setting eval = job["eval"];
  if (eval["every_steps"] && eval["every_epochs"])
    eval["every_epochs"].reject("give every_steps or every_epochs, not both");
  EvalOptions options{.every_steps = optional_integer(eval["every_steps"]),
                      .every_epochs = optional_integer(eval["every_epochs"]),
                      .monitor = eval["monitor"].text(),
                      .keep_best = eval["keep_best"].boolean()};
  if (const Setting goal = eval["goal"])
    options.goal = goal.text() == "maximize" ? Goal::maximize : Goal::minimize;
  if (const Setting stopping = eval["early_stopping"])
    options.early_stopping = {stopping["patience"].integer(), stopping["min_delta"].number()};
  return options;
}

}  // namespace lockstep::detail

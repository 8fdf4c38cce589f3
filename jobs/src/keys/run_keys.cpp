#include "keys/run_keys.h"

#include <charconv>
#include <cmath>

#include "lockstep/detail/devices.h"

namespace lockstep::detail::inline libjobs {
namespace {

using schema::boolean;
using schema::Effect;
using schema::positive;

double seconds_in(std::string_view unit) {
  if (unit.empty() || unit == "s") return 1;
  if (unit == "m" || unit == "min") return 60;
  if (unit == "h") return 3600;
  return unit == "d" ? 86400 : 0;
}

void bind_time(Keys& keys, const char* name, std::optional<double>& seconds, const char* doc) {
  const Setting given = keys.add(schema::optional(name, schema::text(), doc));
  if (!given) return;
  const std::string& text = given.text();
  double number = 0;
  std::string_view unit(std::from_chars(text.data(), text.data() + text.size(), number).ptr);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  seconds = number * seconds_in(unit);
  if (!std::isfinite(*seconds) || seconds <= 0)
    given.reject("expected a time above 0, as seconds or such as 90m, 1.5h or 7d, found ", given.summary());
}

/// A key that is a map, or a path that stands for the map with only its first key.
template <class Options>
void bind_path_or_map(Keys& keys, const char* name, Options& options, void (*bind)(Keys&, Options&),
                      const char* doc) {
  const schema::Fields fields = fields_of(bind);
  const Setting given =
      keys.add(schema::optional(name, schema::either({fields.front().schema, schema::record(fields)}), doc));
  options = read_keys(given.is_scalar() ? Setting::map({{fields.front().name, given}}) : given, bind);
}

void bind_warm_start(Keys& keys, WarmStart& options) {
  keys.required("path", options.path, schema::path(),
                "A model directory, a checkpoint, or a .lockstep, .safetensors, Keras or .onnx file.");
  keys.optional("variables", options.variables, schema::one_or_more(schema::text()),
                "Regular expressions for the start of a name. The default is all but the optimizer's.");
  keys.optional("renamed", options.renamed, schema::map_of(schema::text()),
                "From a variable or scope of this model to its name in that one.");
}

void bind_samples(Keys& keys, SampleGridOptions& options) {
  keys.optional("every_steps", options.every_steps, schema::integer().at_least(0),
                "Steps between grids; 0 draws none.");
  keys.optional("count", options.count, schema::integer().at_least(2).at_most(256),
                "Pictures for each label.");
  keys.optional("captions", options.captions, schema::list(schema::text()).sized(1, 256),
                "The captions to draw. The default is some of the data's.");
}

void bind_feature_extractor(Keys& keys, FeatureExtractor& options) {
  keys.required("model", options.model, schema::path_or_hub_name(),
                "A pretrained network, a model directory, a Keras or .onnx file, or the FID's weights.");
  // A mistyped runs/judge has the form of a name on the hub.
  if (const Setting model = keys.given()["model"]; model && options.model.is_relative()) {
    if (std::error_code ignored;
        std::filesystem::is_directory(model.place().folder / *options.model.begin(), ignored))
      model.reject("the folder ", *options.model.begin(), " has no ", options.model.filename());
  }
  keys.optional(
      "layer", options.layer, schema::text(),
      "The layer that gives the features. The default is a classifier's logits, or the first output.");
  if (const Setting range = keys.add(schema::optional(
          "input_range", pixel_range_schema(), "The values of black and white that the model takes."))) {
    options.black = range.items().front().number();
    options.white = range.items().back().number();
  }
  keys.optional("from_logits", options.from_logits, boolean(),
                "Whether its first output is the logits of classes.");
  keys.optional("max_samples", options.max_samples, schema::integer().at_least(2),
                "The most rows that are compared. The default is 10000, and 50000 for the FID.");
  keys.optional("image_size", options.image_size, positive().at_most(1 << 12),
                "The size at which a pretrained network gets the pictures. The default is its own.");
}

void bind_early_stopping(Keys& keys, EarlyStopping& options) {
  keys.defaulted("patience", options.patience, positive(),
                 "The evaluations in a row without improvement after which training ends.");
  keys.defaulted("min_delta", options.min_delta, schema::number().at_least(0),
                 "An improvement is a gain of more than this.");
}

Schema bind_train(Keys keys, RunOptions& options) {
  RunConfig& config = options.config;
  keys.required("batch_size", options.batch_size, positive(), "The global batch, which the ranks share.")
      .affects(Effect::training);
  keys.defaulted("frozen_cache_megabytes", config.frozen_cache_megabytes,
                 schema::integer().at_least(0).at_most(1 << 30),
                 "The most that each process keeps of what frozen layers make of its rows.")
      .affects(schema::Effect::none);
  keys.optional("grain", config.grain, positive(),
                "The rows that are summed together, and that stay on one rank. The default is that of the "
                "checkpoint, or else an eighth of the batch but at most 32.")
      .affects(Effect::training);
  keys.optional("steps", options.train.steps, positive(),
                "The step to reach, counted over all runs. Give this or epochs.");
  keys.optional("epochs", options.train.epochs, positive(), "The number of passes over the data to reach.");
  bind_time(keys, "max_time", options.train.max_time,
            "The time after which this run stops, with a checkpoint: seconds, or such as 90m, 1.5h, 7d.");
  keys.defaulted("log_every", config.log_every, positive(), "Steps between lines of metrics.jsonl.");
  keys.defaulted("checkpoint_every", config.checkpoint_every, positive(),
                 "Steps between checkpoints. The last step has one too.");
  keys.defaulted("keep_checkpoints", config.keep_checkpoints, positive(),
                 "How many of the newest checkpoints to keep.");
  bind_path_or_map(keys, "warm_start_from", config.warm_start_from, bind_warm_start,
                   "A trained model that gives a new one its first values.");
  options.samples = read_keys(keys.add(schema::optional("samples", schema::record(fields_of(bind_samples)),
                                                        "A GAN's grids of samples.")),
                              bind_samples);
  bind_time(keys, "deadline", config.deadline,
            "The time that a rank waits for the others, written as max_time is. The default is 600 seconds.");
  keys.defaulted("compression", config.compression, schema::choice({"none", "bf16"}),
                 "How large gradients are compressed between hosts.")
      .affects(Effect::training);
  keys.defaulted("profile", config.profile, boolean(),
                 "Time every kernel, for profile.txt and profile.json.");
  keys.defaulted(
      "recalibrate", options.train.recalibrate, boolean(),
      "Measure batch norm's moving statistics on the training data before each evaluation and at the end.");
  return keys.record();
}

Schema bind_eval(Keys keys, RunOptions& options) {
  EvalOptions& eval = options.eval;
  keys.add(schema::optional("holdout", schema::number().above(0).below(1),
                            "In place of data.eval: a seeded share of the training rows, never trained on.")
               .affects(Effect::training));
  constexpr std::array kDocs = {"A column, each of whose values has its share in the holdout.",
                                "A column whose rows of one value are all held out, or none.",
                                "A column of dates or numbers, whose latest rows are held out."};
  for (std::size_t kind = 0; kind < kHoldoutKeys.size(); ++kind)
    keys.add(schema::optional(kHoldoutKeys[kind], schema::text(), kDocs[kind]).affects(Effect::training));
  keys.optional("batch_size", options.eval_batch_size, positive(),
                "The global batch of an evaluation. The default is train.batch_size.");
  keys.optional("every_steps", eval.every_steps, positive(), "Steps between evaluations during training.");
  keys.optional("every_epochs", eval.every_epochs, positive(), "Epochs between evaluations during training.");
  if (eval.every_steps && eval.every_epochs)
    keys.given()["every_epochs"].reject("give every_steps or every_epochs, not both");
  bind_path_or_map(keys, "feature_extractor", options.feature_extractor, bind_feature_extractor,
                   "A model in whose features a GAN is judged.");
  keys.defaulted("monitor", eval.monitor, schema::text(),
                 "The metric that says which model is better. A GAN's default is a distance.");
  if (const Setting goal = keys.add(
          schema::optional("goal", schema::choice({"minimize", "maximize"}),
                           "Which way the monitored metric improves. The default follows from its name.")))
    eval.goal = goal.text() == "maximize" ? EvalOptions::Goal::maximize : EvalOptions::Goal::minimize;
  keys.defaulted("keep_best", eval.keep_best, boolean(), "Keep the best checkpoint, and predict from it.");
  if (const Setting stopping =
          keys.add(schema::optional("early_stopping", schema::record(fields_of(bind_early_stopping)),
                                    "End training once the monitored metric no longer improves.")))
    eval.early_stopping = read_keys(stopping, bind_early_stopping);
  return keys.record();
}

Schema bind_compiler(Keys keys, CompilerConfig& config) {
  keys.defaulted("simplify", config.simplify, boolean(), "Merge common subexpressions and fold constants.");
  keys.defaulted("fuse", config.fuse, boolean(), "Run neighbouring element-wise ops as one loop.");
  keys.defaulted("reuse_memory", config.reuse_memory, boolean(),
                 "Let tensors share memory once they are dead.");
  keys.defaulted("winograd", config.winograd, boolean(),
                 "Let large convolutions take fewer multiplications.");
  keys.defaulted("cuda_graphs", config.cuda_graphs, boolean(),
                 "If false, a GPU waits after each launch, and an error names the kernel.");
  keys.defaulted("cudnn_workspace_megabytes", config.cudnn_workspace_megabytes,
                 schema::integer().at_least(0).at_most(1'000'000),
                 "The most memory that cuDNN may take for one convolution.");
  keys.defaulted("cudnn_barred_engines", config.cudnn_barred_engines,
                 schema::list(schema::integer().at_least(0)),
                 "The numbers of cuDNN's engines that must not be used.");
  keys.optional("dump_dir", config.dump_dir, schema::path(), "A folder for the result of each pass.");
  return keys.record();
}

Schema bind_job(const Setting& job, RunOptions& options, const schema::Fields& model_sections) {
  RunConfig& config = options.config;
  Keys keys(job);
  keys.required("model_dir", config.model_dir, schema::path(),
                "Where the model, its checkpoints and its log go.");
  keys.defaulted("seed", config.seed, schema::integer(),
                 "Decides the initial weights, the data order and every random draw.")
      .affects(Effect::training);
  keys.defaulted(
      "device", config.device, schema::text(),
      cat("One of ", join(device_names()), ". A number after a colon picks one of several FPGAs."));
  keys.defaulted("precision", config.precision, schema::choice({"float32", "tf32", "mixed_bfloat16"}),
                 "The number format of activations and products. Weights are always float32.")
      .affects(Effect::training);
  keys.optional("plugins", options.plugins, plugins_schema(),
                "Shared libraries of ops, for `plugin` layers.");
  for (const schema::Field& section : model_sections) keys.add(section);
  keys.add(schema::required("train", bind_train(Keys(job["train"]), options), "The run."));
  keys.add(schema::defaulted("eval", bind_eval(Keys(job["eval"]), options), "{}", "Evaluation."));
  keys.add(schema::defaulted("compiler", bind_compiler(Keys(job["compiler"]), config.compiler), "{}",
                             "Switches for looking into the compiler."));
  return keys.record();
}

}  // namespace

Schema job_schema_with(const schema::Fields& model_sections) {
  RunOptions defaults;
  return bind_job({}, defaults, model_sections);
}

RunOptions run_options_of(const Setting& job) {
  RunOptions options;
  bind_job(job, options, {});
  holdout_rule_of(job);  // for its checks, before any data is read
  return options;
}

std::optional<HoldoutRule> holdout_rule_of(const Setting& job) {
  std::optional<HoldoutRule> rule;
  for (std::size_t kind = 0; kind < kHoldoutKeys.size(); ++kind) {
    const Setting column = job["eval"][kHoldoutKeys[kind]];
    if (!column) continue;
    if (!job["eval"]["holdout"]) column.reject("it would do nothing without eval.holdout");
    if (rule) column.reject("give only one of ", join(kHoldoutKeys));
    rule = {static_cast<HoldoutRule::Kind>(kind), column.text()};
    if (const Setting order = job["estimator"]["day_first"]) rule->day_first = order.boolean();
  }
  return rule;
}

CompilerConfig compiler_config_of(const Setting& section) {
  CompilerConfig config;
  const Schema schema = bind_compiler(Keys(Setting()), config);
  bind_compiler(Keys(schema.check(section)), config);
  return config;
}

Schema plugins_schema() { return schema::either({schema::path(), schema::list(schema::path())}); }
Schema pixel_range_schema() { return schema::list(schema::number()).sized(2, 2); }

RunConfig with_input_keys(RunConfig config, const Setting& estimator) {
  if (const Setting range = estimator["input_range"]) config.input_range = pixel_range_of(range);
  if (const Setting words = estimator["max_words"]) config.max_words = words.integer();
  return config;
}

schema::Field max_words_field() {
  return schema::optional(
      "max_words", schema::positive().at_most(1 << 20),
      "The length to which a text is cut or padded. The default follows the training data.");
}

data::PixelRange pixel_range_of(const Setting& setting) {
  const data::PixelRange range{setting.items().front().number(), setting.items().back().number()};
  if (range.black >= range.white)
    setting.reject("expected black and then a higher value for white, such as [0, 255]");
  return range;
}

}  // namespace lockstep::detail::inline libjobs

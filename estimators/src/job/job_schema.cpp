#include "job/job_schema.h"

#include <array>

#include "job/datasets.h"
#include "job/run_settings.h"
#include "job/yaml.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/devices.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;
using schema::optional;
using schema::record;
using schema::required;

const std::vector<EstimatorType>& estimator_types() {
  static const std::vector<EstimatorType> types = {dnn_classifier_type(),    dnn_regressor_type(),
                                                   dnn_estimator_type(),     gan_type(),
                                                   text_to_image_gan_type(), layers_model_type()};
  return types;
}

Schema compiler_schema() {
  return record({
      defaulted("simplify", schema::boolean(), "true", "Merge common subexpressions and fold constants."),
      defaulted("fuse", schema::boolean(), "true", "Run neighbouring element-wise ops as one loop."),
      defaulted("reuse_memory", schema::boolean(), "true", "Let tensors share memory once they are dead."),
      defaulted("winograd", schema::boolean(), "true", "Let large convolutions take fewer multiplications."),
      optional("dump_dir", schema::path(), "A folder for the result of each pass."),
  });
}

Schema job_schema(const Schema& optimizer) {
  return record({
      required("model_dir", schema::path(), "Where the model, its checkpoints and its log go."),
      defaulted("seed", schema::integer(), "0",
                "Decides the initial weights, the data order and every random draw."),
      defaulted("device", schema::text(), "cpu",
                cat("One of ", join(device_names()), ". A number after a colon picks one of several FPGAs.")),
      defaulted("precision", schema::choice({"float32", "tf32", "mixed_bfloat16"}), "float32",
                "Of activations and products. Weights are always float32."),
      optional("plugins", schema::either({schema::path(), schema::list(schema::path())}),
               "Shared libraries of ops, for `plugin` layers."),
      required("estimator", schema::tagged("type", schema::variants_of(estimator_types())), "The model."),
      required("optimizer", optimizer, "The update rule."),
      required("data",
               record({required("train", dataset_schema(), "The data to train on."),
                       optional("eval", dataset_schema(), "The data to evaluate on.")}),
               "The data."),
      required("train", train_schema(), "The run."),
      defaulted("eval", eval_schema(), "{}", "Evaluation."),
      defaulted("compiler", compiler_schema(), "{}", "Switches for looking into the compiler."),
  });
}

/// The form of `optimizer` depends on the estimator. If that is not known, its own error comes first.
const EstimatorType& likely_type(const Setting& job) {
  const bool named = job.is_map() && job["estimator"].is_map() && job["estimator"]["type"].is_scalar();
  for (const EstimatorType& type : estimator_types()) {
    if (named && type.schema.name == job["estimator"]["type"].text()) return type;
  }
  return estimator_types().front();
}

/// The optimizer may be absent, or a name as TensorFlow's estimators take it, such as "Adagrad".
void complete_optimizer(Setting& job, const char* default_yaml) {
  const Setting given = job["optimizer"];
  if (given && !given.is_scalar()) return;
  const Setting usual = parse_yaml(default_yaml, "the default optimizer", {});
  const std::string name = given ? name_key(given.text()) : usual["type"].text();
  job.set("optimizer", name == usual["type"].text()
                           ? usual
                           : Setting::map({{"type", Setting::scalar(name, given.place())}}, given.place()));
}

/// A GAN's loss is lowest where its samples are easiest to tell from real ones.
void monitor_quality(Setting& job) {
  Setting eval = job["eval"];
  if (!eval.is_map() || eval["monitor"] || !(eval["keep_best"] || eval["early_stopping"])) return;
  eval.set("monitor", Setting::scalar("sliced_wasserstein_distance", eval.place()));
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

void apply_overrides(Setting& job, const std::vector<std::string>& overrides) {
  for (const std::string& assignment : overrides) {
    const std::string key = apply_override(job, assignment);
    for (const auto& [given, displaced] : kRivalKeys) {
      if (!cat(key, '.').starts_with(cat(given.section, '.', given.name, '.')) ||
          !job[given.section][given.name])
        continue;
      if (Setting section = job[displaced.section]; section.is_map()) {
        section.erase(displaced.name);
        job.set(displaced.section, section);
      }
    }
  }
}

}  // namespace

Setting resolve_job(Setting job, const std::vector<std::string>& overrides) {
  apply_overrides(job, overrides);
  const EstimatorType& type = likely_type(job);
  if (job.is_map() && type.default_optimizer) complete_optimizer(job, type.default_optimizer);
  if (type.make_gan) monitor_quality(job);
  job = job_schema(type.optimizer).check(job);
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
  for (const EstimatorType& type : estimator_types()) optimizers.push_back(type.optimizer);
  return job_schema(schema::either(optimizers));
}

const EstimatorType& estimator_type(const Setting& job) {
  return schema::entry_named(estimator_types(), job["estimator"]["type"]);
}

}  // namespace lockstep::detail

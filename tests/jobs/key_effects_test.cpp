// Which keys under `estimator` a resume may change. Each key states that beside its schema.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "schema/job_schema.h"

namespace lockstep::detail {
namespace {

using schema::Effect;
using NamesByEffect = std::map<Effect, std::set<std::string>>;

void collect(const Schema& schema, std::set<const Schema::Rules*>& seen, NamesByEffect& names) {
  const Schema::Rules& rules = schema.rules();
  if (!seen.insert(&rules).second) return;
  schema::Fields fields = rules.fields;
  for (const schema::Variant& variant : rules.variants)
    fields.insert(fields.end(), variant.fields.begin(), variant.fields.end());
  for (const schema::Field& field : fields) {
    const Effect effect = field.effect.value_or(Effect::meaning);
    // Every weight has these two keys.
    const bool initializes = field.name.ends_with("initializer"),
               regularizes = field.name.ends_with("regularizer");
    names[effect].insert(initializes ? "*initializer" : regularizes ? "*regularizer" : field.name);
    if (effect == Effect::meaning) collect(field.schema, seen, names);
  }
  for (const Schema& alternative : rules.alternatives) collect(alternative, seen, names);
  if (rules.element) collect(*rules.element, seen, names);
}

TEST(KeyEffects, OnlyTheseKeysLeaveTheWeightsTheirMeaning) {
  const Schema job = any_job_schema();
  std::set<const Schema::Rules*> seen;
  NamesByEffect names;
  collect(job.field({}, "estimator")->schema, seen, names);
  EXPECT_EQ(names[Effect::training], (std::set<std::string>{"*initializer",
                                                            "*regularizer",
                                                            "augmentation",
                                                            "auxiliary_weight",
                                                            "class_weights",
                                                            "dnn_dropout",
                                                            "params",
                                                            "linear_optimizer",
                                                            "dropout",
                                                            "factor",
                                                            "fill_mode",
                                                            "freeze",
                                                            "from_logits",
                                                            "generator_average",
                                                            "gradient_penalty",
                                                            "height_factor",
                                                            "init_values",
                                                            "interpolation",
                                                            "interpolation_weight",
                                                            "label_smoothing",
                                                            "loss",
                                                            "loss_reduction",
                                                            "loss_weights",
                                                            "mismatch_weight",
                                                            "mode",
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
                                                            "unfreeze",
                                                            "value_range",
                                                            "virtual_batch_size",
                                                            "weight",
                                                            "weight_average",
                                                            "weight_clip",
                                                            "weight_column",
                                                            "width_factor",
                                                            "condition_noise",
                                                            "cycle_weight",
                                                            "identity_weight",
                                                            "images",
                                                            "l1_weight",
                                                            "matching_penalty",
                                                            "perceptual_weight",
                                                            "r2_penalty",
                                                            "target"}));
  EXPECT_EQ(names[Effect::none],
            (std::set<std::string>{"device", "input_layer_partitioner", "metrics", "model", "partitioned",
                                   "positive_class", "recompute", "vocabulary_file"}));
  for (const char* also_in_resizing : {"factor", "interpolation"})
    names[Effect::training].erase(also_in_resizing);
  names[Effect::training].erase("loss");  // that of a regression head also says what its logits mean
  for (const std::string& name : names[Effect::meaning])
    EXPECT_FALSE(names[Effect::training].contains(name) || names[Effect::none].contains(name))
        << name << " has two effects";
}

}  // namespace
}  // namespace lockstep::detail

// The keys of a job that say how to run it: all but `estimator`, `optimizer` and `data`.
#pragma once

#include <array>

#include "lockstep/detail/holdout_rules.h"
#include "lockstep/detail/keys.h"
#include "lockstep/gan_estimator.h"

namespace lockstep::detail::inline libjobs {

struct RunOptions {
  RunConfig config;
  TrainOptions train;
  EvalOptions eval;
  std::vector<std::string> plugins;
  std::int64_t batch_size = 0;
  std::optional<std::int64_t> eval_batch_size;
  SampleGridOptions samples;
  FeatureExtractor feature_extractor;
};

/// The schema of a whole job, given that of the sections which depend on its estimator.
Schema job_schema_with(const schema::Fields& model_sections);
/// Reads a resolved job, and rejects what its schema cannot.
RunOptions run_options_of(const Setting& job);

/// The keys of `eval` that give the column of each HoldoutRule::Kind.
inline constexpr std::array kHoldoutKeys = {"stratify_by", "group_by", "order_by"};
/// None for a random holdout. Rejects several such keys, or one without a holdout.
std::optional<HoldoutRule> holdout_rule_of(const Setting& job);

/// Checks and reads the keys of a job's `compiler` section.
CompilerConfig compiler_config_of(const Setting& section);
Schema plugins_schema();
/// Two numbers: black and white.
Schema pixel_range_schema();
data::PixelRange pixel_range_of(const Setting& setting);

/// `estimator.max_words`, for the types that take text.
schema::Field max_words_field();
/// `config` with the `input_range` and `max_words` that an estimator's section gives.
RunConfig with_input_keys(RunConfig config, const Setting& estimator);

}  // namespace lockstep::detail::inline libjobs

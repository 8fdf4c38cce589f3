#pragma once

#include "lockstep/csv.h"
#include "lockstep/detail/text.h"
#include "support/models.h"

namespace lockstep::test {

using detail::cat;

/// What `work` writes to stderr.
inline std::string log_of(const std::function<void()>& work) {
  testing::internal::CaptureStderr();
  const std::string failure = failure_of(work);
  std::string log = testing::internal::GetCapturedStderr();
  EXPECT_EQ(failure, "");
  return log;
}

/// Makes tables from text, and models that each have a new directory.
class TableBench : public testing::Test {
 protected:
  Dataset table(std::string_view text) {
    return data::csv(dir_.write(cat("t", ++files_, ".csv"), text), {.header = true}).batch(64);
  }

  RunConfig fresh() { return config_in(dir_ / cat("model", ++models_)); }
  RunConfig latest() const { return config_in(dir_ / cat("model", models_)); }

  /// Trains a model that predicts its input layer and changes none of it, and loads it from its directory.
  Predictor input_layer_of(const std::vector<FeatureColumn>& columns, const Dataset& rows,
                           bool quiet = true) {
    const auto model_fn = [columns](const Scope& scope, const Features& features,
                                    const Features& /*labels*/) {
      const Tensor x = input_layer(scope, features, columns);
      return EstimatorSpec{.predictions = {{"x", x}},
                           .loss = mean(stop_gradient(x) * scope.variable("w", {}).value()),
                           .optimizer = optimizers::sgd()};
    };
    RunConfig config = fresh();
    config.quiet = quiet;
    Estimator(model_fn, config, {columns}).train(rows, {.steps = 1});
    return Predictor(config);
  }

  /// The input layer's values for `rows`, or else for the training rows.
  Numbers encoded(const std::vector<FeatureColumn>& columns, std::string_view training,
                  std::string_view rows = {}) {
    return numbers(
        input_layer_of(columns, table(training)).predict(table(rows.empty() ? training : rows))["x"]);
  }

  ScratchDir dir_;

 private:
  int files_ = 0, models_ = 0;
};

}  // namespace lockstep::test

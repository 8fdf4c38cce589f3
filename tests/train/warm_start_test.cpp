#include "support/models.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

/// Two dense layers, in the scopes `body` and "head".
Estimator two_layers(const RunConfig& config, const std::string& body, std::int64_t outputs, double rate) {
  const auto model_fn = [=](const Scope& scope, const Features& features, const Features&) {
    const Tensor hidden =
        layers::batch_norm(scope.in(body), layers::dense(scope.in(body), features.only(), {.units = 3}));
    return EstimatorSpec{
        .loss = mean(square(layers::dense(scope.in("head"), hidden, {.units = outputs}) - 1)),
        .optimizer = optimizers::adam({.learning_rate = rate})};
  };
  return {model_fn, config};
}

class WarmStarting : public testing::Test {
 protected:
  WarmStarting() {
    for (const int steps : {2, 4})
      two_layers(config_in(dir_ / "source"), "body", 2, 0.1).train(rows_, {.steps = steps});
  }

  /// The variables after a step that changes no weight.
  Table start(const WarmStart& from, const std::string& body = "body", std::int64_t outputs = 2) const {
    fs::remove_all(dir_ / "m");
    on_ranks(2, config_in(dir_ / "m"), [&](RunConfig config) {
      config.warm_start_from = from;
      if (rank_of(*config.communicator) > 0 && !from.path.empty()) config.warm_start_from.path = "unseen";
      two_layers(config, body, outputs, 0).train(rows_, {.steps = 1});
    });
    return stored_variables(dir_ / "m", 1);
  }
  Numbers source(const std::string& name, int step = 4) const {
    return stored_variables(dir_ / "source", step).at(name);
  }

  ScratchDir dir_;
  Dataset rows_ = labelled_rows(8).batch(4);
};

TEST_F(WarmStarting, TakesTheModelButNotTheOptimizerUnlessAsked) {
  for (const Names& patterns : {Names{}, Names{".*"}}) {
    const Table started = start({dir_ / "source", patterns});
    for (const char* name : {"body/dense/kernel", "body/batch_normalization/gamma", "head/dense/bias"})
      EXPECT_EQ(started.at(name), source(name)) << name;
    EXPECT_EQ(started.at("optimizer/iterations"), Numbers{1});
  }
  EXPECT_EQ(start({dir_ / "source", {".*", "optimizer/"}}).at("optimizer/iterations"), Numbers{5});
}

TEST_F(WarmStarting, PatternsAndNewNamesSelectFromAnyCheckpoint) {
  const Table cold = start({}, "trunk", 5);
  const Table warm =
      start({dir_ / "source/checkpoints/step-2", {"trunk/.*/kernel"}, {{"trunk", "body"}}}, "trunk", 5);
  EXPECT_EQ(warm.at("trunk/dense/kernel"), source("body/dense/kernel", 2));
  for (const char* name : {"trunk/batch_normalization/gamma", "head/dense/kernel"})
    EXPECT_EQ(warm.at(name), cold.at(name));
}

TEST_F(WarmStarting, AResumeIgnoresIt) {
  RunConfig config = config_in(dir_ / "source");
  config.warm_start_from.path = dir_ / "long gone";
  EXPECT_EQ(two_layers(config, "body", 2, 0.1).train(rows_, {.steps = 5}), 5);
}

TEST_F(WarmStarting, WhatDoesNotFitIsRefusedByName) {
  const fs::path from = dir_ / "source";
  EXPECT_TRUE(
      rejects([&] { start({from}, "trunk", 5); },
              {"warm_start_from", "'trunk/dense/kernel' is not stored", "'head/dense/bias'", "[2]", "[5]"}));
  EXPECT_TRUE(rejects([&] { start({from, {"dense"}}); }, {"'dense' matches none", "body/dense/kernel"}));
  EXPECT_TRUE(rejects([&] { start({from, {"*"}}); }, {"'*' is not a regular expression"}));
  EXPECT_TRUE(rejects([&] { start({from, {}, {{"bod", "body"}}}); }, {"'bod' is renamed"}));
  EXPECT_TRUE(rejects([&] { start({dir_ / "nowhere"}); }, {"nowhere", "neither a checkpoint"}));
  EXPECT_FALSE(fs::exists(dir_ / "m"));
}

}  // namespace
}  // namespace lockstep::test

#include <zlib.h>

#include "support/command.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

class Resume : public testing::Test {
 protected:
  std::int64_t train(const TrainOptions& options) const {
    return classifier(config_, optimizers::adam()).train(rows_, options);
  }
  Names checkpoints() const { return names_in(dir_ / "m/checkpoints"); }

  /// Has checkpoints at steps 2 and 4.
  void train_four_steps() {
    config_.checkpoint_every = 2;
    train({.steps = 4});
  }

  ScratchDir dir_;
  RunConfig config_ = config_in(dir_ / "m");
  Dataset rows_ = labelled_rows(19).shuffle().batch(4);
};

TEST_F(Resume, SevenAndThirteenStepsAreTwentyBitForBit) {
  classifier(config_in(dir_ / "whole"), optimizers::adam()).train(rows_, {.steps = 20});
  EXPECT_EQ(train({.steps = 7}), 7);
  EXPECT_EQ(train({.steps = 20}), 20);
  EXPECT_TRUE(same_run(dir_ / "m", dir_ / "whole", 20));
}

TEST_F(Resume, OnOtherRanksOfWhichOnlyTheFirstSeesTheFiles) {
  classifier(config_in(dir_ / "whole")).train(rows_, {.steps = 8});
  on_ranks(2, config_, [&](const RunConfig& config) { classifier(config).train(rows_, {.steps = 3}); });
  on_ranks(3, config_, [&](RunConfig config) {
    if (rank_of(*config.communicator) > 0) config.model_dir = dir_ / "elsewhere";
    classifier(config).train(rows_, {.steps = 8});
  });
  EXPECT_TRUE(same_run(dir_ / "m", dir_ / "whole", 8));
  EXPECT_FALSE(fs::exists(dir_ / "elsewhere"));
}

TEST_F(Resume, AnotherBatchSizeGoesOnFromTheSameRow) {
  const auto total = [](const Scope& scope, const Features& features, const Features&) {
    return EstimatorSpec{.loss = sum(features.only()) + scope.variable("w", {}).value(),
                         .optimizer = optimizers::sgd({.learning_rate = 0})};
  };
  const Dataset rows = data::from_arrays({{"x", Array({7}, std::vector<float>{1, 2, 4, 8, 16, 32, 64})}});
  Estimator(total, config_).train(rows.batch(2), {.steps = 1});
  EXPECT_EQ(Estimator(total, config_).train(rows.batch(3), {.epochs = 1}), 3);
  EXPECT_EQ(training_log(dir_ / "m").at("loss"), (Numbers{3, 28, 96}));
}

TEST_F(Resume, EpochsCountFromTheStartAndIncludeTheShortBatch) {
  EXPECT_EQ(train({.epochs = 1}), 5);
  EXPECT_EQ(train({.steps = 7}), 7);
  EXPECT_EQ(train({.epochs = 3}), 15);
  EXPECT_EQ(train({.epochs = 2}), 15);
  EXPECT_TRUE(rejects([&] { train({.steps = 1, .epochs = 1}); }, {"steps or epochs"}));
}

TEST_F(Resume, OnlyTheNewestCheckpointsAreKept) {
  config_.checkpoint_every = 2;
  train({.steps = 11});
  EXPECT_EQ(checkpoints(), (Names{"step-10", "step-11", "step-8"}));
  config_.keep_checkpoints = 1;
  train({.steps = 12});
  EXPECT_EQ(checkpoints(), Names{"step-12"});
}

TEST_F(Resume, ADamagedCheckpointIsPassedOverLoudlyAndReplaced) {
  train_four_steps();
  for (const std::string file : {"manifest.pb", "variables.safetensors"}) {
    const std::string name = "m/checkpoints/step-4/" + file;
    const std::string whole = read_text(dir_ / name);
    std::string flipped = whole;
    flipped[whole.size() - 9] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), std::string()}) {
      dir_.write(name, damaged);
      testing::internal::CaptureStderr();
      train({.steps = 4});
      const std::string log = testing::internal::GetCapturedStderr();
      EXPECT_TRUE(mentions(log, {name, "damaged", "step-2"}));
      EXPECT_EQ(occurrences(log, "warning:"), 1);
      EXPECT_TRUE(read_text(dir_ / name) == whole);
      EXPECT_EQ(training_log(dir_ / "m").at("step"), (Numbers{1, 2, 3, 4}));
    }
  }
}

TEST_F(Resume, WithNoWholeCheckpointItRefusesToStartAfresh) {
  train_four_steps();
  dir_.write("m/checkpoints/step-4/manifest.pb", "");
  fs::remove(dir_ / "m/checkpoints/step-2/variables.safetensors");
  const auto before = snapshot(dir_ / "m");
  EXPECT_TRUE(rejects([&] { train({.steps = 6}); }, {"no whole checkpoint", "step-4", "step-2"}));
  EXPECT_EQ(snapshot(dir_ / "m"), before);
}

TEST_F(Resume, ALaterFormatIsRefusedRatherThanPassedOver) {
  train_four_steps();
  // An envelope in Protobuf's wire format: the format's name, version 9, no payload, and their checksum.
  const std::string format = "lockstep.checkpoint";
  const std::string summed = format + '9';
  const uLong sum = crc32(0, reinterpret_cast<const Bytef*>(summed.data()), summed.size());
  std::string envelope = "\x0A\x13" + format + "\x10\x09" + char{0x25};
  envelope.append(reinterpret_cast<const char*>(&sum), 4);
  dir_.write("m/checkpoints/step-4/manifest.pb", envelope);
  EXPECT_TRUE(rejects([&] { train({.steps = 6}); }, {"step-4", "later Lockstep", "version 9"}));
}

TEST_F(Resume, EveryVariableThatDoesNotFitIsListed) {
  const auto train_with = [&](const char* name, std::int64_t size) {
    const auto model_fn = [=](const Scope& scope, const Features&, const Features&) {
      return EstimatorSpec{
          .loss = scope.variable(name, {}).value() + sum(scope.variable("sized", {size}).value()),
          .optimizer = optimizers::sgd()};
    };
    Estimator(model_fn, config_).train(rows_, {.steps = size});
  };
  train_with("old", 2);
  const auto before = snapshot(dir_ / "m");
  EXPECT_TRUE(rejects([&] { train_with("new", 3); },
                      {"'new' is not stored", "'old' is not in the model", "'sized'", "[2]", "[3]"}));
  EXPECT_EQ(snapshot(dir_ / "m"), before);
}

TEST_F(Resume, WhatIsNotFiniteStopsAllRanksAndIsNeverSaved) {
  config_.checkpoint_every = 1;
  const auto expect_stop = [&](const std::function<Tensor(const Tensor&)>& loss_of, std::string_view cause) {
    fs::remove_all(dir_ / "m");
    const auto model_fn = [&](const Scope& scope, const Features&, const Features&) {
      const Tensor w = scope.variable("w", {}).value();
      const Tensor countdown = 2 - cast(scope.step(), DType::float32);
      return EstimatorSpec{.loss = loss_of(w + countdown),
                           .optimizer = optimizers::sgd({.learning_rate = 0})};
    };
    on_ranks(2, config_, [&](const RunConfig& config) {
      EXPECT_TRUE(mentions(failure_of([&] { Estimator(model_fn, config).train(rows_, {.steps = 5}); }),
                           {cause, "step 3"}));
    });
    EXPECT_EQ(checkpoints(), (Names{"step-1", "step-2"}));
  };
  expect_stop([](const Tensor& x) { return log(x); }, "the loss is");
  expect_stop([](const Tensor& x) { return sqrt(x); }, "'w' is not finite");  // only the gradient is infinite
}

TEST_F(Resume, ADirectoryTakesOneJobAtATime) {
  std::string refusal;
  const auto intrude =
      after_step([&](const TrainContext&) { refusal = failure_of([&] { train({.steps = 5}); }); });
  train({.steps = 1, .hooks = {intrude}});
  EXPECT_TRUE(mentions(refusal, {"another job is training in", (dir_ / "m").string()}));
  EXPECT_EQ(train({.steps = 2}), 2);
}

}  // namespace
}  // namespace lockstep::test

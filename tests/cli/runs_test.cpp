// Whole runs alone and under mpirun: that they agree, and how they fail.

#include "support/workspace.h"

namespace lockstep::test {
namespace {

using UnderMpirun = Workspace;

// An epoch's last batch leaves some of 5 ranks without a row, in both jobs.

TEST_F(UnderMpirun, TheClassifierTrainsAsItDoesAlone) {
  const Table metrics = json_numbers(run({"train", "dnn.yaml"}).out);
  for (const int ranks : {2, 3, 5}) {
    const CommandResult result = run({"train", "dnn.yaml", cat("model_dir=on", ranks)}, ranks);
    EXPECT_EQ(occurrences(result.err, cat(ranks, " ranks")), 1);
    EXPECT_TRUE(near(json_numbers(result.out), metrics, 0));
    EXPECT_TRUE(same_run(dir_ / cat("on", ranks), dir_ / "model", 4)) << ranks << " ranks";
  }
}

TEST_F(UnderMpirun, TheGanTrainsAsItDoesAlone) {
  run({"train", "gan.yaml"});
  for (const int ranks : {2, 3, 5}) {
    run({"train", "gan.yaml", cat("model_dir=on", ranks)}, ranks);
    EXPECT_TRUE(same_run(dir_ / cat("on", ranks), dir_ / "model", 3)) << ranks << " ranks";
  }
}

TEST_F(UnderMpirun, AProfileHasATrackPerRankAndLeavesTheRunAsItWas) {
  run({"train", "dnn.yaml"}, 2);
  const CommandResult result = run({"train", "dnn.yaml", "model_dir=profiled", "train.profile=true"}, 2);
  EXPECT_TRUE(near(stored_variables(dir_ / "profiled", 4), stored_variables(dir_ / "model", 4), 0));
  EXPECT_EQ(occurrences(result.err, "GFLOP/s"), 1);
  EXPECT_TRUE(mentions(read_text(dir_ / "profiled/profile.txt"),
                       {"GB/s", "matmul", "dnn/logits (gradient)", "all_reduce"}));
  const std::string trace = read_text(dir_ / "profiled/profile.json");
  EXPECT_TRUE(mentions(trace, {"traceEvents", "rank 0", "rank 1"}));
  EXPECT_EQ(occurrences(trace, "step 4"), 2);
}

#ifdef CUSTOM_GAN
TEST_F(UnderMpirun, TheModelFnExampleRunsAsItDoesAlone) {
  for (const char* split : {"train", "t10k"}) {
    dir_.write(cat(split, "-images-idx3-ubyte.gz"), idx_bytes(random_bytes({20, 8, 8})));
    dir_.write(cat(split, "-labels-idx1-ubyte.gz"), idx_bytes(cycle(20, 10).cast(DType::uint8)));
  }
  const CommandResult alone = run_command({CUSTOM_MODEL_FN, ".", "alone", "10"}, 0, dir_.path());
  const CommandResult shared = run_command({CUSTOM_MODEL_FN, ".", "shared", "10"}, 3, dir_.path());
  ASSERT_EQ(alone.exit_code, 0) << alone.err;
  ASSERT_EQ(shared.exit_code, 0) << shared.err;
  EXPECT_TRUE(near(json_numbers(shared.out), json_numbers(alone.out), 0));
  EXPECT_TRUE(same_run(dir_ / "shared", dir_ / "alone", 10));
}

TEST_F(UnderMpirun, TheGanExampleRunsAsItDoesAlone) {
  const auto train = [&](int ranks, const char* steps) {
    const CommandResult result =
        run_command({CUSTOM_GAN, "pictures", cat("on", ranks), steps}, ranks, dir_.path());
    ASSERT_EQ(result.exit_code, 0) << result.err;
  };
  for (const int ranks : {0, 2}) train(ranks, "10");
  EXPECT_TRUE(same_run(dir_ / "on2", dir_ / "on0", 10));
  run({"generate", "on2", "--caption", "a red dress", "--output", "g.npy"});
  EXPECT_EQ(read_npy("g.npy").dims(), (Dims{1, 32, 32, 3}));
}

TEST_F(UnderMpirun, TheGptVaeAndStyleGanExamplesGiveTheSameBitsAndSamples) {
  std::string text;
  for (int line = 0; line < 300; ++line) text += cat(line, " squared is ", line * line, '\n');
  dir_.write("text", text);
  dir_.write("train-images-idx3-ubyte.gz", idx_bytes(random_bytes({200, 28, 28})));
  for (const auto& [example, data, steps] :
       {std::tuple("char_gpt", "text", 4), {"vae", ".", 5}, {"stylegan2", "pictures", 17}}) {
    SCOPED_TRACE(example);
    const auto folder = [&](int ranks) { return dir_ / cat(example, ranks); };
    const auto samples = [&](int ranks) {
      const CommandResult result =
          run_command({cat(EXAMPLES "/", example), data, folder(ranks), cat(steps)}, ranks, dir_.path());
      EXPECT_EQ(result.exit_code, 0) << result.err;
      return result.out.empty() ? read_text(folder(ranks) / "samples.png") : result.out;
    };
    EXPECT_TRUE(samples(0) == samples(3));
    EXPECT_TRUE(near(stored_variables(folder(3), steps), stored_variables(folder(0), steps), 0));
  }
}
#endif

class Faults : public Workspace {
 protected:
  /// Tries to train further with the overrides, and to start a new model, alone and on 2 ranks.
  void expect_refusal(const std::string& job, const Names& overrides,
                      std::initializer_list<std::string_view> fragments) const {
    ASSERT_TRUE(fs::exists(dir_ / "model"));
    const auto before = without_status(snapshot(dir_.path()));
    for (const char* model_dir : {"model_dir=model", "model_dir=fresh"}) {
      Names args = {"train", job, "train.steps=20", model_dir};
      args.insert(args.end(), overrides.begin(), overrides.end());
      for (const int ranks : {0, 2})
        EXPECT_TRUE(refuses(args, fragments, ranks)) << model_dir << ", " << ranks;
    }
    EXPECT_EQ(without_status(snapshot(dir_.path())), before);
  }

  void truncate(const char* name) const { fs::resize_file(dir_ / name, fs::file_size(dir_ / name) - 20); }
};

TEST_F(Faults, AMisspeltKey) {
  run({"train", "dnn.yaml"});
  dir_.write("bad.yaml", read_text(dir_ / "dnn.yaml") + "sead: 1\n");
  expect_refusal("bad.yaml", {}, {"bad.yaml:8", "sead", "seed"});
}

TEST_F(Faults, AMissingFile) {
  run({"train", "dnn.yaml"});
  fs::remove(dir_ / "y.idx");
  expect_refusal("dnn.yaml", {}, {"dnn.yaml:5", "y.idx"});
}

TEST_F(Faults, ATruncatedIdxFile) {
  run({"train", "dnn.yaml"});
  truncate("x.idx");
  expect_refusal("dnn.yaml", {}, {"dnn.yaml:5", "x.idx"});
}

TEST_F(Faults, ATruncatedNpyFile) {
  run({"train", "dnn.yaml"});
  truncate("x.npy");
  expect_refusal("dnn.yaml", {}, {"dnn.yaml:6", "x.npy"});
}

TEST_F(Faults, ATruncatedPicture) {
  run({"train", "gan.yaml"});
  truncate("pictures/9.png");
  expect_refusal("gan.yaml", {}, {"9.png"});
}

TEST_F(Faults, ATrainingLabelOutOfRange) {
  run({"train", "dnn.yaml"});
  Array labels = cycle(17, 3).cast(DType::uint8);
  labels.set(15, 3);
  dir_.write("y.idx", idx_bytes(labels));
  expect_refusal("dnn.yaml", {}, {"y.idx", "row 15", "label 3"});
}

TEST_F(Faults, AnEvaluationLabelOutOfRange) {
  run({"train", "dnn.yaml"});
  Array labels = cycle(11, 3);
  labels.set(10, -1);
  detail::write_npy(dir_ / "y.npy", labels);
  expect_refusal("dnn.yaml", {}, {"y.npy", "row 10", "-1"});
}

TEST_F(Faults, EvaluationRowsOfAnotherShape) {
  run({"train", "dnn.yaml"});
  detail::write_npy(dir_ / "x.npy", noise({11, 4, 5}));
  expect_refusal("dnn.yaml", {}, {"x.npy", "[4, 5]", "[4, 4]"});
}

TEST_F(Faults, ALayerThatDoesNotFitItsInput) {
  const auto before = snapshot(dir_.path());
  for (const int ranks : {0, 2}) {
    EXPECT_TRUE(refuses({"train", "dnn.yaml",
                         "estimator={type: model, loss: mse, layers: [{type: reshape, target_shape: [5]}]}"},
                        {"estimator.layers[0]", "[B, 4, 4]"}, ranks));
  }
  EXPECT_EQ(snapshot(dir_.path()), before);
}

TEST_F(Faults, AModelThatDoesNotFitItsCheckpoint) {
  run({"train", "dnn.yaml"});
  const auto before = without_status(snapshot(dir_.path()));
  for (const int ranks : {0, 2}) {
    EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.steps=9", "estimator.hidden_units=[7]"},
                        {"estimator.hidden_units[0] is '7', but was '6'"}, ranks));
    EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.steps=9", "optimizer.type=adam"},
                        {"does not fit", "optimizer/dnn/hiddenlayer_0/kernel", "is not stored"}, ranks));
  }
  EXPECT_EQ(without_status(snapshot(dir_.path())), before);
}

}  // namespace
}  // namespace lockstep::test

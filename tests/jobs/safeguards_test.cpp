// Mistakes that would otherwise lose work, or give a wrong result in silence.

#include "support/workspace.h"

namespace lockstep::test {
namespace {

class Safeguards : public Workspace {
 protected:
  std::string stored_job() const { return read_text(dir_ / "model/job.yaml"); }

  /// Overrides dnn.yaml with a model whose last layer is `output`.
  static std::string layers_model(std::string_view output, std::string_view loss) {
    return cat("estimator={type: model, layers: [{type: flatten}, {type: dense, ", output, "}], loss: ", loss,
               '}');
  }
};

TEST_F(Safeguards, TheUsersOwnJobFileIsNeverReplaced) {
  fs::copy(dir_ / "dnn.yaml", dir_ / "job.yaml");
  const auto before = snapshot(dir_.path());
  EXPECT_TRUE(refuses({"train", "."}, {"no job was trained"}));
  EXPECT_TRUE(refuses({"train", "job.yaml", "model_dir=."}, {"would replace", "job.yaml"}));
  EXPECT_EQ(snapshot(dir_.path()), before);
}

TEST_F(Safeguards, AResumeThatFailsLeavesTheModelAndItsJobAsTheyWere) {
  run({"train", "dnn.yaml"});
  const std::string job = stored_job();
  const std::string metrics = run({"evaluate", "model"}).out;
  run({"predict", "model", "--input", "x.npy", "--output", "before.csv"});

  const std::string rows = read_text(dir_ / "model/rows.pb");
  dir_.write("y.idx", idx_bytes(cycle(17, 2).cast(DType::uint8)));
  EXPECT_EQ(attempt({"train", "model", "optimizer.learning_rate=1e38", "train.steps=50"}).exit_code, 1);
  EXPECT_EQ(read_text(dir_ / "model/rows.pb"), rows);
  EXPECT_EQ(stored_job(), job);
  EXPECT_EQ(run({"evaluate", "model"}).out, metrics);
  run({"predict", "model", "--input", "x.npy", "--output", "after.csv"});
  EXPECT_EQ(read_text(dir_ / "after.csv"), read_text(dir_ / "before.csv"));

  run({"train", "model", "train.steps=6"});
  EXPECT_TRUE(mentions(stored_job(), {"steps: 6"}));
}

TEST_F(Safeguards, ACopysJobFileTrainsTheCopy) {
  run({"train", "dnn.yaml"});
  fs::copy(dir_ / "model", dir_ / "copy", fs::copy_options::recursive);
  run({"train", "copy/job.yaml", "train.steps=5"});
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), Names{"step-4"});
  EXPECT_EQ(names_in(dir_ / "copy/checkpoints"), (Names{"step-4", "step-5"}));
}

TEST_F(Safeguards, ACrossEntropyNeedsItsKindOfOutputAndLabels) {
  EXPECT_TRUE(refuses({"train", "dnn.yaml", layers_model("units: 3", "sparse_categorical_crossentropy")},
                      {"estimator.loss", "'dense' is linear", "from_logits"}));
  EXPECT_TRUE(
      refuses({"train", "dnn.yaml", layers_model("units: 1, activation: sigmoid", "binary_crossentropy")},
              {"y.idx", "row 2", "found 2", "in [0, 1]"}));
}

TEST_F(Safeguards, AGanRefusesPixelsOnAnotherScale) {
  detail::write_npy(dir_ / "bright.npy", random_bytes({11, 32, 32, 3}).cast(DType::float32));
  detail::write_npy(dir_ / "embeddings.npy", noise({11, 5}));
  EXPECT_TRUE(refuses({"train", "gan.yaml",
                       "data.train={format: npy, features: {image: bright.npy, caption: embeddings.npy}}"},
                      {"bright.npy", "row 0", "a pixel in [0, 1]"}));
}

TEST_F(Safeguards, AResumeRefusesWordsThatItCouldOnlyLeaveOut) {
  run({"train", "gan.yaml"});
  dir_.write("pictures/metadata.jsonl", R"({"file_name": "0.png", "text": "a green bag"})");
  EXPECT_TRUE(refuses({"train", "gan.yaml", "train.steps=4"},
                      {"metadata.jsonl", "1 of 3 words", "'green'", "warm_start_from"}));
}

TEST_F(Safeguards, GenerateOverwritesNoPictures) {
  run({"train", "gan.yaml"});
  EXPECT_TRUE(refuses({"generate", "model", "--caption", "red", "--output", "."}, {"new or empty folder"}));
  EXPECT_TRUE(refuses({"generate", "model", "--caption", "red", "--output", ""}, {"--output"}));
  run({"generate", "model", "--caption", "red", "--count", "010", "--output", "ten"});
  EXPECT_EQ(names_in(dir_ / "ten").size(), 10);
}

TEST_F(Safeguards, BadEvaluationDataShowsBeforeTraining) {
  Array rows = noise({11, 4, 4});
  rows.set(10 * 16, std::numeric_limits<double>::quiet_NaN());
  detail::write_npy(dir_ / "x.npy", rows);
  for (const int ranks : {0, 2}) EXPECT_TRUE(refuses({"train", "dnn.yaml"}, {"x.npy", "row 10"}, ranks));
  EXPECT_FALSE(fs::exists(dir_ / "model"));
}

TEST_F(Safeguards, ACheckpointUnderAnotherStepsNameIsDamage) {
  run({"train", "dnn.yaml"});
  fs::copy(dir_ / "model/checkpoints/step-4", dir_ / "model/checkpoints/step-90");
  const CommandResult resumed = run({"train", "dnn.yaml", "train.steps=6"});
  EXPECT_TRUE(mentions(resumed.err, {"step-90", "that of step 4"}));
  EXPECT_TRUE(mentions(resumed.out, {R"("global_step": 6)"}));
}

}  // namespace
}  // namespace lockstep::test

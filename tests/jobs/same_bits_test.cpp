// A job's grain, and the hash of its checkpoints.

#include <hwy/targets.h>

#include "support/workspace.h"

namespace lockstep::test {
namespace {

class JobBits : public Workspace {
 protected:
  /// Trains dnn.yaml in a folder, and returns the hash.
  std::string train(const std::string& folder, Names overrides = {}, int ranks = 0) {
    overrides.insert(overrides.begin(),
                     {"train", "dnn.yaml", "model_dir=" + folder, "optimizer=adam", "train.batch_size=16"});
    log_ = run(overrides, ranks).err;
    return hash_in_status(dir_ / folder);
  }

  std::string log_;
};

TEST_F(JobBits, TheHashIsTheFilesAndStandsInTheLogTheStatusAndTheReport) {
  const std::string hash = train("model", {"train.checkpoint_every=3"});
  const auto digest = [&](int step) {
    return run_command({"sha256sum", cat("model/checkpoints/step-", step, "/variables.safetensors")}, 0,
                       dir_.path())
        .out.substr(0, 64);
  };
  EXPECT_EQ(hash, digest(4));
  EXPECT_TRUE(
      mentions(log_, {"checkpoint of step 3: hash " + digest(3), "checkpoint of step 4: hash " + hash}));
  EXPECT_TRUE(mentions(read_text(dir_ / "model/report.html"), {hash}));
  EXPECT_EQ(train("model"), hash);
  EXPECT_TRUE(mentions(log_, {"nothing to train", hash}));
  EXPECT_NE(train("model", {"train.recalibrate=true"}), hash);
  EXPECT_TRUE(mentions(log_, {"recalibrated", digest(4)}));
  EXPECT_EQ(hash_in_status(dir_ / "model"), digest(4));
}

TEST_F(JobBits, AResumeKeepsTheGrainUnlessTheJobSetsAnother) {
  const std::string whole = train("whole", {"train.grain=5"});
  EXPECT_NE(train("default"), whole);
  for (const char* folder : {"kept", "changed"}) train(folder, {"train.grain=5", "train.steps=2"});
  EXPECT_EQ(train("kept", {}, 3), whole);
  EXPECT_EQ(occurrences(log_, "train.grain is"), 0) << log_;
  EXPECT_EQ(train("kept"), whole);
  run({"train", "kept", "--fresh"});
  EXPECT_EQ(hash_in_status(dir_ / "kept"), whole);
  EXPECT_NE(train("changed", {"train.grain=2"}), whole);
  EXPECT_TRUE(mentions(log_, {"train.grain"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.grain=0"}, {"train.grain"}));
}

TEST_F(JobBits, MoreRanksThanGrainsGiveTheSameHashAndAreToldOfTheKey) {
  const std::string alone = train("alone", {"train.grain=8"});
  EXPECT_EQ(train("four", {"train.grain=8"}, 4), alone);
  EXPECT_TRUE(mentions(log_, {"only 2 of 4 ranks", "train.grain=4 "}));
  train("advised", {"train.grain=4"}, 4);
  EXPECT_EQ(occurrences(log_, "warning"), 0) << log_;
}

// Every x86 processor with AVX2 or AVX-512 must arrive here, whatever its C library. A change to the order of
// a sum, to a random stream or to the stored variables moves the hash, and belongs in the changelog.
TEST_F(JobBits, TheClassifierHasOneHashOnEveryProcessor) {
  if ((hwy::SupportedTargets() & HWY_AVX2) == 0) GTEST_SKIP() << "this processor has no AVX2";
  EXPECT_EQ(train("model", {"estimator.hidden_units=[150, 40]", "train.steps=100"}),
            "ab7b1ad7cb253da18d5bb493af70c97371d085f1288a95384f851e96070821d2");
}

}  // namespace
}  // namespace lockstep::test

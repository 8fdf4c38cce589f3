// A job that is run again on its model directory, with other settings or data.

#include "support/workspace.h"

namespace lockstep::test {
namespace {

class ChangedJob : public Workspace {
 protected:
  /// The labels are coin flips, which the model learns by heart. So it is right on half of the rows that it
  /// has not seen, and on all the others.
  ChangedJob() {
    const Numbers values = numbers(noise({300, 13}));
    for (std::size_t at = 0; at < values.size(); at += 13) {
      std::string& row = rows_.emplace_back();
      for (std::size_t column = 1; column < 13; ++column)
        row += cat(static_cast<float>(values[at + column]), ',');
      row += values[at] < 0.5 ? "p\n" : "q\n";
    }
    write_table("t.csv", 0, 200);
    dir_.write("table.yaml", R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [64], label: y}
optimizer: {type: adam, learning_rate: 0.02}
data: {train: {format: csv, path: t.csv}}
eval: {holdout: 0.4}
train: {batch_size: 60, steps: 120}
)");
  }

  void write_table(std::string_view name, int first, int end) const {
    std::string text = "a,b,c,d,e,f,g,h,i,j,k,l,y\n";
    for (int row = first; row < end; ++row) text += rows_[row];
    dir_.write(name, text);
  }

  double metric(const Names& args, const std::string& name, int ranks = 0) const {
    return json_numbers(run(args, ranks).out).at(name).front();
  }

  std::vector<std::string> rows_;
};

TEST_F(ChangedJob, WhatGivesTheWeightsAnotherMeaningIsRefusedByKey) {
  run({"train", "dnn.yaml"});
  const auto checkpoints = snapshot(dir_ / "model/checkpoints");
  for (const char* command : {"train", "evaluate"}) {
    EXPECT_TRUE(refuses({command, "dnn.yaml", "estimator.activation_fn=tanh", "train.steps=9"},
                        {"estimator.activation_fn is 'tanh', but was 'relu'", "--fresh"}));
  }
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.warm_start_from=base", "train.steps=9"},
                      {"train.warm_start_from", "but was not set"}, 2));

  // The record is in the checkpoint, so an edit of the stored job is a change like any other.
  std::string job = read_text(dir_ / "model/job.yaml");
  dir_.write("model/job.yaml", job.replace(job.find("relu"), 4, "selu"));
  EXPECT_TRUE(refuses({"evaluate", "model"}, {"estimator.activation_fn is 'selu'"}));
  EXPECT_EQ(snapshot(dir_ / "model/checkpoints"), checkpoints);
}

TEST_F(ChangedJob, AFinishedRunIsNotTheResultOfOtherSettings) {
  const std::string metrics = run({"train", "dnn.yaml", "optimizer.learning_rate=0.01"}).out;
  for (const std::string change : {"optimizer.learning_rate=0.5", "train.batch_size=3", "seed=4",
                                   "train.steps=2", "estimator.dropout=0.5", "eval.keep_best=true"}) {
    EXPECT_TRUE(refuses({"train", "model", change}, {change.substr(0, change.find('=')), "--fresh"}));
  }
  EXPECT_EQ(run({"train", "model", "optimizer.learning_rate=1e-2", "train.log_every=2"}).out, metrics);
  EXPECT_EQ(run({"evaluate", "model", "optimizer.learning_rate=0.5"}).out, metrics);

  dir_.write("y.idx", idx_bytes(cycle(17, 2).cast(DType::uint8)));
  EXPECT_TRUE(refuses({"train", "model"}, {"data.train has other rows or values", "train.steps"}));
  EXPECT_TRUE(mentions(run({"train", "model", "train.steps=5", "train.batch_size=3"}).err,
                       {"from step 4 on, train.batch_size is '3', but was '7'"}));
  EXPECT_EQ(metric({"train", "model"}, "global_step"), 5);
}

TEST_F(ChangedJob, AFinishedRunIsNotTheResultOfAnotherPixelRange) {
  run({"train", "dnn.yaml", "data.eval=null", "data.train={format: npy, features: x.npy, labels: y.npy}",
       "data.train.pixel_range=[0,1]"});
  EXPECT_TRUE(
      refuses({"train", "model", "data.train.pixel_range=[0,2]"}, {"data.train.pixel_range", "--fresh"}));
}

TEST_F(ChangedJob, AFinishedRunIsRecalibratedAsItsLastStepWouldHaveBeen) {
  const std::string plain = run({"train", "dnn.yaml"}).out;
  const std::string expected = run({"train", "dnn.yaml", "model_dir=at_once", "train.recalibrate=true"}).out;
  ASSERT_NE(expected, plain);
  EXPECT_EQ(run({"train", "dnn.yaml", "train.recalibrate=true"}).out, expected);
  const auto before = snapshot(dir_ / "model/checkpoints");
  EXPECT_EQ(run({"train", "model"}).out, expected);
  EXPECT_EQ(snapshot(dir_ / "model/checkpoints"), before);
  EXPECT_TRUE(refuses({"train", "dnn.yaml"}, {"train.recalibrate"}));
}

TEST_F(ChangedJob, TheHoldoutSurvivesAnotherSeedEditsAndAWarmStart) {
  const double honest = metric({"train", "table.yaml"}, "accuracy");
  ASSERT_LT(honest, 0.65);
  ASSERT_GT(metric({"evaluate", "model", "data.eval={format: csv, path: t.csv}"}, "accuracy"), 0.75);
  EXPECT_EQ(metric({"evaluate", "model", "seed=1"}, "accuracy"), honest);
  std::reverse(rows_.begin(), rows_.begin() + 200);
  write_table("t.csv", 0, 200);
  EXPECT_EQ(metric({"evaluate", "model"}, "accuracy", 2), honest);

  const Names barely = {"optimizer.learning_rate=1e-12", "seed=2"};
  EXPECT_EQ(
      metric({"train", "table.yaml", "model_dir=tuned", "train.warm_start_from=model/checkpoints/step-120",
              "train.steps=1", barely[0], barely[1]},
             "accuracy"),
      honest);
  write_table("t.csv", 1, 203);
  EXPECT_NEAR(metric({"train", "table.yaml", "train.steps=121", barely[0], barely[1]}, "accuracy"), honest,
              0.02);
}

TEST_F(ChangedJob, AHoldoutOfTrainedRowsIsRefused) {
  run({"train", "table.yaml", "train.steps=2"});
  EXPECT_TRUE(
      refuses({"evaluate", "model", "eval.holdout=0.6"}, {"eval.holdout", "trained on", "data.eval"}));
  run({"train", "table.yaml", "train.steps=3", "eval.holdout=null"});
  EXPECT_TRUE(refuses({"train", "table.yaml"}, {"eval.holdout", "had no holdout"}));
  EXPECT_TRUE(refuses({"train", "table.yaml", "model_dir=tuned", "train.warm_start_from=model"},
                      {"eval.holdout", "warm start", "had no holdout"}));
  fs::remove(dir_ / "model/rows.pb");
  EXPECT_TRUE(refuses({"train", "table.yaml"}, {"eval.holdout", "nothing records"}));
}

TEST_F(ChangedJob, AWarmStartThatRecordsNoRowsHasNoHoldout) {
  run({"train", "table.yaml", "train.steps=2"});
  run({"export", "model", "--output", "m.lockstep"});
  fs::copy(dir_ / "model/checkpoints/step-2", dir_ / "copy");
  write_table("t.csv", 1, 200);
  for (const std::string source : {"m.lockstep", "copy"}) {
    Names tune = {"train", "table.yaml", "model_dir=from_" + source.substr(0, 1), "train.steps=1",
                  "train.warm_start_from=" + source};
    EXPECT_TRUE(refuses(tune, {"eval.holdout", "record", "data.eval"}));
    tune.emplace_back("data.eval={format: csv, path: t.csv}");
    EXPECT_EQ(metric(tune, "global_step"), 1);
  }
}

TEST_F(ChangedJob, AWarmStartTakesOnlyOtherFilesForAnotherDataSet) {
  run({"train", "table.yaml", "train.steps=2"});
  Names tune = {"train", "table.yaml", "model_dir=tuned", "train.steps=1", "train.warm_start_from=model"};
  write_table("t.csv", 200, 300);
  EXPECT_TRUE(refuses(tune, {"cannot be told", "other names"}));
  fs::rename(dir_ / "t.csv", dir_ / "u.csv");
  tune.emplace_back("data.train.path=u.csv");
  EXPECT_EQ(metric(tune, "global_step"), 1);
  EXPECT_EQ(metric({"evaluate", "model", "data.eval.format=csv", "data.eval.path=u.csv"}, "global_step"), 2);
}

TEST_F(ChangedJob, AFinishedRunIsNotTheResultOfOtherFirstWeights) {
  run({"train", "dnn.yaml", "model_dir=one/base"});
  run({"train", "dnn.yaml", "model_dir=two/base", "seed=1"});
  const std::string metrics = run({"train", "dnn.yaml", "train.warm_start_from=one/base"}).out;
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.warm_start_from=two/base"}, {"other weights", "--fresh"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml"}, {"train.warm_start_from is not set"}));
  fs::remove_all(dir_ / "one");
  EXPECT_EQ(run({"train", "model"}).out, metrics);
  const std::string resumed = run({"train", "dnn.yaml", "train.steps=5"}).out;
  EXPECT_EQ(run({"train", "model"}).out, resumed);
}

TEST_F(ChangedJob, TheBestCheckpointIsScoredAgainOnNewData) {
  write_table("e.csv", 200, 299);
  const double best = metric({"train", "table.yaml", "data.eval={format: csv, path: e.csv}",
                              "eval.keep_best=true", "eval.every_steps=10", "train.keep_checkpoints=1"},
                             "global_step");
  ASSERT_LT(best, 60);
  write_table("e.csv", 200, 300);
  const double loss = metric({"evaluate", "model"}, "loss");
  const CommandResult resumed = run({"train", "model", "train.steps=160"}, 2);
  EXPECT_TRUE(mentions(resumed.err, {cat("the best checkpoint, of step ", best, ", now scores")}));
  EXPECT_EQ(json_numbers(resumed.out).at("global_step").front(), best);
  EXPECT_TRUE(near(json_numbers(resumed.out).at("loss"), {loss}));

  // On the rows that it trains on, the newest is better.
  EXPECT_GT(metric({"train", "model", "train.steps=170", "data.eval.path=t.csv"}, "global_step"), 160);
  EXPECT_EQ(metric({"train", "model", "train.steps=200", "eval.keep_best=false"}, "global_step"), 200);
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), (Names{"best-step-170", "step-200"}));
}

TEST_F(ChangedJob, ChoosingByEvaluationNeedsData) {
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "data.eval=null", "eval.keep_best=true"},
                      {"eval.keep_best", "data.eval or eval.holdout"}));
}

TEST_F(ChangedJob, AGansStoredJobMonitorsItsDistance) {
  run({"train", "gan.yaml"});
  run({"train", "model", "train.steps=4", "eval.keep_best=true"});
  EXPECT_TRUE(mentions(read_text(dir_ / "model/job.yaml"), {"monitor: sliced_wasserstein_distance"}));
}

}  // namespace
}  // namespace lockstep::test

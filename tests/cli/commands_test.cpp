#include <cmath>

#include "lockstep/distributed.h"
#include "lockstep/job.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

using Commands = Workspace;

TEST_F(Commands, HelpListsCommandsAndFlags) {
  EXPECT_TRUE(mentions(run({"--help"}).out, {"train", "evaluate", "predict", "generate", "explain"}));
  EXPECT_TRUE(mentions(run({"generate", "--help"}).out, {"--caption", "--count", "--seed", "--output"}));
  EXPECT_TRUE(refuses({"trian"}, {"'trian'", "train"}));
  EXPECT_TRUE(refuses({"predict", "model"}, {"--input", "lockstep predict --help"}));
}

TEST_F(Commands, TrainLogsAndEvaluatesAndThenHasNothingToDo) {
  const std::string metrics = run({"train", "dnn.yaml", "train.steps=5", "train.log_every=2"}).out;
  EXPECT_EQ(json_numbers(metrics).at("global_step"), Numbers{5});
  EXPECT_EQ(training_log(dir_ / "model").at("step"), (Numbers{2, 4}));
  EXPECT_TRUE(
      read_text(dir_ / "model/metrics.jsonl").starts_with(R"({"mode": "train", "step": 2, "loss": )"));
  EXPECT_EQ(jsonl_numbers(dir_ / "model/metrics.jsonl", "eval").at("loss"), json_numbers(metrics).at("loss"));
  EXPECT_EQ(names_in(dir_ / "model/checkpoints/step-5"), (Names{"manifest.pb", "variables.safetensors"}));

  const auto before = snapshot(dir_.path());
  EXPECT_EQ(run({"evaluate", "dnn.yaml"}).out, metrics);
  EXPECT_EQ(run({"evaluate", "model"}).out, metrics);
  for (const int ranks : {0, 2}) {
    EXPECT_EQ(occurrences(run({"train", "dnn.yaml", "train.steps=5"}, ranks).err, "nothing to train"), 1);
  }
  EXPECT_EQ(snapshot(dir_.path()), before);
}

TEST_F(Commands, OverridesApplyFromLeftToRight) {
  EXPECT_EQ(run({"train", "dnn.yaml", "train.steps=50", "train.epochs=2", "data.eval=null"}).out, "");
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), Names{"step-6"});
  run({"train", "model", "train.steps=7"});  // the stored job counts epochs
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), (Names{"step-6", "step-7"}));
  EXPECT_TRUE(refuses({"evaluate", "model"}, {"data.eval", "eval.holdout"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.steps=null"}, {"steps or epochs"}));
}

TEST_F(Commands, AHoldoutIsEvaluatedAndNeverTrainedOn) {
  const std::string metrics =
      run({"train", "dnn.yaml", "data.eval=null", "eval.holdout=0.3", "train.batch_size=1", "train.epochs=1"})
          .out;
  EXPECT_EQ(json_numbers(metrics).at("global_step"), Numbers{12});
  EXPECT_EQ(run({"evaluate", "model"}).out, metrics);
}

TEST_F(Commands, AMovedModelDirectoryStillWorks) {
  const std::string metrics = run({"train", "dnn.yaml"}).out;
  fs::rename(dir_ / "model", dir_ / "moved");
  EXPECT_EQ(run({"evaluate", "moved"}).out, metrics);
  run({"train", "moved", "train.steps=5"});
  EXPECT_EQ(names_in(dir_ / "moved/checkpoints"), (Names{"step-4", "step-5"}));
  EXPECT_FALSE(fs::exists(dir_ / "model"));
}

TEST_F(Commands, PredictWritesEachFormat) {
  const double accuracy = json_numbers(run({"train", "dnn.yaml"}).out).at("accuracy")[0];
  for (const char* output : {"p.jsonl", "p.csv", "p.npz"}) {
    run({"predict", "model", "--input", "x.npy", "--output", output});
  }
  const Table rows = jsonl_numbers(dir_ / "p.jsonl");
  int right = 0;
  for (int row = 0; row < 11; ++row) right += rows.at("class_ids").at(row) == row % 3 ? 1 : 0;
  EXPECT_DOUBLE_EQ(right / 11.0, accuracy);
  const std::string csv = read_text(dir_ / "p.csv");
  EXPECT_TRUE(csv.starts_with("class,probability_0,probability_1,probability_2"));
  EXPECT_EQ(occurrences(csv, "\n"), 12);
  EXPECT_TRUE(mentions(read_text(dir_ / "p.npz"),
                       {"classes.npy", "class_ids.npy", "probabilities.npy", "logits.npy"}));

  run({"predict", "model", "--input", "x.npy", "--output", "ranks.jsonl", "--batch-size", "4"}, 3);
  EXPECT_TRUE(near(jsonl_numbers(dir_ / "ranks.jsonl"), rows));
  EXPECT_TRUE(refuses({"predict", "model", "--input", "y.npy", "--output", "q.csv"}, {"y.npy", "[4, 4]"}));
  EXPECT_TRUE(refuses({"predict", "model", "--input", "x.npy", "--output", "q.txt"}, {"q.txt", ".csv"}));
}

TEST_F(Commands, PredictReadsPicturesAsPixelsInNameOrder) {
  run({"train", "dnn.yaml"});
  std::vector<float> pixels;
  for (const int index : {1, 2}) {
    const Array picture = random_bytes({4, 4, 1}, index);
    detail::write_png(dir_ / cat("grey/", index, ".png"), picture);
    for (const double value : numbers(picture)) pixels.push_back(value / 255);
  }
  detail::write_npy(dir_ / "grey.npy", Array({2, 4, 4}, pixels));
  const auto logits = [&](const char* input) {
    run({"predict", "model", "--input", input, "--output", "p.jsonl"});
    return jsonl_numbers(dir_ / "p.jsonl").at("logits");
  };
  const Numbers expected = logits("grey.npy");
  EXPECT_TRUE(near(logits("grey"), expected));
  EXPECT_TRUE(near(logits("grey/2.png"), Numbers(expected.begin() + 3, expected.end())));
  EXPECT_EQ(logits("pictures/0.png").size(), 3);  // in colour, and of another size
}

TEST_F(Commands, AModelOfLayersHasNamedInputsAndSeveralOutputs) {
  dir_.write("layers.yaml", R"(model_dir: model
estimator:
  type: model
  layers:
    - {type: flatten, inputs: picture}
    - {type: embedding, inputs: id, input_dim: 3, output_dim: 2}
    - {type: flatten, name: word}
    - {type: concatenate, inputs: [flatten, word], name: both}
    - {type: dense, units: 3, activation: softmax, name: first}
    - {type: dense, units: 4, activation: softmax, name: second, inputs: both}
  outputs: [first, second]
  loss: sparse_categorical_crossentropy
  metrics: [accuracy]
optimizer: {type: adam, learning_rate: 0.1}
data:
  train: &rows {format: npy, features: {picture: x.npy, id: y.npy}, labels: [y.npy, y.npy]}
  eval: *rows
train: {batch_size: 11, steps: 40}
)");
  const Table metrics = json_numbers(run({"train", "layers.yaml"}).out);
  EXPECT_EQ(metrics.at("output_0_accuracy"), Numbers{1});
  EXPECT_EQ(metrics.at("output_1_accuracy"), Numbers{1});
  run({"predict", "model", "--input", "x.npy", "--input", "y.npy", "--output", "p.jsonl"});
  const Table rows = jsonl_numbers(dir_ / "p.jsonl");
  double loss = 0;
  for (int row = 0; row < 11; ++row) {
    loss -=
        std::log(rows.at("output_0").at(3 * row + row % 3) * rows.at("output_1").at(4 * row + row % 3)) / 11;
  }
  EXPECT_NEAR(metrics.at("loss")[0], loss, 1e-5);
}

TEST_F(Commands, GenerateWritesAnArrayAFolderOrAGrid) {
  run({"train", "gan.yaml"});
  dir_.write("captions.txt", "a red bag\r\nblue dress\n");
  for (const char* output : {"g.npy", "g.png", "g"}) {
    run({"generate", "model", "--captions", "captions.txt", "--count", "2", "--output", output});
  }
  const Array pixels = read_npy("g.npy");
  EXPECT_EQ(pixels.dtype(), DType::uint8);
  EXPECT_EQ(pixels.dims(), (Dims{4, 32, 32, 3}));
  Numbers from_folder = numbers(contents(data::images(dir_ / "g")));
  for (double& value : from_folder) value *= 255;
  EXPECT_TRUE(near(from_folder, numbers(pixels)));
  EXPECT_GT(contents(data::images(dir_ / "g.png")).size(), pixels.size());

  const CommandResult result = run({"generate", "model", "--caption", "A shiny red bag", "--caption",
                                    "blue dress", "--count", "2", "--output", "h.npy"});
  EXPECT_TRUE(mentions(result.err, {"warning:", "shiny"}));
  EXPECT_EQ(read_npy("h.npy"), pixels);
  run({"generate", "model", "--captions", "captions.txt", "--count", "2", "--seed", "1", "--output",
       "h.npy"});
  EXPECT_NE(read_npy("h.npy"), pixels);
  EXPECT_TRUE(
      refuses({"generate", "model", "--caption", "zebra", "--output", "z.npy"}, {"'zebra'", "no word"}, 2));
  EXPECT_FALSE(fs::exists(dir_ / "z.npy"));
}

TEST_F(Commands, ExplainShowsAJobOrAModel) {
  EXPECT_TRUE(mentions(run({"explain", "dnn.yaml"}).out,
                       {"dnn/logits", "135 trainable", "Arena:", "Fallbacks: none"}));
  const Table report = json_numbers(run({"explain", "dnn.yaml", "--json", "--ranks", "3"}).out);
  EXPECT_EQ(report.at("flops_per_rank").size(), 3);
  EXPECT_TRUE(report.contains("collectives/bytes"));
  EXPECT_FALSE(fs::exists(dir_ / "model"));
  run({"train", "dnn.yaml"});
  EXPECT_TRUE(mentions(run({"explain", "model"}).out, {"dnn/logits", "The predict step"}));
}

TEST(Configs, PassTheSchema) {
  const fs::path configs = fs::path(SOURCE_DIR) / "configs";
  const Names names = names_in(configs);
  ASSERT_FALSE(names.empty());
  for (const std::string& name : names) EXPECT_NO_THROW(Job(configs / name, {}, single_process())) << name;
}

}  // namespace
}  // namespace lockstep::test

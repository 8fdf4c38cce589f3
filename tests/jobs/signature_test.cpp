// Classes, labels, cells and words mean to a trained model what they meant in its training.

#include "support/signature_workspace.h"

namespace lockstep::test {
namespace {

class Signature : public SignatureWorkspace {
 protected:
  void write_classifier() const {
    write_greys("tones/dark", {10, 20});
    write_greys("tones/light", {235, 245});
    write_greys("tones/mid", {120, 130});
    write_greys("only_mid/mid", {125});
    dir_.write("cnn.yaml", R"(model_dir: model
estimator:
  type: model
  loss: sparse_categorical_crossentropy
  metrics: [accuracy]
  layers: [{type: global_average_pooling2d}, {type: dense, units: 3, activation: softmax, name: head}]
optimizer: {type: adam, learning_rate: 0.3}
data: {train: {format: image_folder, path: tones}, eval: {format: image_folder, path: only_mid}}
train: {batch_size: 6, steps: 150}
)");
  }

  /// u is a, and v is -3b.
  void write_table(const std::string& file, std::string_view order) const {
    std::string text = detail::join(Names{{order[0]}, {order[1]}, {order[2]}, {order[3]}}, ",") + '\n';
    for (int row = 0; row < 12; ++row) {
      const std::map<char, int> cells = {
          {'a', row % 3 - 1}, {'b', row % 4 - 2}, {'u', row % 3 - 1}, {'v', 6 - row % 4 * 3}};
      for (const char name : order) text += cat(cells.at(name), name == order.back() ? '\n' : ',');
    }
    dir_.write(file, text);
    dir_.write("table.yaml", R"(model_dir: model
estimator: {type: model, loss: mse, layers: [{type: dense, units: 2}]}
optimizer: {type: sgd, learning_rate: 0.3}
data: {train: {format: csv, path: t.csv, labels: [u, v]}, eval: {format: csv, path: e.csv}}
train: {batch_size: 12, steps: 100, log_every: 1}
)");
  }
};

TEST_F(Signature, NamesTheClassesOfAModelOfLayers) {
  write_classifier();
  EXPECT_EQ(metric({"train", "cnn.yaml"}, "accuracy"), 1);
  run({"predict", "model", "--input", "only_mid/mid", "--output", "p.csv"});
  EXPECT_TRUE(mentions(read_text(dir_ / "p.csv"), {"class,probability_", ",output_0_2,file\nmid,"}));
}

TEST_F(Signature, MatchesClassNumbersToFoldersOfThoseNames) {
  write_classifier();
  Numbers levels;
  Array labels(DType::int64, {12});
  for (int number = 0; number < 12; ++number) {
    levels.push_back(20 * number);
    labels.set(number, number);
    write_greys(cat("numbered/", number), {levels.back()});
  }
  detail::write_npy(dir_ / "x.npy", greys(levels, DType::float32, 1 / 255.0));
  detail::write_npy(dir_ / "y.npy", labels);
  const std::string arrays = "={format: npy, features: x.npy, labels: y.npy}";
  const std::string folders = "={format: image_folder, path: numbered}";
  const std::string layers =
      "estimator.layers=[{type: global_average_pooling2d}, {type: dense, units: 12, activation: softmax}]";
  for (const auto& [own, other] : {std::pair{arrays, folders}, {folders, arrays}}) {
    const double loss = metric(
        {"train", "cnn.yaml", "--fresh", layers, "train.steps=10", "data.train" + own, "data.eval" + own},
        "loss");
    EXPECT_NEAR(metric({"evaluate", "model", "data.eval" + other}, "loss"), loss, 1e-5) << own;
    EXPECT_TRUE(refuses({"train", "cnn.yaml", layers, "model_dir=tuned", "train.warm_start_from=model",
                         "data.train" + other, "data.eval" + other},
                        {"0, 1, 10", "0, 1, 2", "`classes`"}));
  }
}

TEST_F(Signature, NumbersFromOneAreTheClassesOfThoseNames) {
  write_classifier();
  for (const int number : {1, 2, 3}) write_greys(cat("numbered/", number), {80.0 * number});
  detail::write_npy(dir_ / "x.npy", greys({80, 160, 240}, DType::float32, 1 / 255.0));
  detail::write_npy(dir_ / "y.npy", Array({3}, std::vector{1, 2, 3}));
  const std::string arrays = "={format: npy, features: x.npy, labels: y.npy}";
  const std::string folders = "={format: image_folder, path: numbered}";
  const double loss =
      metric({"train", "cnn.yaml", "train.steps=10", "data.train" + folders, "data.eval" + folders}, "loss");
  EXPECT_NEAR(metric({"evaluate", "model", "data.eval" + arrays}, "loss"), loss, 1e-5);
  for (const char* steps : {"train.steps=5", "train.steps=10"})
    run({"train", "cnn.yaml", "model_dir=listed", steps, "estimator.label_vocabulary=[1, 2, 3]",
         "data.train" + arrays, "data.eval" + arrays});
  for (const std::string& data : {arrays, folders})
    EXPECT_NEAR(metric({"evaluate", "listed", "data.eval" + data}, "loss"), loss, 1e-5) << data;
  detail::write_npy(dir_ / "y.npy", cycle(3, 3));
  EXPECT_TRUE(refuses({"evaluate", "model", "data.eval" + arrays}, {"no class '0'"}));
}

TEST_F(Signature, AsksForTheNumbersOfNamedFolders) {
  write_classifier();
  detail::write_npy(dir_ / "x.npy", greys({10, 125, 245}, DType::float32, 1 / 255.0));
  Array labels(DType::int64, {3});
  for (int number = 0; number < 3; ++number) labels.set(number, number);
  detail::write_npy(dir_ / "y.npy", labels);
  const std::string arrays = "data.train={format: npy, features: x.npy, labels: y.npy}";
  EXPECT_TRUE(refuses({"train", "cnn.yaml", arrays}, {"'mid'", "`classes`"}));
  EXPECT_EQ(metric({"train", "cnn.yaml", arrays, "data.eval.classes=[dark, mid, light]"}, "accuracy"), 1);
}

TEST_F(Signature, KeepsClassNumbersWhenFoldersChange) {
  write_classifier();
  run({"train", "cnn.yaml"});
  fs::remove_all(dir_ / "tones/dark");
  EXPECT_EQ(metric({"train", "cnn.yaml", "train.steps=151"}, "accuracy"), 1);
  EXPECT_TRUE(refuses({"train", "cnn.yaml", "model_dir=tuned", "train.warm_start_from=model",
                       "data.train.classes=[mid, light, dark]"},
                      {"dark, light, mid", "without 'head'"}));
  write_greys("tones/black", {0});
  EXPECT_TRUE(refuses({"train", "cnn.yaml", "train.steps=152"}, {"no class 'black'"}));
  fs::rename(dir_ / "tones", dir_ / "moved");
  EXPECT_EQ(metric({"evaluate", "model"}, "accuracy", 2), 1);
  EXPECT_TRUE(refuses({"evaluate", "model", "data.eval.path=moved"}, {"no class 'black'"}));
}

TEST_F(Signature, KeepsTheClassesOfAConditionalGan) {
  write_classifier();
  dir_.write("cgan.yaml", R"(model_dir: model
estimator: {type: gan, conditional: true, image_size: 8, generator: {width: 2}, discriminator: {width: 2}}
data: {train: {format: image_folder, path: tones}, eval: {format: image_folder, path: only_mid}}
train: {batch_size: 4, steps: 2}
)");
  run({"train", "cgan.yaml"});
  const double loss = metric({"evaluate", "model", "data.eval.classes=[dark, light, mid]"}, "loss");
  fs::remove_all(dir_ / "tones/dark");
  EXPECT_EQ(metric({"evaluate", "cgan.yaml"}, "loss"), loss);
  run({"train", "cgan.yaml", "train.steps=3"});
  run({"generate", "model", "--class", "dark", "--output", "dark.png"});

  write_greys("tones/white", {255});
  const std::string start = "train.warm_start_from={path: model, variables: [generator/]}";
  EXPECT_TRUE(refuses({"train", "cgan.yaml", "model_dir=tuned", start}, {"without 'generator/dense'"}));
}

TEST_F(Signature, StartsAGansAverageFromItsWarmStartedGenerator) {
  run({"train", "gan.yaml", "optimizer.learning_rate=0.1"});
  run({"train", "gan.yaml", "model_dir=tuned", "train.steps=1", "optimizer.learning_rate=1e-9",
       "train.warm_start_from={path: model, variables: [generator/]}"});
  const Table source = stored_variables(dir_ / "model", 3), tuned = stored_variables(dir_ / "tuned", 1);
  int kernels = 0;
  for (const auto& [name, values] : source) {
    if (!name.starts_with("generator/") || !name.ends_with("kernel")) continue;
    EXPECT_TRUE(near(tuned.at("averaged_" + name), values)) << name;
    ++kernels;
  }
  EXPECT_GT(kernels, 0);
}

TEST_F(Signature, TakesAnArrayOfClassNumbersForADnnOfFolders) {
  write_classifier();
  detail::write_npy(dir_ / "x.npy", greys({10, 235, 120}));
  detail::write_npy(dir_ / "y.npy", cycle(3, 3));
  write_greys("same/dark", {10});
  write_greys("same/light", {235});
  write_greys("same/mid", {120});
  const double loss = metric({"train", "cnn.yaml", "estimator={type: dnn_classifier, hidden_units: [4]}",
                              "train.steps=5", "data.eval.path=same"},
                             "loss");
  EXPECT_NEAR(
      metric({"evaluate", "model", "data.eval={format: npy, features: x.npy, labels: y.npy}"}, "loss"), loss,
      1e-5);
}

TEST_F(Signature, RefusesAnotherInputRangeAndSuggestsTheRangeOfAnArray) {
  write_classifier();
  run({"train", "cnn.yaml", "train.steps=1"});
  EXPECT_TRUE(
      refuses({"predict", "model", "--input", "only_mid/mid", "--output", "p.csv", "input_range=[0,255]"},
              {"from 0 to 1", "pixel_range"}));
  for (const auto& [levels, range] :
       {std::pair{Numbers{-1, 0.6}, "pixel_range=[-1,1]"}, {Numbers{0, 64000}, "pixel_range=[0,65535]"}}) {
    detail::write_npy(dir_ / "x.npy", greys(levels, DType::float32));
    EXPECT_TRUE(refuses({"predict", "model", "--input", "x.npy", "--output", "p.csv"}, {range}));
  }
}

TEST_F(Signature, TakesTheDecimalMarkOfTrainingUnlessTheSeparatorSpeaksAgainstIt) {
  write_table("t.csv", "abuv");
  run({"train", "table.yaml", "data.eval=null"});
  dir_.write("german.csv", "a;b\n0,125;1\n1,125;1\n");
  dir_.write("doubtful.csv", "a;b\n1,125;1\n");
  EXPECT_TRUE(near(predicted("model", "german.csv"), {0.125, -3, 1.125, -3}, 1e-3));
  EXPECT_TRUE(refuses({"predict", "model", "--input", "doubtful.csv", "--output", "p.csv"}, {"`decimal`"}));

  run({"train", "table.yaml", "data.eval=null", "--fresh", "data.train.decimal=','"});
  dir_.write("plain.csv", "a,b\n1.125,1\n");
  EXPECT_TRUE(near(predicted("model", "doubtful.csv"), {1.125, -3}, 1e-3));
  EXPECT_TRUE(refuses({"predict", "model", "--input", "plain.csv", "--output", "p.csv"}, {"`decimal`"}));
  EXPECT_TRUE(near(predicted("model", "plain.csv", {"data.decimal=."}), {1.125, -3}, 1e-3));
}

TEST_F(Signature, RefusesAWarmStartOfWeightsThatReadOtherColumns) {
  write_table("t.csv", "abuv");
  write_table("e.csv", "abuv");
  run({"train", "table.yaml"});
  EXPECT_TRUE(refuses(
      {"train", "table.yaml", "model_dir=tuned", "train.warm_start_from=model", "data.train.labels=[a, v]"},
      {"dense/kernel", "the feature 'u'", "`variables`"}));
}

TEST_F(Signature, MatchesLabelsAndColumnsByName) {
  write_table("t.csv", "abvu");
  write_table("e.csv", "ubav");
  EXPECT_LT(metric({"train", "table.yaml"}, "loss"), 1e-6);
  dir_.write("new.csv", "b,a\n2,5\n");
  EXPECT_TRUE(near(predicted("model", "new.csv"), {5, -6}, 1e-3));
  EXPECT_LT(metric({"evaluate", "model", "data.eval.labels=[v, u]"}, "loss"), 1e-6);
  run({"train", "table.yaml", "model_dir=tuned", "data.train.path=e.csv", "data.train.labels=[v, u]",
       "train.warm_start_from=model", "train.steps=1"});
  EXPECT_LT(training_log(dir_ / "tuned").at("loss").front(), 1e-6);

  const std::string regressor = "estimator={type: dnn_regressor, hidden_units: []}";
  const double loss = metric({"train", "table.yaml", "model_dir=dnn", regressor}, "loss");
  EXPECT_NEAR(metric({"evaluate", "dnn", "data.eval.path=t.csv"}, "loss"), loss, 1e-6);
}

TEST_F(Signature, KeepsHowTheTableWasRead) {
  dir_.write("t.csv", "a;y\n1,5;1\n-999;2\n2,5;3\nlow;0\n");
  dir_.write("plain.csv", "a,y\n1.5,1\n,2\n2.5,3\n0.5,0\n");
  dir_.write("job.yaml", R"(model_dir: model
estimator: {type: dnn_regressor, hidden_units: [], label: y, feature_columns: [{type: numeric, key: a}]}
data:
  train: {format: csv, path: t.csv, missing: ["-999"], replace: {a: {low: "0,5"}}}
  eval: {format: csv, path: t.csv}
train: {batch_size: 4, steps: 5}
)");
  const double loss = metric({"train", "job.yaml"}, "loss");
  EXPECT_EQ(loss, metric({"evaluate", "model", "data.eval.path=plain.csv"}, "loss"));
  EXPECT_TRUE(refuses({"train", "job.yaml", "train.steps=9", "data.train.missing=[]"}, {"`missing`"}));

  const Numbers expected = predicted("model", "plain.csv", {}, "predictions");
  fs::remove(dir_ / "model/job.yaml");
  run({"export", "model", "--output", "m.lockstep"});
  EXPECT_EQ(predicted("model", "t.csv", {}, "predictions"), expected);
  EXPECT_EQ(predicted("m.lockstep", "t.csv", {}, "predictions"), expected);
  dir_.write("latin.csv", "a|note\n1,5|caf\xE9\n");
  EXPECT_TRUE(refuses({"predict", "model", "--input", "latin.csv", "--output", "o.csv"},
                      {"`encoding`", "data.KEY=VALUE"}));
  EXPECT_EQ(predicted("model", "latin.csv", {"data.encoding=windows-1252", "separator=|", "data.decimal=,"},
                      "predictions"),
            Numbers{expected.front()});
}

TEST_F(Signature, KeepsTheVectorsOfKnownWordsInAWarmStart) {
  const std::string plain = "estimator.generator.normalization=none";
  run({"train", "gan.yaml", plain, "estimator.generator_average=0"});
  write_greys("others", {10, 200});
  dir_.write("others/0.txt", "an amber bag");
  dir_.write("others/1.txt", "red hat");
  run({"train", "gan.yaml", plain, "estimator.generator_average=0", "model_dir=tuned",
       "data.train.path=others", "train.warm_start_from=model", "train.steps=1",
       "optimizer.learning_rate=1e-12"});
  dir_.write("captions.csv", "caption\nred bag\nblue dress\n");
  EXPECT_TRUE(near(predicted("tuned", "captions.csv", {}, "image"),
                   predicted("model", "captions.csv", {}, "image"), 1e-6));
  EXPECT_EQ(run({"generate", "tuned", "--caption", "amber hat", "--output", "hat.png"}).err, "");
}

TEST_F(Signature, RejectsARowWhosePredictionIsNotFinite) {
  Array rows(DType::float32, {3, 4, 4});
  dir_.write("roots.yaml", R"(model_dir: roots
estimator: {type: model, loss: mse, layers: [{type: operation, function: sqrt}, {type: flatten}, {type: dense, units: 1}]}
optimizer: {type: sgd}
data: {train: {format: npy, features: x.npy, labels: y.npy}}
train: {batch_size: 4, steps: 1}
)");
  run({"train", "roots.yaml"});
  rows.set(40, -0.1);
  detail::write_npy(dir_ / "negative.npy", rows);
  EXPECT_TRUE(refuses({"predict", "roots", "--input", "negative.npy", "--output", "p.csv"},
                      {"negative.npy: row 2", "finite"}, 2));
  EXPECT_FALSE(fs::exists(dir_ / "p.csv"));
}

}  // namespace
}  // namespace lockstep::test

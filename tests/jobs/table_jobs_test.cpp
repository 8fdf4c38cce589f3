#include <cstdlib>
#include <sstream>

#include "support/command.h"
#include "support/table_bench.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

class TableJobs : public TableBench {
 protected:
  TableJobs() {
    std::string rows;
    for (int row = 0; row < 40; ++row) {
      const char* kind = row % 10 < 5 ? "=small" : "large";
      rows += cat(row % 10 + 0.5, ", c", row % 3, ", c", row % 4, ", ", kind, ", ", 1000 * (row % 10), '\n');
    }
    dir_.write("rows.data", rows);
    dir_.write("job.yaml", R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [8], label: kind}
data:
  train: {format: csv, path: rows.data, columns: [size, from, to, kind, price], replace: {from: {old: c1}}}
eval: {holdout: 0.25}
train: {batch_size: 10, epochs: 20}
)");
  }

  CommandResult attempt(Names args) const {
    args.insert(args.begin(), LOCKSTEP);
    return run_command(std::move(args), 0, dir_.path());
  }

  CommandResult run(const Names& args) const {
    CommandResult result = attempt(args);
    if (result.exit_code != 0)
      throw std::runtime_error(cat("exit code ", result.exit_code, ": ", result.err));
    return result;
  }

  std::string predicted(std::string_view rows, const std::string& output) const {
    dir_.write("new.txt", rows);
    run({"predict", "model", "--input", "new.txt", "--output", output});
    return read_text(dir_ / output);
  }
};

TEST_F(TableJobs, AModelOfLayersLeavesOutADataFramesIndex) {
  dir_.write("layers.yaml", R"(model_dir: model
estimator: {type: model, layers: [{type: dense, units: 1}], loss: mean_squared_error}
optimizer: {type: adam}
data: {train: {format: csv, path: frame.csv, labels: [y]}}
eval: {holdout: 0.25}
train: {batch_size: 8, steps: 3}
)");
  const auto resumed_on = [&](const std::string& index_names) {
    std::string text = index_names + "a,b,y\n";
    for (int row = 0; row < 24; ++row) {
      for (const char mark : index_names) text += mark == ',' ? cat(3 * row, ',') : "";
      text += cat(row % 5, ',', row % 7, ',', row, '\n');
    }
    dir_.write("frame.csv", text);
    fs::remove_all(dir_ / "model");
    EXPECT_EQ(run({"train", "layers.yaml"}).err.find("index") != std::string::npos, !index_names.empty());
    const std::string metrics = run({"train", "layers.yaml", "train.steps=6"}).out;
    return metrics + predicted("b,a\n1,2\n", "p.csv");
  };
  const std::string plain = resumed_on("");
  EXPECT_EQ(resumed_on(","), plain);
  EXPECT_EQ(resumed_on("Unnamed: 0,index,"), plain);
}

TEST_F(TableJobs, ALabelIsEnoughAndPredictTakesRowsWithOrWithoutIt) {
  const CommandResult trained = run({"train", "job.yaml"});
  EXPECT_EQ(json_numbers(trained.out).at("accuracy"), Numbers{1});
  EXPECT_TRUE(mentions(trained.out, {R"("classes": ["=small", "large"])", R"("confusion_matrix": [[)"}));
  EXPECT_EQ(run({"evaluate", "model"}).out, trained.out);

  const std::string classes = predicted("price,to,from,size\n0,c0,c1,0.5\n9000,c1,c2,9.5\n", "p.csv");
  EXPECT_TRUE(classes.starts_with("class,probability_=small,probability_large\n'=small,")) << classes;
  EXPECT_TRUE(mentions(classes, {"\nlarge,"}));
  EXPECT_EQ(predicted("0.5, old, c0, 0\n9.5, c2, c1, 9000\n", "p.csv"), classes);
  EXPECT_EQ(predicted("0.5, c1, c0, other, 0\n9.5, c2, c1, ?, 9000\n", "p.csv"), classes);
  fs::remove(dir_ / "model/job.yaml");
  EXPECT_TRUE(mentions(predicted("size,from,to,price\n9.5,c2,c1,9000\n", "p.jsonl"),
                       {R"({"classes": "large", "class_ids": 1, "probabilities": [)", R"("logistic": [)",
                        R"("all_class_ids": [0, 1], "all_classes": ["=small", "large"]})"}));
}

TEST_F(TableJobs, TheLoggedChoiceIsAJobThatTrainsTheSame) {
  std::istringstream log(run({"train", "job.yaml", "train.steps=3"}).err);
  Names columns;
  for (std::string line; std::getline(log, line);) {
    if (line.starts_with("  - ")) columns.push_back(line.substr(4));
  }
  run({"train", "job.yaml", "train.steps=3", "model_dir=given",
       cat("estimator.feature_columns=[", detail::join(columns), ']')});
  EXPECT_EQ(stored_variables(dir_ / "given", 3), stored_variables(dir_ / "model", 3));
}

TEST_F(TableJobs, EveryKindOfColumnAndSeveralHeads) {
  dir_.write("words.txt", "c0\nc1\n");
  const CommandResult trained =
      run({"train", "job.yaml", "train.log_every=60", "optimizer=Adagrad", R"(estimator={
    type: dnn_estimator, hidden_units: [8],
    head: [{type: binary, name: kind, label: kind, class_weights: {large: 2}},
           {type: regression, name: price, label: price, weight: 0.5}],
    feature_columns: [{type: numeric, key: size, standardize: true}, {type: bucketized, key: size, boundaries: [5]},
      {type: indicator, key: from, vocabulary_file: words.txt, num_oov_buckets: 1},
      {type: embedding, key: to, hash_buckets: 5, weight_key: size, dimension: 2, max_norm: 1, trainable: false},
      {type: embedding, cross: [from, {key: size, boundaries: [3, 6]}], hash_buckets: 20, dimension: 3},
      {type: shared_embedding, keys: [from, to], dimension: 2, initializer: zeros}]})"});
  EXPECT_GT(json_numbers(trained.out).at("r2_score/price").front(), 0.9);
  const Table variables = stored_variables(dir_ / "model", 60);
  EXPECT_EQ(variables.at("dnn/hiddenlayer_0/kernel").size(), (1 + 2 + 3 + 2 + 3 + 4) * 8);
  EXPECT_EQ(variables.at("dnn/input_layer/from_to_shared_embedding/embeddings").size(), 4 * 2);
  EXPECT_TRUE(
      mentions(read_text(dir_ / "model/metrics.jsonl"), {"dnn/hiddenlayer_0/fraction_of_zero_values"}));
  EXPECT_TRUE(predicted("size,from,to\n9,c0,c1\n", "p.csv")
                  .starts_with(
                      "kind/class,kind/probability_=small,kind/probability_large,price/predictions\nlarge,"));
}

TEST_F(TableJobs, AMistakeInAColumnIsNamed) {
  const auto error = [&](const char* column) {
    const CommandResult result =
        attempt({"train", "job.yaml", cat("estimator.feature_columns=[", column, ']')});
    EXPECT_EQ(result.exit_code, 2);
    return result.err;
  };
  EXPECT_TRUE(mentions(error("{type: indicator, key: to, hash_buckets: 3, vocabulary: [a]}"),
                       {"feature_columns[0]", "'vocabulary' does not go with 'hash_buckets'"}));
  EXPECT_TRUE(mentions(error("{type: indicator, cross: [from, to]}"), {"needs hash_buckets"}));
  EXPECT_TRUE(mentions(error("{type: indicator, key: kind}"), {"reads the label 'kind'"}));
  EXPECT_TRUE(mentions(error("{type: numeric, key: to}"), {"rows.data", "column 'to'", "a finite number"}));
}

TEST_F(TableJobs, TheStoredModelOfVersion2StillPredictsAndResumes) {
  fs::copy(SOURCE_DIR "/tests/fixtures/v2", dir_.path(), fs::copy_options::recursive);
  run({"predict", "table", "--input", "table.csv", "--output", "p.jsonl"});
  EXPECT_TRUE(near(jsonl_numbers(dir_ / "p.jsonl"), jsonl_numbers(dir_ / "table_predictions.jsonl")));
  run({"train", "table", "train.steps=12"});
  EXPECT_EQ(names_in(dir_ / "table/checkpoints"), (Names{"step-10", "step-12"}));
}

TEST_F(TableJobs, PenguinsNeedNoFeatureColumns) {
  const char* data = std::getenv("LOCKSTEP_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "set LOCKSTEP_TEST_DATA to a folder that has tabular/penguins_raw.csv";
  const CommandResult trained =
      run({"train", "job.yaml", "estimator.label=Species", "estimator.hidden_units=[32]",
           "optimizer={type: adam, learning_rate: 0.01}", "train.batch_size=32", "eval.holdout=0.2",
           cat("data.train={format: csv, path: ", data, "/tabular/penguins_raw.csv}")});
  EXPECT_GE(json_numbers(trained.out).at("accuracy").front(), 0.95);
  EXPECT_TRUE(
      mentions(trained.err, {"constant: 'Region', 'Stage'", "identifier-like text", "'Individual ID'"}));
}

}  // namespace
}  // namespace lockstep::test

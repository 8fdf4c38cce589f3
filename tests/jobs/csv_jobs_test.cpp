// What a model directory remembers of its training table.
#include "support/workspace.h"

namespace lockstep::test {
namespace {

using detail::cat;

class CsvJobs : public Workspace {
 protected:
  CsvJobs() {
    dir_.write("table.yaml", R"(model_dir: model
estimator: {type: dnn_regressor, hidden_units: [4], label: y, feature_columns: [{type: numeric, key: x}]}
optimizer: {type: sgd, learning_rate: 1e-9}
data: {train: {format: csv, path: t.csv}}
eval: {holdout: 0.25}
train: {batch_size: 8, steps: 1}
)");
  }

  /// x runs from 1001 to 1020.
  void write_table(std::string_view grouping, char decimal, bool reversed = false) const {
    std::string text = "x\ty\n";
    for (int row = 1; row <= 20; ++row) {
      text += cat('1', grouping, cat(1000 + (reversed ? 21 - row : row)).substr(1), "\t0", decimal, "5\n");
    }
    dir_.write("t.csv", text);
  }

  std::string predicted(std::string_view rows) const {
    dir_.write("new.csv", rows);
    run({"predict", "model", "--input", "new.csv", "--output", "p.csv"});
    return read_text(dir_ / "p.csv");
  }
};

TEST_F(CsvJobs, ADoubtfulNumberIsReadAsInTraining) {
  write_table(".", ',');
  run({"train", "table.yaml"});
  EXPECT_EQ(predicted("x\n1.005\n"), predicted("x\n1005\n"));
  EXPECT_NE(predicted("x\n1.005\n"), predicted("x\n1.0050\n"));

  const auto evaluated = [&](std::string_view rows) {
    dir_.write("e.csv", rows);
    return run({"evaluate", "table.yaml", "data.train.decimal=','", "data.eval={format: csv, path: e.csv}"})
        .out;
  };
  EXPECT_EQ(evaluated("x\ty\n1.005\t1\n"), evaluated("x\ty\n1005\t1\n"));
}

TEST_F(CsvJobs, TheSameRowsAreHeldOutHoweverTheTableIsSaved) {
  write_table("", '.');
  const Table metrics = json_numbers(run({"train", "table.yaml"}).out);
  write_table(".", ',');
  EXPECT_TRUE(near(json_numbers(run({"train", "table.yaml"}).out), metrics));
  write_table("", '.', true);
  EXPECT_TRUE(near(json_numbers(run({"evaluate", "model"}).out), metrics));
}

}  // namespace
}  // namespace lockstep::test

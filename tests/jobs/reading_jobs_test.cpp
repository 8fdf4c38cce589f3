// Encodings and signs, from a job's training file to the files that its model predicts on.
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class ReadingJobs : public Workspace {
 protected:
  ReadingJobs() {
    dir_.write("table.yaml", R"(model_dir: model
estimator: {type: dnn_regressor, hidden_units: [8], label: y}
data: {train: {format: csv, path: t.csv}}
train: {batch_size: 8, steps: 2}
)");
  }

  /// The column x has the two cells in turn.
  void write_table(std::string_view even, std::string_view odd) const {
    std::string text = "x,y\n";
    for (int row = 0; row < 8; ++row) text += cat(row % 2 == 0 ? even : odd, ',', row, ".5\n");
    dir_.write("t.csv", text);
  }

  Names predicting(std::string_view rows, const Names& keys = {}) const {
    dir_.write("new.csv", rows);
    Names command = {"predict", "model", "--input", "new.csv", "--output", "p.csv"};
    command.insert(command.end(), keys.begin(), keys.end());
    return command;
  }

  std::string predicted(std::string_view rows, const Names& keys = {}) const {
    run(predicting(rows, keys));
    return read_text(dir_ / "p.csv");
  }
};

TEST_F(ReadingJobs, APercentagePredictsAsItsFraction) {
  write_table("10%", "50%");
  run({"train", "table.yaml"});
  EXPECT_EQ(predicted("x\n12%\n"), predicted("x\n0.12\n"));
  EXPECT_NE(predicted("x\n12%\n"), predicted("x\n40%\n"));
  EXPECT_TRUE(refuses(predicting("x\n12\n"), {"new.csv: line 2", "`signs: convert`"}));
}

TEST_F(ReadingJobs, MixedSignsAreReadAsTheKeySays) {
  write_table("10%", "50");
  EXPECT_TRUE(refuses({"train", "table.yaml"}, {"t.csv: line 3", "`signs`"}));
  run({"train", "table.yaml", "data.train.signs=drop"});
  EXPECT_EQ(predicted("x\n12%\n"), predicted("x\n12\n"));
}

TEST_F(ReadingJobs, APercentageIsRefusedByAModelOfPlainNumbers) {
  write_table("10", "50");
  run({"train", "table.yaml"});
  EXPECT_TRUE(refuses(predicting("x\n12%\n"), {"new.csv: line 2", "`signs`"}));
  EXPECT_EQ(predicted("x\n12%\n", {"data.signs=drop"}), predicted("x\n12\n"));
}

TEST_F(ReadingJobs, ACityIsTheSameInEveryEncoding) {
  write_table("Radom", "Pozna\xF1");
  EXPECT_TRUE(refuses({"train", "table.yaml"}, {"t.csv: line 3", "`encoding`"}));
  run({"train", "table.yaml", "data.train.encoding=windows-1250"});
  const std::string expected = predicted("x\nPozna\xF1\n");
  EXPECT_NE(predicted("x\nPoznan\n"), expected);
  EXPECT_EQ(predicted("\uFEFFx\nPozna\u0144\n"), expected);
  EXPECT_TRUE(refuses(predicting("x\nPozna\u0144\n"), {"new.csv: line 2", "`encoding`"}));
  EXPECT_EQ(predicted("x\nPozna\u0144\n", {"data.encoding=utf-8"}), expected);
}

}  // namespace
}  // namespace lockstep::test

// What `predict` writes, and from which files.

#include "support/background.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class PredictionFiles : public Workspace {
 protected:
  PredictionFiles() {
    std::string table = "id,a,text,class\n";
    for (int row = 0; row < 40; ++row)
      table += cat(row == 1 ? "NA" : cat("00", row), ',', row % 5, ",it is ",
                   row % 2 == 0 ? "good,yes" : "bad,no", '\n');
    dir_.write("t.csv", table);
    dir_.write("table.yaml", R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [3], label: class, feature_columns: [{type: numeric, key: a}]}
data: {train: {format: csv, path: t.csv}}
train: {batch_size: 8, steps: 2}
)");
  }

  /// A model of these layers, which learns nothing of the array x.
  void make_model(const std::string& layers, const Array& x, const Array& y,
                  const std::string& more = "") const {
    detail::write_npy(dir_ / "x.npy", x);
    detail::write_npy(dir_ / "y.npy", y);
    run({"train", "table.yaml", "--fresh", "optimizer={type: sgd, learning_rate: 0}",
         "data.train={format: npy, features: x.npy, labels: y.npy}",
         cat("estimator={type: model, loss: mse, layers: [", layers, "]", more, '}')});
  }
  /// One that gives its images back.
  void make_mirror(const std::string& last = "linear", const std::string& more = "") const {
    make_model(cat("{type: dense, units: 3, kernel_initializer: identity, activation: ", last, '}'),
               noise({4, 8, 8, 3}), noise({4, 8, 8, 3}), more);
  }
  std::string predicted(Names more, int ranks = 0) const {
    more.insert(more.begin(), {"predict", "model", "--output", "out.csv"});
    run(more, ranks);
    return read_text(dir_ / "out.csv");
  }
  Array image(const std::string& name) const { return contents(data::images(dir_ / name)); }
};

TEST_F(PredictionFiles, KeptColumnsComeFirstAsText) {
  run({"train", "table.yaml"});
  const std::string kept = predicted({"--input", "t.csv", "--keep", "ID", "class", "data.header=true"});
  EXPECT_TRUE(kept.starts_with("id,input/class,class,probability_no,probability_yes\n000,yes,"));
  EXPECT_TRUE(mentions(kept, {"\nNA,no,", "\n0039,no,"}));
  EXPECT_TRUE(
      mentions(predicted({"--input", "t.csv", "--keep", "id", "--keep", "class", "--batch-size", "7"}, 2),
               {"\n007,no,", "\n0039,no,"}));
  EXPECT_TRUE(
      refuses({"predict", "model", "--input", "t.csv", "--output", "o.csv", "--keep", "di"}, {"'di'", "id"}));
}

TEST_F(PredictionFiles, AFileIsReadWithTheQuotingOfTraining) {
  run({"train", "table.yaml", "data.train.quote=none"});
  dir_.write("q.csv", "text,a\n\"so,1\nit is\",2\n");
  EXPECT_EQ(std::ranges::count(predicted({"--input", "q.csv"}), '\n'), 3);
}

TEST_F(PredictionFiles, ColumnsNameWhatAHeaderLeavesOut) {
  run({"train", "table.yaml"});
  dir_.write("r.tsv", "a\ttext\n17\t1\tx\n4\t2\ty\n33\t3\tz\n");
  EXPECT_TRUE(
      mentions(predicted({"--input", "r.tsv", "--keep", "a", "data.columns=[n,a,text]", "data.header=true"}),
               {"\n1,", "\n2,", "\n3,"}));
}

TEST_F(PredictionFiles, ACsvFileHasTheRequestedLayersBesideTheClasses) {
  run({"train", "table.yaml"});
  EXPECT_TRUE(mentions(predicted({"--input", "t.csv", "--tensor", "dnn/hiddenlayer_0"}),
                       {"probability_yes,dnn/hiddenlayer_0_0,"}));
}

TEST_F(PredictionFiles, AMatrixNeedsNoHeaderAndMayHaveIds) {
  make_model("{type: dense, units: 1, kernel_initializer: ones}", noise({4, 2}), noise({4}));
  for (const char* text : {"1,2\n3,4\n", "1 2\n3 4\n", "p,q\n1,2\n3,4\n", ",p,q\n0,1,2\n1,3,4\n"}) {
    dir_.write("m.txt", text);
    EXPECT_EQ(predicted({"--input", "m.txt"}), "output_0\n3\n7\n") << text;
  }
  dir_.write("m.txt", "p,id,q\n1,x,2\n3,y,4\n");
  EXPECT_EQ(predicted({"--input", "m.txt", "--keep", "id"}), "id,output_0\nx,3\ny,7\n");
}

TEST_F(PredictionFiles, ImagesKeepTheirNamesInTablesAndFolders) {
  make_mirror();
  detail::write_png(dir_ / "in/b/1.jpg", random_bytes({8, 8, 3}, 1));
  detail::write_png(dir_ / "in/a.png", random_bytes({8, 8, 3}, 2));
  const std::string table = predicted({"--input", "in/"});
  EXPECT_TRUE(table.starts_with("output_0_0,") && mentions(table, {",file\n", ",a.png\n", ",b/1.jpg\n"}));
  run({"predict", "model", "--input", "in", "--output", "out", "--batch-size", "1"}, 2);
  EXPECT_EQ(image("out/b/1.png"), image("in/b/1.jpg"));
  EXPECT_EQ(image("out/a.png"), image("in/a.png"));
  EXPECT_TRUE(refuses({"predict", "model", "--input", "in", "--output", "out"}, {"new or empty"}));
  EXPECT_TRUE(refuses({"predict", "model", "--input", "in", "--output", "in/new"}, {"folder of pictures"}));
  fs::copy(dir_ / "in/a.png", dir_ / "in/a.bmp");
  run({"predict", "model", "--input", "in", "--output", "twins"});
  EXPECT_EQ(names_in(dir_ / "twins"), (Names{"a.bmp.png", "a.png.png", "b"}));
  run({"predict", "model", "--input", "in", "--output", "grid.png"});
  EXPECT_GT(image("grid.png").size(), 3 * 8 * 8 * 3);
}

TEST_F(PredictionFiles, ImagesAreDrawnInTheModelsRangeOrRefused) {
  const Names command = {"predict", "model", "--input", "pictures/1.png", "--output", "out"};
  make_mirror("linear", ", input_range: [-1, 1]");
  run(command);
  EXPECT_EQ(image("out/1.png"), image("pictures/1.png"));
  fs::remove_all(dir_ / "out");
  make_mirror("tanh");
  EXPECT_TRUE(refuses(command, {"tanh", "output_range"}));
  make_model("{type: dense, units: 3, kernel_initializer: identity}, {type: rescaling, scale: 255}",
             noise({4, 8, 8, 3}), noise({4, 8, 8, 3}));
  EXPECT_TRUE(refuses(command, {"from 0 to 1", "output_range"}));
  Names advised = command;
  advised.emplace_back("output_range=[0,255]");
  run(advised);
  EXPECT_EQ(image("out/1.png"), image("pictures/1.png"));
}

TEST_F(PredictionFiles, ALongTextIsCutToTheModelsLength) {
  dir_.write("new.csv", "text\nit is bad\nit is bad good good good\nit is good\n");
  for (const char* estimator : {"estimator={type: model, max_words: 3, loss: binary_crossentropy, label: "
                                "class, layers: [{type: embedding, input_dim: 9, output_dim: 2}, {type: gru, "
                                "units: 1, activation: sigmoid}], from_logits: true}",
                                "estimator.feature_columns=[{type: embedding, key: text, words: true, "
                                "dimension: 2, max_values: 3}]"}) {
    dir_.write("t.csv", "text,class\nit is good,yes\nit is bad,no\n");
    run({"train", "table.yaml", "--fresh", "optimizer=sgd", estimator});
    EXPECT_TRUE(mentions(run({"predict", "model", "--input", "new.csv", "--output", "out.csv"}).err,
                         {"cut 1 text to the 3 words", "line 3"}));
    const Names lines = detail::split_at(read_text(dir_ / "out.csv"), '\n');
    EXPECT_EQ(lines.at(1), lines.at(2));
    EXPECT_NE(lines.at(1), lines.at(3));
  }
}

TEST_F(PredictionFiles, AKilledCommandLeavesNothingOnceAnotherHasRun) {
  run({"train", "gan.yaml"});
  fs::create_directory(dir_ / "out");
  const Background job(
      {LOCKSTEP, "generate", "model", "--caption", "red", "--count", "1e7", "--output", "out/a.npy"},
      dir_.path());
  await("the output to grow", [&] { return job.bytes_written() > 1 << 20; });
  job.send(SIGKILL);
  job.result();
  run({"generate", "model", "--caption", "red", "--output", "out/b.npy"});
  EXPECT_EQ(names_in(dir_ / "out"), Names{"b.npy"});
}

}  // namespace
}  // namespace lockstep::test

#include "support/workspace.h"

namespace lockstep::test {
namespace {

constexpr const char* kFixtures = SOURCE_DIR "/tests/fixtures/";

class Export : public Workspace {
 protected:
  std::string predicted(const std::string& model, const std::string& input, int ranks = 0) const {
    run({"predict", model, "--input", input, "--output", "out.jsonl"}, ranks);
    return read_text(dir_ / "out.jsonl");
  }
};

TEST_F(Export, AFilePredictsAsItsDirectoryDidOnAnyRankCount) {
  run({"train", "dnn.yaml"});
  const std::string expected = predicted("model", "x.npy");
  const Table numbers = jsonl_numbers(dir_ / "out.jsonl");
  run({"export", "model", "--output", "a.lockstep"}, 2);
  fs::remove_all(dir_ / "model");
  EXPECT_EQ(predicted("a.lockstep", "x.npy"), expected);
  predicted("a.lockstep", "x.npy", 3);
  EXPECT_TRUE(near(jsonl_numbers(dir_ / "out.jsonl"), numbers));
  run({"export", "a.lockstep", "--output", "b.lockstep"});
  EXPECT_EQ(read_text(dir_ / "b.lockstep"), read_text(dir_ / "a.lockstep"));
}

TEST_F(Export, AGeneratorKeepsItsWords) {
  const std::string model = cat(kFixtures, "v1/gan");
  run({"export", model, "--output", "gan.lockstep"});
  run({"generate", model, "--caption", "a red bag", "--output", "a.npy"});
  run({"generate", "gan.lockstep", "--caption", "a red bag", "--output", "b.npy"});
  EXPECT_EQ(read_npy("b.npy"), read_npy("a.npy"));
}

TEST_F(Export, ATableModelKeepsHowItsFilesAreReadButNotWhereTheyWere) {
  dir_.write("secret.csv", "1,red,a\n2,n/k,b\n3,blue,a\n4,red,b\n");
  dir_.write("table.yaml", R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [3], label: kind}
data: {train: {format: csv, path: secret.csv, columns: [size, colour, kind], replace: {colour: {n/k: red}}}}
train: {batch_size: 4, steps: 2}
)");
  dir_.write("new.csv", "2,n/k\n7,blue\n");
  run({"train", "table.yaml"});
  run({"export", "model", "--output", "table.lockstep"});
  EXPECT_EQ(predicted("table.lockstep", "new.csv"), predicted("model", "new.csv"));
  EXPECT_EQ(occurrences(read_text(dir_ / "table.lockstep"), "secret"), 0);
}

TEST_F(Export, AKerasFileWithOpenSizesNeedsItsShape) {
  const std::string model = cat(kFixtures, "keras/any_length-3.16.keras");
  EXPECT_TRUE(refuses({"export", model, "--output", "a.lockstep"}, {"any size", "--input-shape"}));
  run({"export", model, "--input-shape", "6,2", "--output", "a.lockstep"});
  detail::write_npy(dir_ / "steps.npy", noise({3, 6, 2}));
  EXPECT_EQ(predicted("a.lockstep", "steps.npy"), predicted(model, "steps.npy"));
}

TEST_F(Export, AFileOfVersion1StillPredicts) {
  predicted(cat(kFixtures, "v2/table.lockstep"), cat(kFixtures, "v2/table.csv"));
  EXPECT_TRUE(
      near(jsonl_numbers(dir_ / "out.jsonl"), jsonl_numbers(cat(kFixtures, "v2/table_predictions.jsonl"))));
}

TEST_F(Export, DamageAndMisuseAreRefused) {
  const std::string whole = read_text(cat(kFixtures, "v2/table.lockstep"));
  const auto refused = [&](const std::string& bytes, std::string_view cause) {
    dir_.write("bad.lockstep", bytes);
    return refuses({"explain", "bad.lockstep"}, {"bad.lockstep", cause});
  };
  for (const std::size_t at :
       {std::size_t{3}, whole.size() / 2, whole.find("format: csv"), whole.size() - 1}) {
    std::string flipped = whole;
    flipped.at(at) ^= 1;
    EXPECT_TRUE(refused(flipped, "damaged")) << at;
    EXPECT_TRUE(refused(whole.substr(0, at), "damaged")) << at;
  }
  EXPECT_TRUE(refused(whole + "\x10\x03", "version 3"));  // of a field that is repeated, the last counts
  EXPECT_TRUE(refuses({"evaluate", "bad.lockstep"}, {"only predicts"}));
  EXPECT_TRUE(
      refuses({"export", cat(kFixtures, "v1/gan"), "--output", "a.pb"}, {"a.pb", ".onnx", ".lockstep"}));
}

using Report = Workspace;

TEST_F(Report, HasTheCurvesTheMatrixAndTheJobWithNamesAsText) {
  dir_.write("rows.csv", "<script>x</script>,kind\n1.5,<img src=a>\n2.5,b&c\n3.5,<img src=a>\n4.5,d\n");
  dir_.write("table.yaml", R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [3], label: kind, feature_columns: [{type: numeric, key: <script>x</script>}]}
data: {train: {format: csv, path: rows.csv}, eval: {format: csv, path: rows.csv}}
train: {batch_size: 4, steps: 3, log_every: 1}
)");
  run({"train", "table.yaml"});
  const std::string page = read_text(dir_ / "model/report.html");
  EXPECT_TRUE(
      mentions(page, {"up to step 3", "<figcaption>loss", "<th>accuracy", "Confusion matrix",
                      "<th>&#60;img src=a&#62;<th>b&#38;c<th>d", "&#60;script&#62;x", "hidden_units"}));
  for (const char* markup : {"<script", "<img", "href", "://"})
    EXPECT_EQ(occurrences(page, markup), 0) << markup;
}

TEST_F(Report, ARunGoesOnWithoutItsDashboards) {
  run({"train", "dnn.yaml", "train.steps=1"});
  for (const char* name : {"model/tensorboard", "model/report.html"}) fs::remove_all(dir_ / name);
  dir_.write("model/tensorboard", "a file where the folder belongs");
  dir_.write("model/report.html/file", "and the other way round");
  EXPECT_TRUE(mentions(run({"train", "dnn.yaml"}).err,
                       {"without TensorBoard's events", "report.html is not up to date"}));
  EXPECT_EQ(training_log(dir_ / "model").at("step").size(), 4);
}

using Compiling = Workspace;

TEST_F(Compiling, IdenticalLayersShareOneDnnsCode) {
  detail::write_npy(dir_ / "x.npy", noise({11, 20, 20, 32}));
  const auto kernels_made = [&](int layers) {
    std::string job = "estimator={type: model, loss: sparse_categorical_crossentropy, layers: [";
    for (int layer = 0; layer < layers; ++layer)
      job += "{type: conv2d, filters: 32, kernel_size: 5, padding: same}, ";
    job += "{type: global_average_pooling2d}, {type: dense, units: 3, activation: softmax}]}";
    const Names command = {"ONEDNN_VERBOSE=profile_create",
                           LOCKSTEP,
                           "explain",
                           "dnn.yaml",
                           job,
                           "data={train: {format: npy, features: x.npy, labels: y.npy}}"};
    return occurrences(run_command(command, 0, dir_.path()).out, "cache_miss");
  };
  EXPECT_GT(kernels_made(3), 0);
  EXPECT_EQ(kernels_made(6), kernels_made(3));
}

using Manual = Workspace;

TEST_F(Manual, HasTheKeysThatTheSchemaHas) {
  EXPECT_TRUE(mentions(read_text(SOURCE_DIR "/docs/jobs.md"), {run({"schema", "--markdown"}).out}));
}

using Plot = Workspace;

TEST_F(Plot, NeedsGraphvizOnlyForPictures) {
  run({"explain", "dnn.yaml", "--plot", "model.dot"});
  EXPECT_TRUE(mentions(read_text(dir_ / "model.dot"), {"digraph", "hiddenlayer_0"}));
  const CommandResult result =
      run_command({"PATH=/nowhere", LOCKSTEP, "explain", "dnn.yaml", "--plot", "model.svg"}, 0, dir_.path());
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_TRUE(mentions(result.err, {"needs Graphviz"}));
  EXPECT_TRUE(refuses({"explain", "dnn.yaml", "--plot", "model.txt"}, {"model.txt", ".svg"}));
}

}  // namespace
}  // namespace lockstep::test

#include <cmath>

#include "lockstep/op_library.h"
#include "support/harness.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class PluginOps : public testing::Test {
 protected:
  PluginOps() {
    load_op_library(EXAMPLE_OPS);
    load_op_library(TEST_OPS);
  }

  Tensor x_ = float_input("x", {kB, 3});
  Tensor w_ = float_input("w", {3});
};

TEST_F(PluginOps, ValuesAndGradientsEqualThoseOfTheSameFormulaInGraphOps) {
  const auto graph_of = [&](const Tensor& scaled, const Tensor& shifted, const Tensor& snaked) {
    const Tensor loss = sum(sin(scaled) * shifted + square(snaked));
    const Tensors slopes = gradients(loss, {x_, w_});
    return Graph({loss, slopes[0], slopes[1]});
  };
  const Tensors both = plugin_op("scale_and_shift", {x_, w_}, {{{"offset", 2}}});
  const Graph plugged = graph_of(both[0], both[1], plugin_op("snake", {x_}, {{{"frequency", 1.5}}})[0]);
  const Graph built = graph_of(x_ * w_, x_ + 2, x_ + square(sin(1.5 * x_)) / 1.5);
  for (const std::int64_t batch : {2, 7}) {  // of three ranks, one has no row of the first
    const Feed feed = random_feed(built, batch);
    for (const int ranks : {1, 3}) {
      const Outcome outcome = run(plugged, feed, {.ranks = ranks});
      EXPECT_TRUE(close(outcome.outputs, run(built, feed, judge()).outputs, 1e-5));
      EXPECT_TRUE(outcome.report.fallbacks.empty());
    }
  }
}

TEST_F(PluginOps, AnOpThatMixesRowsGetsTheWholeBatch) {
  const Graph graph(plugin_op("zero_out", {x_}, {.dtype = DType::int32}));
  const Outcome outcome =
      run(graph, {3, {{"x", floats({3, 3}, {5.5, 2, 3, 4, 5, 6, 7, 8, 9})}}}, {.ranks = 3});
  EXPECT_EQ(outcome.outputs[0], floats({3, 3}, {5, 0, 0, 0, 0, 0, 0, 0, 0}));
  ASSERT_EQ(outcome.report.fallbacks.size(), 1);
  EXPECT_EQ(outcome.report.fallbacks[0].op, "plugin:zero_out");
}

TEST_F(PluginOps, RealResultsOfIntegersStayReal) {
  const Tensor y = plugin_op("snake", {constant(1, DType::int32)}, {.dtype = DType::float32})[0];
  EXPECT_NEAR(run(Graph({y}), {}).outputs[0].at(0), 1 + std::pow(std::sin(1), 2), 1e-6);
}

TEST_F(PluginOps, LibrariesWhoseStructsHaveOneNameKeepTheirOwnDefaults) {
  load_op_library(FILL_2);
  load_op_library(FILL_3);
  const Graph graph({plugin_op("fill_2", {w_})[0], plugin_op("fill_3", {w_})[0]});
  EXPECT_EQ(run(graph, random_feed(graph, 1)).outputs,
            (Arrays{floats({3}, {2, 2, 2}), floats({3}, {3, 3, 3})}));
}

TEST_F(PluginOps, FaultsNameTheOp) {
  EXPECT_TRUE(rejects([&] { plugin_op("snak", {x_}); }, {"'snak'", "snake"}));
  EXPECT_TRUE(rejects([&] { plugin_op("snake", {x_, x_}); }, {"snake", "1 input"}));
  EXPECT_TRUE(rejects([&] { plugin_op("snake", {x_}, {{{"frequncy", 1}}}); }, {"'frequncy'", "frequency"}));
  EXPECT_TRUE(rejects([&] { plugin_op("snake", {x_}, {{{"frequency", -1}}}); }, {"snake", "above 0"}));
  EXPECT_TRUE(rejects([&] { plugin_op("zero_out", {x_}); }, {"zero_out", "expected int32, found float32"}));
  EXPECT_TRUE(rejects([&] { plugin_op("scale_and_shift", {x_, w_}); }, {"'offset' is required"}));
  EXPECT_TRUE(
      rejects([&] { plugin_op("scale_and_shift", {x_, w_}, {{{"offset", 0.5}}}); }, {"offset", "integer"}));
  EXPECT_TRUE(
      rejects([&] { gradients(sum(plugin_op("complain", {x_})[0]), {x_}); }, {"'complain'", "no gradient"}));
  const Tensor slope = gradients(sum(plugin_op("snake", {x_})[0]), {x_})[0];
  EXPECT_TRUE(rejects([&] { gradients(sum(slope), {x_}); }, {"'snake'", "second derivative"}));
}

TEST_F(PluginOps, AKernelsFailureIsReported) {
  const Graph graph(plugin_op("complain", {x_}, {{{"about", "the weather"}}}));
  try {
    run(graph, random_feed(graph, 2));
    FAIL() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_TRUE(mentions(error.what(), {"'complain' failed: the weather"}));
  }
}

TEST_F(PluginOps, ALibraryThatCannotServeIsRefused) {
  const ScratchDir dir;
  fs::copy_file(EXAMPLE_OPS, dir / "copy.so");
  EXPECT_TRUE(rejects([&] { load_op_library(dir / "absent.so"); }, {"absent.so", "no such file"}));
  EXPECT_TRUE(rejects([&] { load_op_library(dir.write("text.so", "text")); }, {"text.so", "shared library"}));
  EXPECT_TRUE(rejects([&] { load_op_library(LATER_ABI); }, {"later_abi", "version 2", "version 1"}));
  EXPECT_TRUE(
      rejects([&] { load_op_library(dir / "copy.so"); }, {"copy.so", "'zero_out' is already loaded"}));
  EXPECT_NO_THROW(load_op_library(EXAMPLE_OPS));
}

class PluginJobs : public Workspace {
 protected:
  PluginJobs() {
    Array large = noise({11, 4});
    for (float& value : large.values<float>()) value = 3 + value * 6;
    write_npy(dir_ / "large.npy", large);
    fs::copy_file(EXAMPLE_OPS, dir_ / "ops.so");
    dir_.write("job.yaml", R"(model_dir: model
plugins: [ops.so]
estimator:
  type: model
  loss: sparse_categorical_crossentropy
  layers:
    - {type: plugin, op: zero_out, dtype: int32, name: zeroed}
    - {type: add, inputs: [input, zeroed]}
    - {type: dense, units: 16, name: hidden}
    - {type: plugin, op: snake, attributes: {frequency: 2}}
    - {type: dense, units: 3, activation: softmax, trainable: false}
optimizer: {type: adam, learning_rate: 0.02}
data: {train: {format: npy, features: large.npy, labels: y.npy}}
train: {batch_size: 11, steps: 150, log_every: 1}
)");
  }

  Table predicted(const std::string& model, int ranks) const {
    run({"predict", model, "plugins=ops.so", "--input", "large.npy", "--tensor", "zeroed", "--output",
         "out.jsonl"},
        ranks);
    return jsonl_numbers(dir_ / "out.jsonl");
  }
};

TEST_F(PluginJobs, TrainThroughTheOpsAndPredictAlikeOnOneRankAndOnThree) {
  run({"train", "job.yaml"});
  const Numbers losses = training_log(dir_ / "model").at("loss");
  EXPECT_LT(losses.back(), losses.front() / 5);  // only the layer before `snake` learns

  const Table alone = predicted("model", 0);
  EXPECT_GE(alone.at("zeroed").front(), 3);
  EXPECT_EQ(std::ranges::count(alone.at("zeroed"), 0), 43);
  EXPECT_TRUE(near(predicted("model", 3), alone));
  run({"export", "model", "plugins=[ops.so]", "--output", "model.lockstep"});
  EXPECT_EQ(predicted("model.lockstep", 0), alone);
  EXPECT_TRUE(
      refuses({"export", "model", "plugins=ops.so", "--output", "model.onnx"}, {"'zeroed'", "zero_out"}));
}

TEST_F(PluginJobs, AModelNeverLoadsALibraryByItself) {
  run({"train", "job.yaml", "train.steps=1"});
  EXPECT_TRUE(refuses({"predict", "model", "--input", "large.npy", "--output", "out.npz"},
                      {"'zero_out'", "plugins="}));
  EXPECT_TRUE(refuses({"train", "model", "train.steps=2"}, {"'zero_out'", "plugins="}));
  run({"train", "model", "train.steps=2", "plugins=ops.so"});
  EXPECT_EQ(training_log(dir_ / "model").at("step"), (Numbers{1, 2}));
}

TEST_F(PluginJobs, FaultsAreFoundBeforeTraining) {
  EXPECT_TRUE(
      refuses({"train", "job.yaml", "plugins=absent.so"}, {"plugins", "absent.so", "no such file"}, 2));
  EXPECT_TRUE(refuses({"train", "job.yaml", "estimator.layers.3={type: plugin, op: zero_out, dtype: int32}"},
                      {"'zero_out'", "no gradient"}));
  EXPECT_FALSE(fs::exists(dir_ / "model"));
}

}  // namespace
}  // namespace lockstep::test

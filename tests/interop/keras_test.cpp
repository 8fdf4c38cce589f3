#include "lockstep/keras.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "interop/keras_fixtures.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/estimator.h"
#include "lockstep/job.h"
#include "lockstep/layers.h"
#include "lockstep/ops.h"
#include "support/command.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/thread_communicator.h"

namespace lockstep::test {
namespace {

using detail::cat;

std::string save_all(const ScratchDir& folder, const std::string& fixture, const char* part) {
  std::vector<std::string> files;
  for (const Array& array : recorded(fixture, part))
    detail::write_npy(folder / files.emplace_back(cat(part, files.size(), ".npy")), array);
  return cat('[', detail::join(files), ']');
}

/// The training that make.py gave the model in Keras.
std::filesystem::path write_job(const ScratchDir& folder, const std::string& fixture) {
  return folder.write(
      "job.yaml",
      cat("model_dir: run\nestimator: {type: model, model: '", keras_fixture(fixture), "', loss: mse}\n",
          "optimizer: {type: sgd, learning_rate: 0.05}\ntrain: {batch_size: 5, steps: 2}\n",
          "data: {train: {format: npy, features: ", save_all(folder, fixture, "inputs"),
          ", labels: ", save_all(folder, fixture, "labels"), "}}\n"));
}

/// The fixture's inputs under the names that its job gave them.
Dataset inputs_for(const Predictor& predictor, const std::string& fixture) {
  std::vector<data::NamedArray> columns;
  for (const Array& array : recorded(fixture, "inputs"))
    columns.push_back({predictor.inputs()[columns.size()].name, array});
  return data::from_arrays(std::move(columns));
}

class Fixture : public testing::TestWithParam<std::string> {};

TEST_P(Fixture, PredictsAsKerasDoes) {
  const Predictor predictor = Predictor::load(keras_fixture(GetParam()));
  for (const std::int64_t batch : {5, 2})
    EXPECT_TRUE(matches(predictor.predict(as_dataset(recorded(GetParam(), "inputs")).batch(batch)),
                        recorded(GetParam(), "outputs")));
}

TEST_P(Fixture, BuildsTheSameGraphFromItsDescription) {
  const auto graph_of = [](const detail::Import& model) {
    Tensors inputs, outputs;
    for (const Array& array : recorded(GetParam(), "inputs")) inputs.push_back(constant(array));
    const auto trace = std::make_shared<detail::Trace>(Mode::train);
    detail::Freezing freezing;
    for (const auto& output : model.build(trace->root(), inputs, freezing, {}))
      outputs.push_back(output.tensor);
    return to_string(detail::Graph(outputs, trace->updates()));
  };
  const detail::ImportPtr model = detail::open_import(keras_fixture(GetParam()));
  EXPECT_EQ(graph_of(*detail::described_import(model->description())), graph_of(*model));
}

TEST_P(Fixture, TrainsOnThreeRanksAsKerasDoes) {
  const ScratchDir folder;
  const std::filesystem::path job = write_job(folder, GetParam());
  on_thread_ranks(3, [&](Communicator& ranks) { Job(job, {}, {std::shared_ptr<void>(), &ranks}).train(); });
  const Predictor predictor = Predictor::load(folder / "run");
  EXPECT_TRUE(matches(predictor.predict(inputs_for(predictor, GetParam())), recorded(GetParam(), "trained")));
}

INSTANTIATE_TEST_SUITE_P(Keras, Fixture, testing::ValuesIn(keras_fixtures()), [](const auto& fixture) {
  std::string name = fixture.param;
  std::ranges::replace_if(name, [](char letter) { return letter == '-' || letter == '.'; }, '_');
  return name;
});

TEST(KerasPredictor, ServesSeveralThreadsAndLengthsAtOnce) {
  const std::string fixture = "any_length-3.16.keras";
  const Predictor predictor = Predictor::load(keras_fixture(fixture));
  EXPECT_EQ(predictor.inputs().front().dims, (Dims{-1, 2}));
  const Dataset rows = as_dataset(recorded(fixture, "inputs"));
  const std::vector<Array> expected = recorded(fixture, "outputs");
  std::vector<std::jthread> threads;
  for (const std::int64_t batch : {1, 2, 2, 5}) {
    threads.emplace_back([&, batch] {
      for (int round = 0; round < 5; ++round) {
        EXPECT_TRUE(matches(predictor.predict(rows.batch(batch)), expected));
        const Dataset longer = as_dataset({Array(DType::float64, {batch, 9 + round, 2})});
        EXPECT_EQ(predictor.predict(longer, {"filters"})["filters"].dims(), (Dims{batch, 8 + round, 2}));
      }
    });
  }
}

TEST(KerasPredictor, GivesALayersActivationsFromTheFileAndFromACheckpoint) {
  const std::string fixture = "nested-3.16.keras";
  const ScratchDir folder;
  Job(write_job(folder, fixture), {"optimizer.learning_rate=0", "estimator.freeze=[block]"}).train();
  const Predictor from_file = Predictor::load(keras_fixture(fixture));
  const Predictor stored = Predictor::load(folder / "run");
  const std::vector<std::string> layers = {"block/inside", "subtract"};
  const Predictions all = from_file.predict(inputs_for(from_file, fixture), layers);
  EXPECT_EQ(all["subtract"], all["output_0"]);
  EXPECT_EQ(all["block/inside"], stored.predict(inputs_for(stored, fixture), layers)["block/inside"]);
  EXPECT_TRUE(rejects([&] { stored.predict(inputs_for(stored, fixture), {"inside"}); },
                      {"'inside'", "block/inside"}));
}

TEST(KerasJob, EachOutputMayHaveALossAndAWeight) {
  const std::string fixture = "operators-3.16.keras";
  const ScratchDir folder;
  const std::filesystem::path job = write_job(folder, fixture);
  const std::vector<std::string> keys = {
      "estimator.loss=[mse, mae, mae]", "estimator.loss_weights=[0, 0, 3]", "optimizer.learning_rate=0",
      cat("data.eval={format: npy, features: ", folder / "inputs0.npy", ", labels: [", folder / "labels0.npy",
          ", ", folder / "labels1.npy", ", ", folder / "labels2.npy", "]}")};
  const Array output = recorded(fixture, "outputs")[2];
  const Array labels = recorded(fixture, "labels")[2];
  double error = 0;
  for (std::int64_t at = 0; at < output.size(); ++at)
    error += std::abs(output.at(at) - labels.at(at)) / static_cast<double>(output.size());
  EXPECT_NEAR(Job(job, keys).train()->at("loss"), 3 * error, 1e-5);
  EXPECT_TRUE(
      rejects([&] { Job(job, {"estimator.loss=[mse, mae]"}).train(); }, {"estimator.loss", "3 outputs"}));
}

TEST(KerasJob, LabelsMayNotContradictTheOutputsNames) {
  const ScratchDir folder;
  const std::filesystem::path job = write_job(folder, "nested-3.16.keras");
  const std::string swapped = cat("data.train.labels={average: ", folder / "labels1.npy",
                                  ", subtract: ", folder / "labels0.npy", '}');
  EXPECT_TRUE(rejects([&] { Job(job, {swapped}).train(); }, {"outputs are subtract, average"}));
}

TEST(KerasJob, ASoftmaxIsNotTakenForLogits) {
  const ScratchDir folder;
  const std::filesystem::path job = write_job(folder, "any_length-3.16.keras");
  detail::write_npy(folder / "labels0.npy", Array(DType::int32, {5}));
  EXPECT_TRUE(rejects(
      [&] {
        Job(job, {"estimator.loss=sparse_categorical_crossentropy", "estimator.from_logits=true"}).train();
      },
      {"'dense' is softmax", "expects logits"}));
}

TEST(KerasJob, TrainedWeightsGoBackIntoTheFileAndWarmStartFromIt) {
  const std::string fixture = "nested-3.16.keras";
  const ScratchDir folder;
  const std::filesystem::path job = write_job(folder, fixture);
  Job(job).train();
  ASSERT_EQ(run_command({LOCKSTEP, "export", folder / "run", "--output", folder / "trained.keras"}).exit_code,
            0);
  Job(job, {cat("model_dir=", folder / "warm"), "optimizer.learning_rate=0", "estimator.freeze=['*']",
            "estimator.unfreeze=[shared]", cat("train.warm_start_from=", folder / "trained.keras")})
      .train();
  for (const char* model : {"trained.keras", "warm"}) {
    const Predictor predictor = Predictor::load(folder / model);
    EXPECT_TRUE(matches(predictor.predict(inputs_for(predictor, fixture)), recorded(fixture, "trained")))
        << model;
  }
}

TEST(KerasModel, IsAFrozenPartOfAModelFunction) {
  const std::string fixture = "any_length-3.16.keras";
  const KerasModel base(keras_fixture(fixture));
  const auto model_fn = [&](const Scope& scope, const Features& features, const Features& /*labels*/) {
    const Tensor kept = base(scope.in("base").frozen(), {features.only()}).front();
    return EstimatorSpec{.predictions = {{"kept", kept}},
                         .loss = mean(layers::dense(scope, kept, {.units = 1})),
                         .optimizer = optimizers::sgd({.learning_rate = 1})};
  };
  const ScratchDir folder;
  const Estimator estimator(model_fn, {.model_dir = folder / "run", .quiet = true});
  const Dataset rows = as_dataset(recorded(fixture, "inputs")).batch(5);
  estimator.train(rows, {.steps = 2});
  EXPECT_TRUE(matches(estimator.predict(rows), recorded(fixture, "outputs")));
}

}  // namespace
}  // namespace lockstep::test

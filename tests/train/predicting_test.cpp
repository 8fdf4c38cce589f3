// Inputs for prediction alone, other sizes, seeds, and models that train on combined data sets.

#include <algorithm>
#include <cmath>
#include <random>

#include "lockstep/detail/text.h"
#include "support/models.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

Tensor conv3x3(const Scope& scope, const Tensor& x) {
  return layers::conv2d(scope, x, {.filters = 3, .kernel_size = 3, .padding = Padding::same});
}

/// Predicts its encoder's output from "x", and its decoder's from "latent".
EstimatorSpec autoencoder(const Scope& scope, const Features& features, const Features& /*labels*/) {
  const auto decode = [&](const Tensor& z) { return layers::dense(scope.in("decoder"), z, {.units = 4}); };
  const Tensor code = layers::dense(scope.in("encoder"), features.only(), {.units = 2});
  if (scope.mode() == Mode::predict) {
    const Tensor latent = prediction_input(scope, "latent", {2});
    return {.predictions = {{"code", code},
                            {"decoded", decode(latent)},
                            {"sample", latent + random_normal(scope.random(), latent.shape())}}};
  }
  return {.loss = mean(square(decode(code) - features.only())), .optimizer = optimizers::sgd()};
}

EstimatorSpec translator(const Scope& scope, const Features& features, const Features& labels) {
  const Tensor y = conv3x3(scope, features["input"]);
  if (scope.mode() == Mode::predict) return {.predictions = {{"output", y}}};
  return {.loss = mean(abs(y - (labels.empty() ? features["target"] : labels.only()))),
          .optimizer = optimizers::sgd()};
}

/// The 3 x 3 convolution of one image with zero padding, by its definition.
Numbers convolved(const Array& image, const Table& variables) {
  const std::int64_t height = image.dims()[1], width = image.dims()[2];
  Numbers result;
  for (std::int64_t at = 0; at < image.size(); ++at) {
    double sum = variables.at("conv2d/bias")[at % 3];
    for (std::int64_t tap = 0; tap < 27; ++tap) {
      const std::int64_t y = at / 3 / width + tap / 9 - 1, x = at / 3 % width + tap / 3 % 3 - 1;
      if (y >= 0 && y < height && x >= 0 && x < width)
        sum += image.at((y * width + x) * 3 + tap % 3) * variables.at("conv2d/kernel")[tap * 3 + at % 3];
    }
    result.push_back(sum);
  }
  return result;
}

Dataset image_pairs(std::int64_t height, std::int64_t width) {
  return data::from_arrays(
             {{"input", noise({2, height, width, 3})}, {"target", noise({2, height, width, 3}, 2)}})
      .batch(2);
}

class Predicting : public Workspace {
 protected:
  Estimator trained(const ModelFn& model_fn, const Dataset& dataset) const {
    Estimator estimator(model_fn, config_);
    estimator.train(dataset, {.steps = 2});
    return estimator;
  }
  Estimator trained_autoencoder() const {
    return trained(autoencoder, data::from_arrays({{"x", noise({6, 4})}}).batch(3));
  }

  RunConfig config_ = config_in(dir_ / "m");
  Array latent_ = noise({5, 2}, 4);
};

TEST_F(Predicting, AnInputForPredictionAloneWorksWithAndWithoutTheCode) {
  const Estimator estimator = trained_autoencoder();
  estimator.train(data::from_arrays({{"x", noise({6, 4})}}).batch(3), {.steps = 3});
  const Table variables = stored_variables(dir_ / "m", 3);
  Numbers expected;
  for (int at = 0; at < 20; ++at) {
    const Numbers& kernel = variables.at("decoder/dense/kernel");
    expected.push_back(variables.at("decoder/dense/bias")[at % 4] + latent_.at(at / 4 * 2) * kernel[at % 4] +
                       latent_.at(at / 4 * 2 + 1) * kernel[4 + at % 4]);
  }
  const Predictions both = estimator.predict(data::from_arrays({{"latent", latent_}, {"x", noise({5, 4})}}));
  EXPECT_TRUE(near(numbers(both["decoded"]), expected));

  const Predictor stored = Predictor::load(dir_ / "m", config_);
  EXPECT_EQ(detail::names_of(stored.inputs()), (Names{"x", "latent"}));
  EXPECT_EQ(detail::names_of(stored.inputs({"decoded"})), Names{"latent"});
  EXPECT_EQ(stored.predict({{"latent", latent_}}, {.outputs = {"decoded"}})["decoded"], both["decoded"]);
  EXPECT_TRUE(rejects([&] { stored.predict({{"x", noise({5, 4})}}); }, {"'latent'", "the data has x"}));
  EXPECT_TRUE(rejects([&] { stored.inputs({"decodd"}); }, {"no prediction 'decodd'", "decoded"}));

  stored.export_model(dir_ / "decoder.lockstep", {.outputs = {"decoded"}});
  const Predictor exported = Predictor::load(dir_ / "decoder.lockstep", config_);
  EXPECT_EQ(exported.outputs(), Names{"decoded"});
  EXPECT_EQ(exported.predict({{"latent", latent_}})["decoded"], both["decoded"]);
  stored.export_model(dir_ / "decoder.onnx", {.outputs = {"decoded"}});
  EXPECT_TRUE(mentions(read_text(dir_ / "decoder.onnx"), {"latent"}));
}

TEST_F(Predicting, TheCommandTakesSuchAnInputAndASeed) {
  const Predictor predictor = trained_autoencoder().predictor();
  detail::write_npy(dir_ / "latent.npy", latent_);
  run({"predict", "m", "--input", "latent.npy", "--prediction", "sample", "--seed", "8", "--output",
       "o.jsonl"});
  EXPECT_TRUE(near(jsonl_numbers(dir_ / "o.jsonl").at("sample"),
                   numbers(predictor.predict({{"latent", latent_}}, {8, {"sample"}})["sample"])));
}

TEST_F(Predicting, AFaultyDeclarationIsRefusedBeforeTraining) {
  const auto train_with = [&](const std::function<Tensor(const Scope&)>& declare) {
    return [this, declare] {
      const auto model_fn = [&](const Scope& scope, const Features& features, const Features&) {
        const Tensor y = layers::dense(scope, features.only(), {.units = 1});
        return EstimatorSpec{{{"y", declare(scope)}}, mean(y), optimizers::sgd()};
      };
      trained(model_fn, labelled_rows(4).batch(2));
    };
  };
  EXPECT_TRUE(rejects(train_with([](const Scope& scope) { return prediction_input(scope, "t"); }),
                      {"'t' exists only in Mode::predict"}));
  const auto twice = [](const Scope& scope) {
    if (scope.mode() != Mode::predict) return Tensor();
    return concat({prediction_input(scope, "t", {1}), prediction_input(scope, "t", {2})}, 1);
  };
  EXPECT_TRUE(rejects(train_with(twice), {"declares 't'", "[1]", "[2]"}));
}

TEST_F(Predicting, RecalibrationRefusesSuchAnInput) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const bool predicts = scope.mode() == Mode::predict;
    const Tensor y =
        layers::batch_norm(scope, predicts ? prediction_input(scope, "z", {4}) : features.only());
    return EstimatorSpec{{{"y", y}}, mean(square(y)), optimizers::sgd()};
  };
  const Dataset rows = labelled_rows(4).batch(4);
  EXPECT_TRUE(rejects([&] { trained(model_fn, rows).recalibrate(rows); }, {"'z'", "prediction alone"}));
}

TEST_F(Predicting, ASeedDecidesTheNoiseOfOneCall) {
  const Predictor predictor = trained_autoencoder().predictor();
  const auto sample = [&](const Predictor& from, std::optional<std::int64_t> seed) {
    return from.predict({{"latent", latent_}}, {seed, {"sample"}})["sample"];
  };
  const Array usual = sample(predictor, {}), with_8 = sample(predictor, 8);
  EXPECT_NE(with_8, usual);
  EXPECT_EQ(sample(predictor, {}), usual);
  EXPECT_EQ(sample(predictor, config_.seed), usual);
  RunConfig other = config_;
  other.seed = 8;
  EXPECT_EQ(sample(Predictor(other), {}), with_8);
  on_ranks(3, config_, [&](const RunConfig& config) {
    const Predictor shared(config);
    EXPECT_EQ(sample(shared, 8), with_8);
    EXPECT_TRUE(rejects([&] { sample(shared, rank_of(*config.communicator)); }, {"seed is 1, but 0"}));
  });
}

TEST_F(Predicting, AConvolutionalModelTakesAnySize) {
  const Predictor predictor = trained(translator, image_pairs(8, 8)).predictor();
  const Table variables = stored_variables(dir_ / "m", 2);
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 24; ++trial) {
    const Array image =
        noise({1, 2 + static_cast<int>(random() % 4) * 3, 2 + static_cast<int>(random() % 4) * 3, 3}, trial);
    const Array output = predictor.predict({{"image", image}})["output"];
    EXPECT_EQ(output.dims(), image.dims());
    EXPECT_TRUE(near(numbers(output), convolved(image, variables)));
  }
  const Dataset larger = image_pairs(12, 5);
  const Array alone = predictor.predict(larger)["output"];
  on_ranks(3, config_, [&](const RunConfig& config) {
    EXPECT_EQ(Estimator(translator, config).predict(larger)["output"], alone);
  });
}

TEST_F(Predicting, EvaluationTakesAnotherSize) {
  const Estimator estimator = trained(translator, image_pairs(8, 8));
  const Dataset larger = image_pairs(12, 10);
  const Numbers output = numbers(estimator.predict(larger)["output"]),
                target = numbers(noise({2, 12, 10, 3}, 2));
  double error = 0;
  for (std::size_t at = 0; at < output.size(); ++at) error += std::abs(output[at] - target[at]) / 720;
  EXPECT_NEAR(estimator.evaluate(larger).at("loss"), error, 1e-5);
  const Metrics during = estimator.train_and_evaluate(image_pairs(8, 8), larger, {.steps = 3});
  EXPECT_EQ(during.at("loss"), estimator.evaluate(larger).at("loss"));
  EXPECT_TRUE(rejects([&] { estimator.train(larger, {.steps = 4}); }, {"[12, 10, 3]", "[8, 8, 3]"}));
}

TEST_F(Predicting, AModelThatIsTiedToItsSizeNamesTheVariable) {
  const auto flat = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor y = layers::dense(scope, layers::flatten(features["input"]), {.units = 1});
    return EstimatorSpec{{{"y", y}}, mean(y), optimizers::sgd()};
  };
  const Estimator estimator = trained(flat, image_pairs(4, 8));
  EXPECT_TRUE(rejects([&] { estimator.predict(image_pairs(8, 8)); },
                      {"array 'input'", "[8, 8, 3]", "[4, 8, 3]", "'dense/kernel'", "[192, 1]", "[96, 1]"}));
  EXPECT_TRUE(
      rejects([&] { estimator.predict(image_pairs(8, 4)); }, {"depend on the size", "'dense/kernel'"}));
  EXPECT_TRUE(rejects([&] { estimator.evaluate(image_pairs(8, 4)); }, {"'dense/kernel'"}));
}

TEST_F(Predicting, AReshapeDoesNotHideATransposedInput) {
  for (const Shape& target : {Shape{Dim::batch(), 96}, Shape{Dim::batch(), -1, 3}}) {
    const auto reshaped = [&](const Scope& scope, const Features& features, const Features&) {
      const Tensor y = layers::dense(scope, reshape(features["input"], target), {.units = 1});
      return EstimatorSpec{{{"y", y}}, mean(y), optimizers::sgd()};
    };
    Trainer trainer(reshaped, {.quiet = true}, image_pairs(4, 8));
    const Dataset channels_first = data::from_arrays({{"input", noise({2, 3, 4, 8})}}).batch(2);
    EXPECT_TRUE(rejects([&] { trainer.predict(channels_first); }, {"[3, 4, 8]", "channels"}));
    if (target.size() == 2) {
      EXPECT_TRUE(rejects([&] { trainer.evaluate(image_pairs(8, 4)); }, {"tied to its size"}));
    }
  }
}

EstimatorSpec identity_model(const Scope& scope, const Features& features, const Features& labels) {
  const Tensor y = features.only() * scope.variable("w", {}, {initializers::ones()}).value();
  if (scope.mode() == Mode::predict) return {.predictions = {{"output", y}}};
  return {.loss = mean(abs(y - labels.only())), .optimizer = optimizers::sgd({.learning_rate = 0})};
}

class PredictingPairs : public Predicting {
 protected:
  PredictingPairs() {
    for (int file = 0; file < 2; ++file)
      write_images(evaluate(random_uniform(random_key(file), {8, 8, 3})),
                   dir_ / detail::cat("pairs/", file, ".png"), {.communicator = config_.communicator});
  }
  Dataset pairs(std::int64_t crop) const {
    const Dataset folder = data::image_folder(dir_ / "pairs", {}, {.random_crop = crop});
    return data::zip({{"input", folder}}, {{"target", folder}}).batch(2);
  }
  static Dataset mapped(const Dataset& rows) {
    return rows.map([](data::Row&, data::RowContext&) {});
  }
};

TEST_F(PredictingPairs, AnInputAndItsLabelStayAlignedAfterARandomCrop) {
  const Estimator estimator = trained(identity_model, pairs(4));
  const Array images = evaluate(random_uniform(random_key(5), {2, 8, 8, 3}));
  for (const Dataset& rows : {pairs(4), pairs(0), mapped(pairs(4)), mapped(pairs(0)),
                              data::from_arrays({{"input", images}}, {{"target", images}})})
    EXPECT_EQ(estimator.evaluate(rows).at("loss"), 0);
  EXPECT_EQ(estimator.predict(mapped(pairs(4)))["output"], estimator.predict(pairs(4))["output"]);
}

TEST_F(PredictingPairs, RangesThatMayDifferAreRefused) {
  config_.input_range = {{-1, 1}};
  EXPECT_TRUE(rejects([&] { trained(identity_model, mapped(pairs(0))); }, {"with_pixel_range"}));
  const Predictor predictor = trained(identity_model, pairs(0)).predictor();
  EXPECT_TRUE(rejects([&] { predictor.write_predictions(pairs(0), dir_ / "made"); },
                      {"label 'target'", "output_range"}));
}

TEST_F(Predicting, AColumnOfAnotherInputIsNotTakenForTheOneThatIsNeeded) {
  const Predictor predictor = trained_autoencoder().predictor();
  EXPECT_TRUE(
      rejects([&] { predictor.predict({{"x", latent_}}, {.outputs = {"decoded"}}); }, {"'latent'", "'x'"}));
}

TEST_F(Predicting, AWrapperOfTrainingAloneIsRefused) {
  for (const bool averages : {false, true}) {
    const auto forgetful = [&](const Scope& scope, const Features& features, const Features&) {
      const auto network = [&](const Scope& inner) { return conv3x3(inner, features["input"]); };
      if (averages && scope.training()) keep_average(scope);
      const Tensor y = !averages && scope.training() ? spectral_norm(scope, network) : network(scope);
      return EstimatorSpec{{{"y", y}}, mean(y), optimizers::sgd()};
    };
    EXPECT_TRUE(rejects([&] { trained(forgetful, image_pairs(4, 4)); }, {"'conv2d/", "in every mode"}));
  }
}

TEST_F(Predicting, AnExportHasTheOneSizeThatWasChosen) {
  const Predictor predictor = trained(translator, image_pairs(8, 8)).predictor();
  predictor.export_model(dir_ / "wide.lockstep", {.input_shapes = {{6, 12, 3}}});
  const Predictor exported = Predictor::load(dir_ / "wide.lockstep", config_);
  EXPECT_EQ(exported.predict(image_pairs(6, 12))["output"], predictor.predict(image_pairs(6, 12))["output"]);
  EXPECT_TRUE(rejects([&] { exported.predict(image_pairs(8, 8)); },
                      {"[8, 8, 3]", "[6, 12, 3]", "without the code", "Estimator::predictor()"}));
  EXPECT_TRUE(
      rejects([&] { predictor.export_model(dir_ / "a.onnx", {.input_shapes = {{6, 12}}}); }, {"[6, 12]"}));
  EXPECT_TRUE(rejects([&] { predictor.export_model(dir_ / "a.onnx", {.input_shapes = {{6, 12, 1}}}); },
                      {"'conv2d/kernel'"}));
}

TEST_F(Predicting, AnInputForPredictionAloneTakesAnotherSizeAndNoPixelRange) {
  const auto denoiser = [](const Scope& scope, const Features& features, const Features& labels) {
    if (scope.mode() != Mode::predict) return translator(scope, features, labels);
    return EstimatorSpec{.predictions = {{"y", conv3x3(scope, prediction_input(scope, "input", {8, 8, 3}))}}};
  };
  config_.input_range = {-1, 1};
  const Predictor predictor =
      trained(denoiser, data::with_pixel_range(image_pairs(8, 8), {0, 1})).predictor();
  for (const std::int64_t side : {8, 11}) {
    Array x = noise({1, side, side, 3});
    for (float& value : x.values<float>()) value = 9 * value - 4;
    EXPECT_TRUE(
        near(numbers(predictor.predict({{"input", x}})["y"]), convolved(x, stored_variables(dir_ / "m", 2))));
  }
}

TEST_F(Predicting, AJobsModelTakesPicturesAtTheirOwnSizes) {
  detail::write_npy(dir_ / "x.npy", noise({4, 8, 8, 3}));
  dir_.write("conv.yaml", R"(model_dir: model
estimator: {type: model, loss: mse, layers: [{type: dense, units: 3, kernel_initializer: identity}]}
optimizer: {type: sgd, learning_rate: 0}
data: {train: {format: npy, features: x.npy, labels: x.npy}}
train: {batch_size: 4, steps: 1}
)");
  run({"train", "conv.yaml"});
  fs::remove(dir_ / "x.npy");
  const std::vector<Dims> sizes = {{5, 9, 3}, {5, 9, 3}, {8, 8, 3}, {12, 4, 3}, {5, 9, 3}};
  for (int file = 0; file < 5; ++file)
    detail::write_png(dir_ / cat("in/", file, "a.png"), random_bytes(sizes[file], file));
  run({"predict", "model", "--input", "in", "--own-size", "--output", "out"}, 2);
  for (int file = 0; file < 5; ++file)
    EXPECT_EQ(read_text(dir_ / cat("out/", file, "a.png")), read_text(dir_ / cat("in/", file, "a.png")));
  EXPECT_TRUE(refuses({"predict", "model", "--input", "in", "--own-size", "--output", "grid.png"},
                      {"[5, 9, 3]", "[8, 8, 3]", "folder"}));

  detail::write_npy(dir_ / "wide.npy", noise({2, 4, 10, 3}));
  run({"export", "model", "--input-shape", "4,10,3", "--output", "wide.lockstep"});
  for (const char* model : {"model", "wide.lockstep"}) {
    run({"predict", model, "--input", "wide.npy", "--output", "o.jsonl"});
    EXPECT_TRUE(near(jsonl_numbers(dir_ / "o.jsonl").at("output_0"), numbers(noise({2, 4, 10, 3}))));
  }
  EXPECT_TRUE(refuses({"predict", "wide.lockstep", "--input", "in", "--own-size", "--output", "other"},
                      {"without the code"}));
}

class CombinedData : public Predicting {
 protected:
  CombinedData() {
    for (int file = 0; file < 5; ++file)
      detail::write_png(dir_ / cat("a/", file, ".png"), random_bytes({8, 8, 3}, file));
  }
  Dataset folder(std::int64_t crop) const {
    return data::image_folder(dir_ / "a", {}, {.random_flip = true, .random_crop = crop});
  }
};

TEST_F(CombinedData, TrainsToTheSameBitsOnAnyRanksAndAfterAResume) {
  const Dataset noisy = data::from_function(7, [](data::Row& row, data::RowContext& context) {
    row.set("x", noise({8, 8, 3}, static_cast<std::uint32_t>(context.seed())));
  });
  const Dataset both =
      data::zip_unpaired({{"target", noisy}, {"input", folder(2).repeat(2)}}).shuffle().batch(4);
  Estimator(translator, config_).train(both, {.steps = 8});
  for (const auto& [ranks, steps] : {std::pair(3, 4), std::pair(2, 8)}) {
    on_ranks(ranks, config_in(dir_ / "resumed"),
             [&](const RunConfig& config) { Estimator(translator, config).train(both, {.steps = steps}); });
  }
  EXPECT_TRUE(same_run(dir_ / "resumed", dir_ / "m", 8));
}

TEST_F(CombinedData, AResumeRefusesAnotherCropOfEitherFolder) {
  const auto pairs = [&](std::int64_t crop) {
    return data::zip({{"input", folder(2)}, {"target", folder(crop)}}, {}, {.aligned = false}).batch(2);
  };
  const Estimator estimator = trained(translator, pairs(2));
  EXPECT_TRUE(rejects([&] { estimator.train(pairs(3), {.steps = 3}); }, {"`random_crop` differs"}));
}

TEST_F(CombinedData, PairedImagesStayEqualInEveryMode) {
  const auto difference = [](const Scope& scope, const Features& features, const Features& labels) {
    const Tensor y = conv3x3(scope, features["input"]);
    if (scope.mode() == Mode::predict) return EstimatorSpec{.predictions = {{"output", y}}};
    const Tensor target = labels.empty() ? features["target"] : labels.only();
    return EstimatorSpec{.loss = mean(abs(features["input"] - target)) + 0 * mean(y),
                         .optimizer = optimizers::sgd()};
  };
  for (const bool as_label : {true, false}) {
    config_.model_dir = dir_ / cat("m", as_label ? 1 : 0);
    if (!as_label) config_.input_range = {-1, 1};
    const Dataset pairs = (as_label ? data::zip({{"input", folder(3)}}, {{"target", folder(3)}})
                                    : data::zip({{"input", folder(3)}, {"target", folder(3)}}))
                              .batch(2);
    const Estimator estimator = trained(difference, pairs);
    EXPECT_EQ(training_log(config_.model_dir).at("loss"), (Numbers{0, 0}));
    EXPECT_EQ(estimator.evaluate(pairs).at("loss"), 0);
    EXPECT_EQ(estimator.predict(folder(0))["output"].dims(), (Dims{5, 8, 8, 3}));
  }
}

TEST(WriteImages, WritesOneAGridOrAFolder) {
  const ScratchDir dir;
  const Array bytes = random_bytes({4, 5, 6, 3});
  Array from_minus_one = bytes.cast(DType::float32);
  for (float& value : from_minus_one.values<float>()) value = value / 127.5F - 1;
  const auto bytes_in = [](const fs::path& path) {
    Array values = contents(data::images(path));
    for (float& value : values.values<float>()) value = std::round(value * 255);
    return values.cast(DType::uint8);
  };
  write_images(from_minus_one, dir / "all", {.range = {{-1, 1}}, .communicator = single_process()});
  EXPECT_EQ(bytes_in(dir / "all"), bytes);
  write_images(random_bytes({5, 6, 3}), dir / "new/one.png");
  EXPECT_EQ(bytes_in(dir / "new/one.png"), random_bytes({1, 5, 6, 3}));
  write_images(bytes, dir / "grid.png", {.labels = {"real", "fake"}});
  EXPECT_EQ(bytes_in(dir / "grid.png").bytes().size(),
            detail::labelled_grid(bytes, {"real", "fake"}, 2).size());

  on_ranks(3, {}, [&](const RunConfig& config) {
    write_images(bytes, dir / cat("ranks/", rank_of(*config.communicator)),
                 {.communicator = config.communicator});
  });
  EXPECT_EQ(names_in(dir / "ranks"), Names{"0"});

  EXPECT_TRUE(
      rejects([&] { write_images(from_minus_one, dir / "a.png"); }, {"a.png", "from 0 to 1", "range"}));
  EXPECT_TRUE(rejects([&] { write_images(bytes, dir / "a.jpg"); }, {"a.jpg", ".png"}));
  EXPECT_TRUE(rejects([&] { write_images(bytes, dir / "all"); }, {"new or empty"}));
  EXPECT_TRUE(rejects([&] { write_images(noise({2, 3, 8, 8}), dir / "a.png"); }, {"[2, 3, 8, 8]"}));
  EXPECT_TRUE(
      rejects([&] { write_images(bytes, dir / "a.png", {.labels = {"a", "b", "c"}}); }, {"3 labels"}));
  from_minus_one.set(200, NAN);
  EXPECT_TRUE(rejects([&] { write_images(from_minus_one, dir / "a.png"); }, {"image 2", "finite"}));
  EXPECT_FALSE(fs::exists(dir / "a.png"));
}

}  // namespace
}  // namespace lockstep::test

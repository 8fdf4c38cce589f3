// The same picture gives the same answer in any container.

#include "support/model_files.h"
#include "support/signature_workspace.h"

namespace lockstep::test {
namespace {

/// The override for a model of these layers, and then the sum of what they give.
std::string then_sum(std::string_view layers) {
  return cat("estimator.layers=[", layers,
             ", {type: dense, units: 1, use_bias: false, kernel_initializer: ones}]");
}

/// mean.yaml is a model that learns nothing, and predicts the sum of its input's three channel means.
class Pixels : public SignatureWorkspace {
 protected:
  Pixels() {
    const Numbers levels = {51, 102, 204};
    write_greys("greys/a", levels);
    detail::write_npy(dir_ / "bytes.npy", greys(levels));
    detail::write_npy(dir_ / "to_255.npy", greys(levels, DType::float32));
    detail::write_npy(dir_ / "to_1.npy", greys(levels, DType::float32, 1 / 255.0));
    detail::write_npy(dir_ / "zeros.npy", Array(DType::float32, {3}));
    write_job("");
    for (const char* name : {"plain.keras", "plain.h5", "doubled.keras", "rescaling.keras"})
      fs::copy_file(fs::path(SOURCE_DIR) / "tests/fixtures/brightness" / name, dir_ / name);
  }

  void write_job(const std::string& first_layers) const {
    dir_.write(
        "mean.yaml",
        cat(R"(model_dir: model
estimator:
  type: model
  loss: mae
  layers: [)",
            first_layers,
            R"({type: global_average_pooling2d}, {type: dense, units: 1, use_bias: false, kernel_initializer: ones}]
optimizer: {type: sgd, learning_rate: 1e-12}
data: {train: {format: image_folder, path: greys}}
train: {batch_size: 3, steps: 1, log_every: 1}
)"));
  }

  static std::string arrays(const std::string& file, const std::string& section = "train") {
    return cat("data.", section, "={format: npy, features: ", file, ", labels: zeros.npy}");
  }
  static std::string keras(const std::string& file) {
    return cat("estimator={type: model, loss: mae, model: ", file, '}');
  }

  const Numbers unit_sums_ = {0.6, 1.2, 2.4}, byte_sums_ = {153, 306, 612};
};

TEST_F(Pixels, AnOptimizersNameAloneWorksForATypeWithoutADefault) {
  run({"train", "mean.yaml", "optimizer=Adam"});
  run({"train", "mean.yaml", "optimizer={type: adam}", "model_dir=as_map"});
  EXPECT_EQ(stored_variables(dir_ / "model", 1), stored_variables(dir_ / "as_map", 1));
}

TEST_F(Pixels, BringsEveryContainerToTheRangeOfPictureFiles) {
  run({"train", "mean.yaml"});
  run({"export", "model", "--output", "m.lockstep"});
  for (const char* input : {"greys/a", "bytes.npy", "to_1.npy"})
    EXPECT_TRUE(near(predicted("m.lockstep", input), unit_sums_)) << input;
  EXPECT_NEAR(metric({"evaluate", "model", arrays("bytes.npy", "eval")}, "loss", 2), 1.4, 1e-5);
  EXPECT_TRUE(refuses({"predict", "model", "--input", "to_255.npy", "--output", "o.csv"},
                      {"to_255.npy", "from 51 to 204", "pixel_range=[0,255]"}, 2));
  EXPECT_TRUE(near(predicted("model", "to_255.npy", {"pixel_range=[0,255]"}), unit_sums_));
}

TEST_F(Pixels, BringsPictureFilesToTheRangeOfATrainingArray) {
  for (const std::string file : {"bytes.npy", "to_255.npy"}) {
    run({"train", "mean.yaml", arrays(file), "model_dir=of_" + file.substr(0, 2),
         then_sum("{type: rescaling, scale: 1}, {type: global_average_pooling2d}")});
    EXPECT_TRUE(near(predicted("of_" + file.substr(0, 2), "greys/a"), byte_sums_)) << file;
  }
  EXPECT_TRUE(
      refuses({"predict", "of_to", "--input", "to_1.npy", "--output", "o.csv"}, {"pixel_range=[0,1]"}));
  run({"train", "mean.yaml", "train.warm_start_from=of_to"});
  EXPECT_TRUE(near(training_log(dir_ / "model").at("loss"), {357}));
}

TEST_F(Pixels, LeavesOtherArraysAlone) {
  detail::write_npy(dir_ / "masks.npy", greys({0, 1, 1}, DType::float32));
  detail::write_npy(dir_ / "byte_masks.npy", greys({1, 0, 1}));
  detail::write_npy(dir_ / "beyond.npy", greys({-3, 0.5, 7}, DType::float32));
  run({"train", "mean.yaml", arrays("masks.npy")});
  EXPECT_TRUE(near(predicted("model", "byte_masks.npy"), {3, 0, 3}));
  EXPECT_TRUE(near(predicted("model", "beyond.npy"), {-9, 1.5, 21}));
  run({"train", "mean.yaml", arrays("beyond.npy"), "model_dir=unknown"});
  EXPECT_TRUE(refuses({"predict", "unknown", "--input", "greys/a", "--output", "o.csv"}, {"input_range"}));
  EXPECT_TRUE(near(predicted("unknown", "greys/a", {"input_range=[-1,1]"}), {-1.8, -0.6, 1.8}));
}

TEST_F(Pixels, GivesBytesToAModelThatRescales) {
  write_job("{type: rescaling, scale: 0.00784313725, offset: -1}, ");
  run({"train", "mean.yaml"});
  EXPECT_TRUE(near(training_log(dir_ / "model").at("loss"), {1.4}));
  EXPECT_TRUE(near(predicted("model", "greys/a"), {-1.8, -0.6, 1.8}));
  EXPECT_TRUE(near(predicted("rescaling.keras", "greys/a"), {0.2, 0.4, 0.8}));
  EXPECT_TRUE(
      refuses({"train", "mean.yaml", "model_dir=twice", arrays("to_1.npy")}, {"to_1.npy", "pixel_range"}));
}

TEST_F(Pixels, TakesNoRangeFromOtherScalings) {
  write_job("{type: rescaling, scale: 0.5, offset: 0.5}, {type: rescaling, scale: 255}, ");
  detail::write_npy(dir_ / "signed.npy", greys({-1, 0, 1}, DType::float32));
  run({"train", "mean.yaml", arrays("signed.npy")});
  EXPECT_TRUE(near(predicted("model", "greys/a"), byte_sums_));

  Array signal(DType::float32, {3, 16, 8});
  std::ranges::fill(signal.values<float>(), -512);
  detail::write_npy(dir_ / "signal.npy", signal);
  run({"train", "mean.yaml", "model_dir=series", arrays("signal.npy"),
       then_sum("{type: rescaling, scale: 0.0078125}, {type: global_average_pooling1d}")});
  EXPECT_TRUE(near(predicted("series", "signal.npy"), {-32, -32, -32}));
}

TEST_F(Pixels, KeepsAStatedRangeInAWarmStart) {
  run({"train", "mean.yaml", keras("rescaling.keras"), "estimator.input_range=[0,510]"});
  run({"train", "mean.yaml", keras("rescaling.keras"), "model_dir=tuned", "train.warm_start_from=model"});
  EXPECT_TRUE(near(predicted("tuned", "greys/a"), {0.4, 0.8, 1.6}));
}

TEST_F(Pixels, AsksForTheRangeOfAKerasFile) {
  EXPECT_TRUE(
      refuses({"predict", "plain.keras", "--input", "greys/a", "--output", "o.csv"}, {"input_range"}));
  EXPECT_TRUE(near(predicted("plain.keras", "greys/a", {"input_range=[0,255]"}), {51, 102, 204}));
  EXPECT_TRUE(near(predicted("plain.keras", "bytes.npy", {"input_range=[0,1]"}), {0.2, 0.4, 0.8}));
  EXPECT_TRUE(near(predicted("plain.keras", "bytes.npy"), {51, 102, 204}));
  EXPECT_TRUE(refuses({"train", "mean.yaml", keras("plain.keras")}, {"input_range"}));
  run({"train", "mean.yaml", keras("plain.keras"), "estimator.input_range=[0,255]"});
  EXPECT_TRUE(near(training_log(dir_ / "model").at("loss"), {119}));
}

TEST_F(Pixels, KeepsTheImportedNetwork) {
  run({"train", "mean.yaml", keras("rescaling.keras")});
  fs::rename(dir_ / "plain.keras", dir_ / "rescaling.keras");
  EXPECT_TRUE(refuses({"train", "model", "train.steps=2"}, {"rescaling.keras", "another network"}));
  EXPECT_NEAR(metric({"evaluate", "model", arrays("bytes.npy", "eval")}, "loss"), 1.4 / 3, 1e-5);
  fs::remove(dir_ / "rescaling.keras");
  run({"train", "model", "train.steps=2"}, 2);
  EXPECT_TRUE(near(training_log(dir_ / "model").at("loss"), {1.4 / 3, 1.4 / 3}));
}

TEST_F(Pixels, KnowsAKerasFileByItsWeights) {
  run({"train", "mean.yaml", keras("plain.keras"), arrays("to_1.npy"), arrays("to_1.npy", "eval")});
  EXPECT_NEAR(metric({"train", "model", "estimator.model=plain.h5"}, "loss"), 1.4 / 3, 1e-5);
  for (const char* command : {"train", "evaluate"}) {
    EXPECT_TRUE(
        refuses({command, "model", "estimator.model=doubled.keras"}, {"doubled.keras", "other weights"}));
    EXPECT_TRUE(refuses({command, "model", "estimator.model=misspelt.keras"}, {"misspelt.keras"}));
  }
  fs::rename(dir_ / "doubled.keras", dir_ / "plain.keras");
  EXPECT_TRUE(refuses({"train", "model"}, {"plain.keras", "other weights", "--fresh"}, 2));
  EXPECT_NEAR(metric({"train", "model", "--fresh"}, "loss"), 2.8 / 3, 1e-5);
}

TEST_F(Pixels, GivesARangeToFlatRowsAndOtherLayouts) {
  for (const Dims& dims : {Dims{3, 192}, Dims{3, 3, 8, 8}}) {
    const auto write = [&](const char* name, DType dtype, double scale) {
      const Array pictures = greys({51, 102, 204}, dtype, scale);
      Array laid_out(dtype, dims);
      std::ranges::copy(pictures.bytes(), laid_out.bytes().begin());
      detail::write_npy(dir_ / name, laid_out);
    };
    write("bytes.npy", DType::uint8, 1);
    write("to_255.npy", DType::float32, 1);
    write("to_1.npy", DType::float32, 1 / 255.0);
    write("beyond.npy", DType::float32, -1 / 51.0);
    run({"train", "mean.yaml", "--fresh", arrays("to_1.npy"), then_sum("{type: flatten}")});
    const Numbers sums = {38.4, 76.8, 153.6};
    EXPECT_TRUE(near(predicted("model", "bytes.npy"), sums));
    EXPECT_TRUE(near(predicted("model", "to_255.npy", {"pixel_range=[0,255]"}), sums));
    EXPECT_TRUE(refuses({"predict", "model", "--input", "to_255.npy", "--output", "o.csv"}, {"pixel_range"}));
    EXPECT_TRUE(near(predicted("model", "beyond.npy"), {-192, -384, -768}));
  }
}

TEST_F(Pixels, ShowsTheCentreOfARandomCropsPicture) {
  // A frame of 2 pixels around a white centre. Fitted to 8 + 4 pixels, its middle 8 are all white.
  Array framed(DType::uint8, {12, 12, 3});
  for (std::int64_t at = 0; at < framed.size(); ++at) {
    const std::int64_t y = at / 36, x = at / 3 % 12;
    framed.set(at, std::min(x, y) >= 2 && std::max(x, y) < 10 ? 255 : 0);
  }
  detail::write_png(dir_ / "framed/a/0.png", framed);
  const std::string data =
      "data={train: {format: image_folder, path: framed, height: 8, width: 8, random_crop: 4}, eval: "
      "{format: image_folder, path: framed}}";
  EXPECT_NEAR(metric({"train", "mean.yaml", data}, "loss"), 3, 1e-5);
  EXPECT_TRUE(near(predicted("model", "framed/a"), {3}));
  detail::write_png(dir_ / "small/0.png", random_bytes({8, 8, 3}));
  detail::write_npy(dir_ / "small.npy", random_bytes({1, 8, 8, 3}));
  EXPECT_TRUE(near(predicted("model", "small.npy"), predicted("model", "small")));
  EXPECT_TRUE(refuses({"train", "model", "train.steps=2", "data.train.random_crop=0"}, {"random_crop"}));
}

TEST_F(Pixels, ChecksEveryPictureOfAGan) {
  dir_.write("dcgan.yaml", R"(model_dir: model
estimator: {type: gan, generator: {width: 2}, discriminator: {width: 2}}
data: {train: {format: npy, features: late.npy}}
train: {batch_size: 3, steps: 1, log_every: 1, samples: {every_steps: 0}}
)");
  Numbers levels(300, 0.5);
  levels.back() = 128;
  detail::write_npy(dir_ / "late.npy", greys(levels, DType::float32));
  EXPECT_TRUE(refuses({"train", "dcgan.yaml"}, {"late.npy: row 299", "pixel_range"}));
  detail::write_npy(dir_ / "first.npy", noise({3, 3, 8, 8}));
  EXPECT_TRUE(refuses({"train", "dcgan.yaml", "data.train.features=first.npy"}, {"channels last"}));
  run({"train", "dcgan.yaml", "data.train.features=to_1.npy"});
  run({"train", "dcgan.yaml", "data.train.features=bytes.npy", "model_dir=of_bytes"});
  EXPECT_TRUE(near(training_log(dir_ / "of_bytes"), training_log(dir_ / "model"), 1e-4));

  const auto distance = [&](const std::string& extractor) {
    return metric({"evaluate", "model", "eval.feature_extractor=" + extractor}, "frechet_distance");
  };
  EXPECT_TRUE(refuses({"evaluate", "model", "eval.feature_extractor=plain.keras"}, {"input_range"}));
  const double of_unit_pixels = distance("{model: plain.keras, input_range: [0, 1]}");
  EXPECT_GT(of_unit_pixels, 0.01);
  EXPECT_NEAR(distance("rescaling.keras"), of_unit_pixels, 1e-5);
}

}  // namespace
}  // namespace lockstep::test

// `image_to_image_gan` and `cycle_gan`.

#include "support/workspace.h"

namespace lockstep::test {
namespace {

/// Blocks of 4 by 4 pixels in random shades of one channel.
Array blocks(int channel, int seed, const Dims& size = {16, 16}) {
  const Array shades = random_bytes({size[0], size[1]}, seed);
  Array image(DType::uint8, {size[0], size[1], 3});
  for (std::int64_t at = 0; at < shades.size(); ++at)
    image.set(3 * at + channel, 128 + shades.at(at / size[1] / 4 * size[1] + at % size[1] / 4) / 2);
  return image;
}

class Translations : public Workspace {
 protected:
  static constexpr int kRed = 0, kGreen = 1;

  // The names sort otherwise in the two folders: "1_in" follows "10_in", but "1.out" comes before "10.out".
  Translations() {
    for (int row = 0; row < 12; ++row) {
      detail::write_png(dir_ / cat("red/", row, "_in.png"), blocks(kRed, row + 1));
      detail::write_png(dir_ / cat("green/", row, ".OUT.png"), blocks(kGreen, row + 1));
    }
    dir_.write("pairs.yaml", R"(model_dir: model
estimator:
  type: image_to_image_gan
  image_size: 16
  generator: {width: 8, levels: 2}
  discriminator: {width: 4, levels: 1}
  generator_average: 0.8
optimizer: {type: adam, learning_rate: 0.01, beta_1: 0.5}
data:
  train: {format: image_folder, path: red, target_path: green, random_flip: true}
train: {batch_size: 6, steps: 3, log_every: 1}
)");
  }

  /// The mean absolute error of a prediction for a new image, of a size that training did not have.
  double error_of(int from, int to, Names more = {}) const {
    const Dims size = {21, 30};
    detail::write_png(dir_ / "new.png", blocks(from, 99, size));
    more.insert(more.begin(),
                {"predict", "model", "--input", "new.png", "--own-size", "--output", "out.png"});
    run(more);
    const Array found = contents(data::images(dir_ / "out.png")), wanted = blocks(to, 99, size);
    EXPECT_EQ(found.dims(), (Dims{1, 21, 30, 3}));
    double total = 0;
    for (std::int64_t at = 0; at < wanted.size(); ++at) total += std::abs(found.at(at) - wanted.at(at) / 255);
    return total / static_cast<double>(wanted.size());
  }

  Dataset pairs() const { return data::image_pairs(dir_ / "red", dir_ / "green"); }
};

TEST_F(Translations, PairsGoByNameAndALonelyFileIsRefused) {
  const Dataset both = pairs();
  for (std::int64_t row = 0; row < 12; ++row)
    EXPECT_EQ(std::stoi(both.source()->text(0, row)), std::stoi(both.source()->text(1, row)));
  detail::write_png(dir_ / "green/3.OUT.png", blocks(kGreen, 1, {16, 20}));
  EXPECT_TRUE(rejects([&] { pairs(); }, {"3.OUT.png", "differ in shape"}));
  fs::rename(dir_ / "green/3.OUT.png", dir_ / "green/30.OUT.png");
  EXPECT_TRUE(rejects([&] { pairs(); }, {"3_in.png", "same name"}));
  fs::copy(dir_ / "green/30.OUT.png", dir_ / "green/3.OUT.png");
  EXPECT_TRUE(rejects([&] { pairs(); }, {"30.OUT.png", "same name"}));
  fs::rename(dir_ / "green/30.OUT.png", dir_ / "green/3.OUT.jpg");
  EXPECT_TRUE(rejects([&] { pairs(); }, {"3.OUT.jpg", "one name"}));
}

TEST_F(Translations, PairsAreLearnedAndPredictedAtAnySize) {
  run({"train", "pairs.yaml", "train.steps=200"});
  EXPECT_LT(error_of(kRed, kGreen), 0.04);  // the input itself is 0.5 off
  EXPECT_TRUE(fs::exists(dir_ / "model/samples/step-200.png"));
  EXPECT_TRUE(refuses({"evaluate", "model"}, {"data.eval or eval.holdout"}));
  const Table figures = json_numbers(
      run({"evaluate", "model", "data.eval={format: image_folder, path: red, target_path: green}"}).out);
  EXPECT_LT(figures.at("mean_absolute_error").at(0), 0.03);

  detail::write_npy(dir_ / "wide.npy", random_bytes({2, 21, 30, 3}));
  run({"export", "model", "--input-shape", "21,30,3", "--output", "m.onnx"});
  for (const std::string model : {"model", "m.onnx"})
    run({"predict", model, "--input", "wide.npy", "--output", model + ".jsonl"});
  EXPECT_TRUE(near(jsonl_numbers(dir_ / "m.onnx.jsonl").at("target"),
                   jsonl_numbers(dir_ / "model.jsonl").at("target"), 1e-4));
}

TEST_F(Translations, AGeneratorWithoutSkipsSeesItsInputThroughAnyNumberOfLevels) {
  run({"train", "pairs.yaml", "estimator.generator={width: 2, levels: 4, skips: false}",
       "estimator.discriminator.levels=5"});
  run({"predict", "model", "--input", "red", "--output", "out"});
  EXPECT_NE(read_text(dir_ / "out/0_in.png"), read_text(dir_ / "out/1_in.png"));
}

TEST_F(Translations, AStatedRangeHoldsForBothArraysAndAnExportStartsAnotherRun) {
  const Array bytes = random_bytes({6, 16, 16, 3});
  detail::write_npy(dir_ / "bytes.npy", bytes);
  detail::write_npy(dir_ / "reals.npy", bytes.cast(DType::float32));
  run({"train", "pairs.yaml", "data.train={format: npy, features: bytes.npy, labels: bytes.npy}"});
  run({"train", "pairs.yaml", "model_dir=reals",
       "data.train={format: npy, features: reals.npy, labels: reals.npy, pixel_range: [0, 255]}"});
  EXPECT_TRUE(same_run(dir_ / "reals", dir_ / "model", 3));

  run({"export", "model", "--output", "m.lockstep"});
  run({"train", "pairs.yaml", "model_dir=warm", "optimizer.learning_rate=0",
       "train.warm_start_from={path: m.lockstep, variables: [generator]}"});
  EXPECT_EQ(stored_variables(dir_ / "warm", 3).at("generator/forward/conv2d/kernel"),
            stored_variables(dir_ / "model", 3).at("averaged_generator/forward/conv2d/kernel"));
}

TEST_F(Translations, ACycleGanLearnsBothDirectionsWithoutPairs) {
  fs::remove(dir_ / "green/3.OUT.png");
  run({"train", "pairs.yaml", "estimator.type=cycle_gan", "estimator.identity_weight=1", "train.steps=300"});
  EXPECT_LT(error_of(kRed, kGreen, {"--prediction", "forward"}), 0.12);
  EXPECT_LT(error_of(kGreen, kRed, {"--prediction", "backward"}), 0.12);
  EXPECT_LT(json_numbers(run({"evaluate", "model"}).out).at("cycle_error").at(0), 0.05);
  EXPECT_TRUE(refuses({"predict", "model", "--input", "red", "--output", "out"}, {"--prediction"}));
}

TEST_F(Translations, GiveTheSameBitsOnThreeRanks) {
  const Names perceptual = {"estimator.perceptual_weight=1", "data.train.channels=1",
                            "estimator.perceptual_network=" FIXTURES "/pretrained/timm_resnet"};
  for (Names job : {perceptual, Names{"estimator.type=cycle_gan"}}) {
    job.insert(job.begin(), {"train", "pairs.yaml", "--fresh"});
    run(job);
    job.emplace_back("model_dir=on3");
    run(job, 3);
    EXPECT_TRUE(same_run(dir_ / "on3", dir_ / "model", 3));
  }
}

TEST_F(Translations, RefuseWhatWouldMislead) {
  EXPECT_TRUE(refuses({"train", "pairs.yaml", "data.train.target_path=null"}, {"target_path"}));
  EXPECT_TRUE(refuses({"train", "gan.yaml", "data.train.target_path=green"}, {"target_path", "only for"}));
  EXPECT_TRUE(refuses({"train", "pairs.yaml", "model_dir=green/run"}, {"would join the pictures"}));
  EXPECT_TRUE(refuses({"train", "pairs.yaml", "estimator.type=cycle_gan", "eval.holdout=0.2"}, {"unpaired"}));
}

}  // namespace
}  // namespace lockstep::test

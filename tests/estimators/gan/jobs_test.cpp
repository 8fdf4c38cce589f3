#include <set>

#include "gan_quality/collapse.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class GanJobs : public Workspace {
 protected:
  GanJobs() {
    for (int index = 0; index < 9; ++index)
      detail::write_png(dir_ / cat("classes/", index < 4 ? "cat/" : "dog/", index, ".png"),
                        random_bytes({9, 12, 3}, index));
    dir_.write("classes.yaml", R"(model_dir: model
estimator: {type: gan, conditional: true, image_size: 8, noise_size: 4, generator_average: 0,
            generator: {width: 2}, discriminator: {width: 2}}
optimizer: {type: sgd}
data:
  train: {format: image_folder, path: classes, random_flip: true, random_crop: 2}
train: {batch_size: 4, steps: 4, log_every: 1}
)");
  }

  /// Runs `lockstep generate model`, and gives each picture's pixels.
  std::vector<Numbers> generated(Names args) const {
    args.insert(args.begin(), {"generate", "model", "--output", "out.npy"});
    run(args);
    const Array pictures = read_npy("out.npy");
    const Numbers all = numbers(pictures);
    std::vector<Numbers> each;
    for (auto at = all.begin(); at != all.end(); at += std::ssize(each.back()))
      each.emplace_back(at, at + pictures.size() / pictures.dims()[0]);
    return each;
  }
};

TEST_F(GanJobs, AFolderOfClassesTrainsAConditionalGanAlikeOnAllRanks) {
  dir_.write("classes/dog/broken.jpg", "\xFF\xD8\xFF");
  EXPECT_TRUE(refuses({"train", "classes.yaml"}, {"dog/broken.jpg", "truncated"}, 2));
  EXPECT_FALSE(fs::exists(dir_ / "model/checkpoints"));
  EXPECT_TRUE(
      mentions(run({"train", "classes.yaml", "data.train.skip_broken=true"}).err, {"1 of 10 pictures"}));
  run({"train", "classes.yaml", "data.train.skip_broken=true", "model_dir=on3"}, 3);
  EXPECT_TRUE(same_run(dir_ / "on3", dir_ / "model", 4));

  EXPECT_EQ(generated({}), generated({"--class", "cat", "--class", "dog"}));
  const auto series = generated({"--class", "cat", "--class", "dog", "--interpolate", "3"});
  EXPECT_EQ(series.at(0), generated({"--class", "cat"}).at(0));
  EXPECT_EQ(series.at(2), generated({"--class", "dog"}).at(0));
  EXPECT_TRUE(refuses({"generate", "model", "--class", "cow", "--output", "x.png"}, {"'cow'", "cat, dog"}));
  EXPECT_TRUE(refuses({"generate", "model", "--caption", "cat", "--output", "x.png"}, {"--class"}));
}

TEST_F(GanJobs, EveryKeyChangesWhatIsLearned) {
  std::set<std::vector<Numbers>> seen;
  for (const char* key :
       {"noise_size=4", "loss=minimax", "loss=least_squares", "loss=wasserstein", "loss=relativistic",
        "label_smoothing=0.3", "mismatch_weight=0.5", "auxiliary_weight=1", "generator.spectral_norm=true",
        "discriminator.spectral_norm=true", "discriminator.projection=false", "discriminator.steps=2",
        "discriminator.gradient_penalty=1", "discriminator.r1_penalty=1", "discriminator.weight_clip=0.01",
        "discriminator.augmentation=[color]", "discriminator.augmentation=[translation]",
        "discriminator.augmentation=[cutout]"}) {
    fs::remove_all(dir_ / "model");
    run({"train", "classes.yaml", "optimizer.learning_rate=0.5", "train.steps=2", cat("estimator.", key)});
    EXPECT_TRUE(seen.insert(generated({})).second) << key;
  }
}

TEST_F(GanJobs, KeepsTheBestByADistanceAndNotByItsLoss) {
  const Table best =
      json_numbers(run({"train", "classes.yaml", "eval={every_steps: 1, keep_best: true}"}).out);
  const char* name = "sliced_wasserstein_distance";
  const Numbers distances = jsonl_numbers(dir_ / "model/metrics.jsonl", "\"eval\"").at(name);
  EXPECT_TRUE(near(best.at(name), {std::ranges::min(distances)}));
  EXPECT_TRUE(mentions(read_text(dir_ / "model/job.yaml"), {name}));
}

TEST_F(GanJobs, RefusesWhatWouldSilentlyMislead) {
  EXPECT_TRUE(refuses({"train", "classes.yaml", "estimator.classes=[dog, cat]"}, {"'cat' is class 0"}));
  EXPECT_TRUE(refuses({"train", "classes.yaml", "estimator.classes=[pet, pet]"}, {"two classes"}));
  detail::write_npy(dir_ / "bytes.npy", random_bytes({4, 8, 8, 3}).cast(DType::float32));
  EXPECT_TRUE(refuses({"train", "classes.yaml", "estimator.conditional=false",
                       "data.eval={format: npy, features: bytes.npy}"},
                      {"bytes.npy", "pixel_range"}));
  detail::write_png(dir_ / "latin/0.png", random_bytes({8, 8, 3}));
  dir_.write("latin/0.txt", "caf\xE9 rouge");
  EXPECT_TRUE(refuses({"train", "gan.yaml", "data.train.path=latin"}, {"0.txt:1", "UTF-8"}));
}

TEST_F(GanJobs, AFolderOfClassesFeedsAClassifierThatThenJudgesAGan) {
  detail::write_png(dir_ / "unseen/dog/0.png", random_bytes({5, 5, 3}));
  const Names data = {"data.train={format: image_folder, path: classes}",
                      "data.eval={format: image_folder, path: unseen}"};
  const CommandResult judge =
      run({"train", "dnn.yaml", "model_dir=judge", "estimator.n_classes=null", data[0], data[1]});
  EXPECT_EQ(json_numbers(judge.out).at("per_class_support"), (Numbers{0, 1}));
  run({"predict", "judge", "--input", "unseen/dog", "--output", "p.csv"});
  EXPECT_TRUE(mentions(read_text(dir_ / "p.csv"), {"probability_cat,probability_dog"}));

  const std::string eval =
      "eval={every_steps: 1, keep_best: true, monitor: frechet_distance, feature_extractor: judge}";
  EXPECT_TRUE(refuses({"train", "classes.yaml", eval, "eval.feature_extractor={model: judge, layer: none}"},
                      {"feature extractor", "no layer 'none'"}));
  const Table best = json_numbers(run({"train", "classes.yaml", eval}).out);
  const Numbers distances = jsonl_numbers(dir_ / "model/metrics.jsonl", "\"eval\"").at("frechet_distance");
  ASSERT_EQ(distances.size(), 4);
  EXPECT_TRUE(near(best.at("frechet_distance"), {std::ranges::min(distances)}));
  EXPECT_TRUE(near(json_numbers(run({"evaluate", "model"}).out), best));
  EXPECT_GE(best.at("classifier_score").at(0), 1);
}

TEST_F(GanJobs, NetworksAsLayersLearnRowsThatAreNoPictures) {
  Array points = noise({64, 2});
  for (float& value : points.values<float>()) value = value * 0.1F + 3;
  detail::write_npy(dir_ / "points.npy", points);
  dir_.write("points.yaml", R"(model_dir: model
estimator:
  type: gan
  pixels: false
  noise_size: 2
  generator_average: 0.95
  generator: {layers: [{type: dense, units: 2}]}
  discriminator: {r1_penalty: 1, layers: [{type: dense, units: 8, activation: tanh}, {type: dense, units: 1}]}
optimizer: {type: adam, learning_rate: 0.02, beta_1: 0.5}
data:
  train: {format: npy, features: points.npy}
train: {batch_size: 32, steps: 600}
)");
  EXPECT_TRUE(refuses({"train", "points.yaml", "estimator.pixels=true"}, {"points.npy", "pixels: false"}));
  run({"train", "points.yaml"});
  for (const Numbers& point : generated({"--count", "5"})) EXPECT_TRUE(near(point, {3.05, 3.05}, 0.1));
}

TEST_F(GanJobs, GridsComeAtIntervalsFromFixedNoiseAndACollapseIsReported) {
  const Names frozen = {"train",
                        "gan.yaml",
                        "optimizer.learning_rate=0",
                        "estimator.generator.normalization=none",
                        "train.steps=3",
                        "train.samples={every_steps: 2, captions: [red dress]}"};
  run(frozen, 2);
  EXPECT_EQ(names_in(dir_ / "model/samples"), (Names{"step-2.png", "step-3.png"}));
  EXPECT_EQ(read_text(dir_ / "model/samples/step-2.png"), read_text(dir_ / "model/samples/step-3.png"));
  EXPECT_TRUE(
      refuses({"train", "gan.yaml", "model_dir=other", "train.samples.captions=[zebra]"}, {"'zebra'"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "model_dir=other", "train.samples.count=2"}, {"no GAN"}));

  const auto log_with = [&](const std::string& initializer) {
    return run({"train", "classes.yaml", "model_dir=" + initializer, "estimator.conditional=false",
                "optimizer.learning_rate=0", "train.steps=1000",
                "estimator.generator={layers: [{type: dense, units: 192, activation: tanh, "
                "kernel_initializer: " +
                    initializer + "}, {type: reshape, target_shape: [8, 8, 3]}]}"})
        .err;
  };
  const std::string collapsed = log_with("zeros");
  EXPECT_TRUE(mentions(collapsed, {"warning: at step 500", "lockstep init"}));
  EXPECT_EQ(occurrences(collapsed, "collapsed"), 1);
  EXPECT_EQ(occurrences(log_with("he_normal"), "collapsed"), 0);
}

TEST_F(GanJobs, AShortRunLogsItsLastStepAndDrawsIt) {
  run({"train", "classes.yaml", "train.log_every=100"});
  EXPECT_EQ(training_log(dir_ / "model").at("step"), Numbers{4});
  EXPECT_TRUE(mentions(read_text(dir_ / "model/report.html"), {"<img"}));
}

TEST(Collapse, IsReportedAtTheFirstFallAndNotWhileANewGeneratorIsGrey) {
  detail::CollapseWarning watch;
  std::vector<std::int64_t> warned;
  for (std::int64_t step = 0; const double diversity : {0.0, 0.1, 0.5, 0.1, 0.05, 0.6, 0.15}) {
    testing::internal::CaptureStderr();
    watch.observe(diversity, ++step);
    if (occurrences(testing::internal::GetCapturedStderr(), "collapsed") > 0) warned.push_back(step);
  }
  EXPECT_EQ(warned, (std::vector<std::int64_t>{4, 7}));
}

TEST(Collapse, NeedsNoUseOfTheNoiseWhereEachConditionHasOneSample) {
  const auto repeats = [](int classes) {
    return detail::conditions_repeat(*data::from_arrays({{"c", cycle(10, classes)}}).source(), 0);
  };
  EXPECT_TRUE(repeats(5));
  EXPECT_FALSE(repeats(6));
  const Array made({4, 1}, Numbers{1, 1, 5, 5}), real({4, 1}, Numbers{2, 2, 7, 7});
  EXPECT_EQ(detail::diversity_of(made, real, 2, true), 0);
  EXPECT_DOUBLE_EQ(detail::diversity_of(made, real, 2, false), 16 / 6.0);
}

TEST_F(GanJobs, InterpolationEndsInEachCaptionsOwnPicture) {
  run({"train", "gan.yaml", "estimator.caption_encoder=gru", "estimator.interpolation_weight=1",
       "estimator.generator_average=0", "estimator.generator.normalization=instance"});
  const auto series =
      generated({"--caption", "red bag", "--caption", "bag red", "--interpolate", "3", "--count", "2"});
  const auto from = generated({"--caption", "red bag", "--count", "2"});
  const auto to = generated({"--caption", "bag red", "--count", "2"});
  ASSERT_EQ(series.size(), 6);
  for (const int sample : {0, 1}) {
    EXPECT_EQ(series[3 * sample], from[sample]);
    EXPECT_EQ(series[3 * sample + 2], to[sample]);
    EXPECT_NE(series[3 * sample + 1], from[sample]);  // so the GRU reads the order of the words
    EXPECT_NE(series[3 * sample + 1], to[sample]);
  }
  EXPECT_TRUE(refuses({"generate", "model", "--caption", "red", "--interpolate", "3", "--output", "x.png"},
                      {"between 2"}));
}

TEST_F(GanJobs, PrecomputedEmbeddingsTrainAndGenerateAt128Pixels) {
  detail::write_npy(dir_ / "vectors.npy", noise({2, 5}));
  dir_.write("vectors.txt", "blue dress\na red bag\n");
  run({"train", "gan.yaml", "data.train.embeddings=vectors.npy", "estimator.image_size=128",
       "estimator.generator.architecture=dcgan", "train.steps=1",
       "train.samples={every_steps: 1, count: 2}"});
  run({"generate", "model", "--embeddings", "vectors.npy", "--count", "2", "--output", "g.npy"});
  EXPECT_EQ(read_npy("g.npy").dims(), (Dims{4, 128, 128, 3}));
  EXPECT_TRUE(
      refuses({"generate", "model", "--embeddings", "x.npy", "--output", "g.png"}, {"x.npy", "takes [5]"}));
  EXPECT_TRUE(refuses({"generate", "model", "--caption", "red", "--output", "g.png"}, {"--embeddings"}));
}

}  // namespace
}  // namespace lockstep::test

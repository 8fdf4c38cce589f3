// The networks of gan_networks.h, and the pretrained parts of a GAN, in jobs.

#include <set>

#include "gan_networks/parts.h"
#include "lockstep/predictor.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

std::string tiny_network(std::string_view name) { return cat(FIXTURES "/pretrained/", name); }

class ModernGans : public Workspace {
 protected:
  ModernGans() {
    fs::copy(tiny_network("bert"), dir_ / "encoder", fs::copy_options::recursive);
    fs::copy(tiny_network("timm_resnet"), dir_ / "backbone", fs::copy_options::recursive);
    dir_.write("modern.yaml", R"(model_dir: model
estimator:
  type: text_to_image_gan
  image_size: [20, 36]
  text_encoder: ./encoder
  noise_size: 4
  caption_units: 4
  generator_average: 0.5
  generator: {architecture: fastgan, width: 1}
  discriminator: {architecture: projected, backbone: ./backbone, width: 2, augmentation: [translation]}
optimizer: {type: adam, learning_rate: 0.05}
data:
  train: {format: image_folder, path: pictures}
train: {batch_size: 7, steps: 3, log_every: 1}
)");
  }

  std::string hash_after(Names overrides, int ranks = 0) {
    const std::string folder = cat("run", ++runs_);
    overrides.insert(overrides.begin(), {"train", "modern.yaml", "model_dir=" + folder});
    run(overrides, ranks);
    return hash_in_status(dir_ / folder);
  }

  Array generated(const std::string& model, const std::string& caption) const {
    run({"generate", model, "--caption", caption, "--output", "out.npy"});
    return read_npy("out.npy");
  }

  int runs_ = 0;
};

TEST(DoublingConvolution, EqualsNearestPixelsAndThenAConvolution) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor fast = detail::doubling_convolution(scope, features.only(), 4);
    const Tensor kernel = transpose(flip(flip(scope.variables().front().value(), 0), 1), {0, 1, 3, 2});
    const Tensor doubled = resize(features.only(), {6, 10}, {Interpolation::nearest});
    return EstimatorSpec{
        .predictions = {{"fast", fast}, {"plain", conv2d(doubled, kernel, {.padding = Padding::same})}}};
  };
  const Predictions both = Predictor::untrained(model_fn, {{.name = "x", .dims = {3, 5, 2}}})
                               .predict({{"x", noise({2, 3, 5, 2})}});
  EXPECT_TRUE(near(numbers(both["fast"]), numbers(both["plain"])));
}

TEST_F(ModernGans, GiveTheSameBitsOnThreeRanksAndAfterAResume) {
  const Names all = {"estimator.loss=paired_relativistic", "estimator.discriminator.r1_penalty=1",
                     "estimator.discriminator.r2_penalty=1", "estimator.discriminator.penalty_every=2",
                     "estimator.discriminator.adaptive_augmentation={target: 0.01, images: 14}"};
  const std::string alone = hash_after(all);
  EXPECT_EQ(hash_after(all, 3), alone);
  Names part = all;
  part.insert(part.end(), {"train.steps=1", "train.frozen_cache_megabytes=0"});
  hash_after(part);
  run({"train", "run3", "train.steps=3"});
  EXPECT_EQ(hash_in_status(dir_ / "run3"), alone);
}

TEST_F(ModernGans, ReadUnseenWordsAndNeedNoFilesOfTheirPretrainedParts) {
  run({"train", "modern.yaml", "train.samples.captions=[the quick fox]",
       "estimator.discriminator.mixing=true"});
  const Table first = stored_variables(dir_ / "model", 3);
  fs::remove_all(dir_ / "encoder");
  fs::remove_all(dir_ / "backbone");
  run({"train", "model", "train.steps=4"});
  int frozen = 0;
  for (const auto& [name, value] : stored_variables(dir_ / "model", 4)) {
    if (!name.starts_with("text_encoder/") && !name.starts_with("discriminator/backbone/") &&
        !name.starts_with("discriminator/mixing/"))
      continue;
    EXPECT_EQ(value, first.at(name)) << name;
    ++frozen;
  }
  EXPECT_GT(frozen, 20);
  run({"export", "model", "--output", "m.lockstep"});
  const Array fox = generated("model", "the quick fox");
  EXPECT_EQ(fox.dims(), (Dims{1, 20, 36, 3}));
  EXPECT_EQ(generated("m.lockstep", "the quick fox"), fox);
  EXPECT_NE(generated("model", "the"), fox);
}

TEST_F(ModernGans, EveryKeyChangesTheRun) {
  std::set<std::string> hashes;
  for (const std::string& key :
       Names{"noise_size=4", "generator.blocks=2", "generator.modulation=false",
             "generator.normalization=instance", "generator={architecture: r3gan, width: 8}",
             "generator={architecture: r3gan, width: 8, blocks: 2}",
             "discriminator={architecture: r3gan, width: 8}", "discriminator.backbone_size=32",
             "discriminator.backbone_outputs=[stem, layer2]", "discriminator.spectral_norm=true",
             "discriminator.mixing=true", "generator.condition_noise=0.1", "discriminator.matching_penalty=1",
             "discriminator.adaptive_augmentation=true", "discriminator.backbone=" + tiny_network("resnet"),
             "discriminator.backbone=" + tiny_network("vit"),
             "discriminator.backbone=" + tiny_network("dinov2")})
    EXPECT_TRUE(hashes.insert(hash_after({"train.steps=1", "estimator." + key})).second) << key;
}

TEST_F(ModernGans, MakeGreyPicturesOfAnyShapeWithOrWithoutClasses) {
  detail::write_npy(dir_ / "grey.npy", random_bytes({6, 70, 9}));
  detail::write_npy(dir_ / "classes.npy", cycle(6, 2));
  for (const std::string name : {"fastgan", "r3gan"}) {
    const bool is_r3gan = name == "r3gan";
    run({"train", "modern.yaml", "model_dir=" + name, "train.steps=1",
         "data.train={format: npy, features: grey.npy, labels: classes.npy}",
         cat("estimator={type: gan, conditional: ", is_r3gan ? "true" : "false",
             ", generator: {architecture: ", name, ", width: 2}, discriminator: {width: 2, architecture: ",
             is_r3gan ? "r3gan}}" : "projected, backbone: ./backbone}}")});
    run({"generate", name, "--output", "out.npy"});
    EXPECT_EQ(read_npy("out.npy").dims(), (Dims{is_r3gan ? 2 : 1, 70, 9, 1}));
  }
}

TEST_F(ModernGans, RefuseKeysThatWouldDoNothing) {
  for (const auto& [key, fragment] : std::vector<std::pair<std::string, const char*>>{
           {"estimator.word_size=8", "text_encoder"},
           {"estimator.discriminator.projection=true", "would do nothing"},
           {"estimator.discriminator.penalty_every=4", "no penalty"},
           {"estimator.discriminator.architecture=r3gan", "discriminator.backbone"},
           {"estimator.discriminator={width: 2}", "32, 64 or 128"},
           {"estimator.discriminator.backbone=./encoder", "takes text"},
           {"estimator.generator={architecture: dcgan, modulation: true}", "generator.modulation"},
           {"estimator.generator.normalization=virtual", "no virtual batch norm"},
           {"estimator.loss_terms=[{name: idle, layers: [{type: flatten, inputs: [real]}]}]", "`generated`"}})
    EXPECT_TRUE(refuses({"train", "modern.yaml", key}, {fragment})) << key;
}

TEST_F(ModernGans, ALossTermOfLayersIsLoggedAndFollowed) {
  run({"train", "modern.yaml", "train.steps=20",
       "estimator.loss_terms=[{name: brightness, weight: 1000, layers: [{type: flatten, inputs: "
       "[generated]}]}]"});
  const Numbers brightness = jsonl_numbers(dir_ / "model/metrics.jsonl").at("loss_terms/brightness");
  EXPECT_NEAR(brightness.front(), 0.5, 0.2);
  EXPECT_LT(brightness.back(), 0.05);
}

TEST_F(ModernGans, AreJudgedByAPretrainedNetworkThatTheResultNames) {
  // Training does not open an extractor that it does not use.
  run({"train", "modern.yaml", "eval.feature_extractor=./absent"});
  const Names judge = {"evaluate", "model", "eval.feature_extractor=" + tiny_network("dinov2")};
  const std::string out = run(judge).out;
  EXPECT_TRUE(mentions(out, {R"("feature_extractor": "dinov2")", "precision", "recall", "kernel_distance"}));
  EXPECT_EQ(run(judge, 3).out, out);
  EXPECT_TRUE(refuses({"evaluate", "model", "eval.feature_extractor=backbone/model.safetensors"},
                      {"not the weights of the standard FID"}));
  EXPECT_TRUE(refuses({"evaluate", "model", "eval.feature_extractor=pictures/judge"}, {"has no judge"}));
  EXPECT_TRUE(refuses({"evaluate", "model", "eval.feature_extractor=./encoder"}, {"network for pictures"}));
}

}  // namespace
}  // namespace lockstep::test

// Settings under which a job would learn nothing, or a key would do nothing.

#include "support/workspace.h"

namespace lockstep::test {
namespace {

class NoEffect : public Workspace {
 protected:
  NoEffect() {
    dir_.write("layers.yaml", R"(model_dir: model
estimator:
  type: gan
  pixels: false
  noise_size: 2
  loss: wasserstein
  generator: {layers: [{type: dense, units: 1}]}
  discriminator: {layers: [{type: dense, units: 1, kernel_initializer: zeros}]}
optimizer: {type: sgd}
data: {train: {format: npy, features: samples.npy}}
train: {batch_size: 4, steps: 2}
)");
    detail::write_npy(dir_ / "samples.npy", Array({4, 1}, std::vector<float>{1, 1, 1, 1}));
  }

  static Names scheduled(std::string_view schedule, int steps) {
    return {"train", "dnn.yaml", cat("optimizer.learning_rate=", schedule), cat("train.steps=", steps)};
  }
};

TEST_F(NoEffect, AWidthBesideLayersIsRefused) {
  for (const std::string network : {"generator", "discriminator"}) {
    const std::string key = cat("estimator.", network, ".width");
    EXPECT_TRUE(refuses({"train", "layers.yaml", key + "=512"}, {key, "would do nothing"}));
  }
}

TEST_F(NoEffect, AStoredJobWithAWidthBesideLayersStillRuns) {
  run({"train", "layers.yaml"});
  std::string stored = read_text(dir_ / "model/job.yaml");
  dir_.write("model/job.yaml", stored.replace(stored.find("width: 64"), 9, "width: 512"));
  run({"evaluate", "model"});
  run({"train", "model", "train.steps=3"});
}

// The generator stays at 0 and the samples are 1, so each update adds its rate to the discriminator's kernel.
TEST_F(NoEffect, TheDiscriminatorsScheduleCountsTheJobsSteps) {
  const std::string optimizers =
      "optimizer={generator: {type: sgd, learning_rate: 0}, discriminator: {type: sgd, learning_rate: "
      "{type: piecewise_constant_decay, boundaries: [0], values: [1, 0.25]}}}";
  run({"train", "layers.yaml", "estimator.discriminator.steps=3",
       "estimator.generator.layers.0.kernel_initializer=zeros", optimizers});
  EXPECT_TRUE(near(stored_variables(dir_ / "model", 2).at("discriminator/dense/kernel"), {3 * 1 + 3 * 0.25}));
}

TEST_F(NoEffect, ARunPastTheEndOfAScheduleIsRefused) {
  for (const auto& [schedule, advice] : std::vector<std::pair<const char*, const char*>>{
           {"{type: cosine_decay, initial_learning_rate: 0.1, decay_steps: 4}",
            "decay_steps to 5 or its alpha"},
           {"{type: cosine_decay, initial_learning_rate: 0, warmup_target: 0.1, warmup_steps: 1, "
            "decay_steps: 3}",
            "decay_steps to 4"},
           {"{type: warmup, steps: 2, then: {type: polynomial_decay, initial_learning_rate: 0.1, "
            "decay_steps: 2, end_learning_rate: 0}}",
            "decay_steps to 3 or its end_learning_rate"},
           {"{type: piecewise_constant_decay, boundaries: [1, 3, 9], values: [0.1, 0.01, 0, 0]}",
            "the last of its values"}}) {
    EXPECT_TRUE(refuses(scheduled(schedule, 5), {"optimizer.learning_rate", "0 after 4 steps", advice}));
    run(scheduled(schedule, 4));
    fs::remove_all(dir_ / "model");
  }
  EXPECT_TRUE(refuses({"train", "layers.yaml",
                       "optimizer={generator: {type: sgd}, discriminator: {type: sgd, learning_rate: "
                       "{type: cosine_decay, initial_learning_rate: 1, decay_steps: 1}}}"},
                      {"optimizer.discriminator.learning_rate", "0 after 1 step"}, 2));
}

TEST_F(NoEffect, AFinishedRunGoesOnUnderALongerSchedule) {
  const char* schedule = "{type: cosine_decay, initial_learning_rate: 0.1, decay_steps: 2}";
  run(scheduled(schedule, 2));
  Names longer = scheduled(schedule, 4);
  EXPECT_TRUE(refuses(longer, {"decay_steps to 4"}));
  longer.emplace_back("optimizer.learning_rate.decay_steps=4");
  run(longer);
  EXPECT_NE(stored_variables(dir_ / "model", 4).at("dnn/logits/kernel"),
            stored_variables(dir_ / "model", 2).at("dnn/logits/kernel"));
}

TEST_F(NoEffect, ALossOnOneUnitThatCannotLearnIsRefused) {
  detail::write_npy(dir_ / "two.npy", cycle(4, 2));
  const auto job = [](std::string_view loss, std::string_view activation) {
    return Names{"train", "layers.yaml", "data.train.labels=two.npy",
                 cat("estimator={type: model, loss: ", loss,
                     ", layers: [{type: dense, units: 1, activation: ", activation, "}]}")};
  };
  for (const char* loss : {"categorical_crossentropy", "sparse_categorical_crossentropy",
                           "categorical_focal_crossentropy", "kld"})
    EXPECT_TRUE(refuses(job(loss, "sigmoid"), {"one unit", "binary_crossentropy"})) << loss;
  for (const char* loss : {"binary_crossentropy", "mse"})
    EXPECT_TRUE(refuses(job(loss, "softmax"), {"softmax over one unit", "sigmoid"})) << loss;
  EXPECT_TRUE(refuses(job("cosine_similarity", "linear"), {"no gradient on one unit"}));
  run(job("binary_crossentropy", "sigmoid"));
}

}  // namespace
}  // namespace lockstep::test

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/estimator.h"
#include "lockstep/gan_losses.h"

namespace lockstep {

/// `conditions` are all the features but the real samples; an unconditional GAN has none.
using GeneratorFn =
    std::function<Tensor(const Scope& scope, const Tensor& noise, const Features& conditions)>;
/// Returns logits: high for real samples that fit their conditions.
using DiscriminatorFn =
    std::function<Tensor(const Scope& scope, const Tensor& sample, const Features& conditions)>;

/// A trained model in whose features an evaluation compares generated samples with real ones.
struct FeatureExtractor {
  /// A model directory, a Keras or .onnx file, what Pretrained takes, or the weights of the standard FID as
  /// .safetensors. Empty for none.
  std::filesystem::path model = {};
  std::string layer = {};       ///< the default is a classifier's logits, or else the first output
  double black = 0, white = 0;  ///< the pixel values that the model takes; equal if it knows its own
  bool from_logits = false;     ///< whether its first output is the logits of classes
  /// Of larger data, a random choice of this many rows is compared. The default is 10,000, and 50,000 for the
  /// standard FID.
  std::optional<std::int64_t> max_samples = {};
  /// The height and width at which a pretrained network gets the samples. The default is its own.
  std::optional<std::int64_t> image_size = {};
};

/// One batch of training, for a LossTerm. Images are in [0, 1].
struct GanSamples {
  Tensor real, generated;
  Features conditions;
  /// The discriminator's logits for samples with those conditions.
  std::function<Tensor(const Tensor& samples)> discriminate;
};

/// A further term of one network's loss in training. It is logged as "loss_terms/NAME".
struct LossTerm {
  enum class Network : std::uint8_t { generator, discriminator };

  std::string name;
  /// The term is the mean of its result. The scope is frozen.
  std::function<Tensor(const Scope& scope, const GanSamples& samples)> value;
  double weight = 1;
  Network network = Network::generator;
};

struct GanOptions {
  std::int64_t noise_size = 100;
  Optimizer generator_optimizer = optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5});
  Optimizer discriminator_optimizer = optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5});
  /// The discriminator's weight on real samples with the previous row's conditions. Generated samples get the
  /// rest of 1.
  double mismatch_weight = 0;
  /// The decay of a moving average of the generator, which then evaluates and predicts; 0 keeps none.
  double generator_average = 0;
  /// The feature that holds the real samples, and the name of the prediction.
  std::string sample = "image";
  /// Whether samples are pixels in [0, 1]. Both networks then work in [-1, 1].
  bool pixels = true;

  gan::Loss loss = gan::Loss::non_saturating;
  double label_smoothing = 0;
  /// The generator's weight on a second batch, made from the midpoints of neighbouring rows' conditions.
  double interpolation_weight = 0;
  /// If the feature `label` holds class numbers, the name of each.
  std::vector<std::string> classes = {};
  /// The weight of an auxiliary classifier's loss. The discriminator then returns [batch, 1 + classes]: its
  /// logit, and those of the classes.
  double auxiliary_weight = 0;

  double gradient_penalty = 0, r1_penalty = 0;  ///< their weights
  /// Divide the kernels of that network's layers by their largest singular values.
  bool generator_spectral_norm = false, discriminator_spectral_norm = false;
  /// The largest magnitude of the discriminator's weights; 0 sets none.
  double weight_clip = 0;
  /// Of all that the discriminator sees in training.
  gan::Augmentation augmentation = {};
  /// The discriminator's updates in a step. They share the real samples, and each has new generated ones.
  std::int64_t discriminator_steps = 1;

  FeatureExtractor feature_extractor = {};

  double r2_penalty = 0, matching_penalty = 0;  ///< their weights
  /// Above 1, the penalties are lazy: an update of their own on every n-th step, at n times their weights.
  std::int64_t penalty_every = 1;
  /// Gives each change of `augmentation` a chance, in place of making it always.
  std::optional<gan::AdaptiveAugmentation> adaptive_augmentation = {};
  std::vector<LossTerm> loss_terms = {};
};

/// Of a ready-made network.
struct Normalization {
  enum class Kind : std::uint8_t { batch, ghost, virtual_batch, instance, none };

  Kind kind = Kind::batch;
  std::int64_t rows = 32;  ///< of each ghost batch, or of the reference batch of virtual batch norm
};

/// A step runs the generator once, updates the discriminator, and then updates the generator through the
/// updated discriminator.
class GanEstimator : public Estimator {
 public:
  GanEstimator(GeneratorFn generator_fn, DiscriminatorFn discriminator_fn, const GanOptions& options,
               const RunConfig& config);

  /// Samples from a GAN without conditions. For one with conditions, give them to predict().
  Array generate(std::int64_t count) const;

 protected:
  GanEstimator(ModelFn model_fn, const GanOptions& options, const RunConfig& config);
};

/// A GAN's conditions are features, so this makes features of the labels.
Dataset labels_as_features(const Dataset& dataset);

struct SampleGridOptions {
  std::int64_t every_steps = 1000;
  std::int64_t count = 8;                  ///< images for each caption or class
  std::vector<std::string> captions = {};  ///< the default is some of the data's
};
/// For training a GAN on `dataset`. It draws samples/step-N.png in the model directory, always from the same
/// noise: at intervals, after the first 20 seconds and at the end. It warns when the generator collapses.
std::shared_ptr<Hook> sample_grids(const Dataset& dataset, const SampleGridOptions& options = {});

}  // namespace lockstep

#pragma once

#include "gan/loss_terms.h"
#include "lockstep/detail/gan_design.h"

namespace lockstep::detail::inline libestimators {

/// The two networks of a GAN against each other on one batch, within one trace. Samples are on the networks'
/// scale, which for pixels is [-1, 1].
class GanGraph {
 public:
  /// Whose conditions a network is given, for each row.
  enum class Given : std::uint8_t { own, neighbours, midpoint };

  struct Sample {
    Tensor plain;
    Tensor augmented;  ///< as the discriminator sees it
  };

  GanGraph(Scope root, const Features& features, const GanDesign& design, GanOptions options);

  const Tensor& real() const { return real_; }
  /// From new noise at each call.
  Tensor generate(Given given = Given::own);
  /// In training it augments anew at each call.
  Sample augment(const Tensor& sample) const;
  Tensor on_data_scale(const Tensor& sample) const;

  /// With the penalties, unless those are lazy.
  Tensor discriminator_loss(const Sample& real, const Sample& fake);
  /// For the phase of lazy penalties.
  Tensor lazy_penalties(const Sample& real, const Sample& fake);
  Tensor generator_loss(const Sample& real, const Sample& fake);

  void clip_discriminator() const;
  /// Clips the weights, and makes the step's further updates of the discriminator.
  void after_discriminator_update();

 private:
  struct Output {
    Tensor value;              ///< samples, or a discriminator's logits
    Features conditions = {};  ///< as the network's body got them
    Tensor class_logits = {};  ///< of an auxiliary classifier
  };

  Features encoded(const GanNetwork& network, const Scope& scope, Given given) const;
  Output run(const GanNetwork& network, const char* name, bool is_normalized, const Tensor& input,
             Given given);
  Output discriminate(const Tensor& sample, Given given = Given::own);
  Tensor class_loss(const Output& output) const;
  Tensor penalty_between(const Tensor& real, const Tensor& fake);
  Tensor with_penalties(Tensor loss, const Sample& real, const Output& on_real, const Sample& fake,
                        const Output& on_fake);
  Tensor with_terms(const Tensor& loss, LossTerm::Network network, const Sample& fake);

  Scope root_;
  GanOptions options_;
  Features conditions_;
  Tensor real_;
  GanNetworks networks_;
  bool has_adapted_ = false;  ///< whether this step has moved the chance of augmentation
};

}  // namespace lockstep::detail::inline libestimators

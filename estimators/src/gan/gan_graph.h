#pragma once

#include "lockstep/detail/gan_networks.h"

namespace lockstep::detail::inline libestimators {

inline constexpr const char* kGenerator = "generator";
inline constexpr const char* kDiscriminator = "discriminator";

/// The two networks of a GAN against each other on one batch, within one trace. Samples are on the networks'
/// scale, which for pixels is [-1, 1].
class GanGraph {
 public:
  /// Whose conditions a network is given, for each row.
  enum class Given : std::uint8_t { own, neighbours, midpoint };

  GanGraph(Scope root, const Features& features, const GanDesign& design, GanOptions options);

  const Tensor& real() const { return real_; }
  /// From new noise at each call.
  Tensor generate(Given given = Given::own);
  /// A sample as the discriminator sees it, which in training is augmented anew at each call.
  Tensor augmented(const Tensor& sample) const;

  // These take what augmented() gives.

  Tensor discriminator_loss(const Tensor& real, const Tensor& fake);
  Tensor generator_loss(const Tensor& real, const Tensor& fake);

  /// Clips the weights, and makes the step's further updates of the discriminator.
  void after_discriminator_update();

 private:
  struct DiscriminatorOutput {
    Tensor logit;
    Tensor class_logits = {};  ///< of an auxiliary classifier
  };

  Features encoded(const GanNetwork& network, const Scope& scope, Given given) const;
  Tensor run(const GanNetwork& network, const char* name, bool is_normalized, const Tensor& input,
             Given given);
  DiscriminatorOutput discriminate(const Tensor& sample, Given given = Given::own);
  Tensor class_loss(const DiscriminatorOutput& output) const;
  Tensor penalty_between(const Tensor& real, const Tensor& fake);
  void clip_discriminator() const;

  Scope root_;
  GanOptions options_;
  Features conditions_;
  Tensor real_;
  GanNetworks networks_;
};

}  // namespace lockstep::detail::inline libestimators

#pragma once

#include "lockstep/detail/backbone.h"
#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libjobs {

/// The pretrained networks that a job's `estimator` names, in its layers or as parts of a GAN. Copies are
/// cheap.
class PretrainedLayers {
 public:
  PretrainedLayers() = default;
  /// All ranks call it, and rank 0 alone reads or downloads. A trained model holds its networks, so their
  /// files may be gone.
  PretrainedLayers(const Setting& estimator, const std::optional<SavedModel>& stored, bool trains,
                   Communicator& communicator);

  bool empty() const { return networks_.empty(); }
  /// For RunConfig::imported_network.
  std::string description() const;
  /// How the first network that takes pictures wants them read.
  std::optional<data::ImageOptions> pictures() const;
  /// The one that a key of `estimator` names.
  Pretrained network(const Setting& model) const { return Pretrained(backbone(model)); }
  /// It must not outlive `freezing`.
  PretrainedBuilder builder(Freezing& freezing) const;

 private:
  const Backbone::Pointer& backbone(const Setting& model) const;

  /// With the name of each, in order.
  std::vector<std::pair<std::string, Backbone::Pointer>> networks_;
};

}  // namespace lockstep::detail::inline libjobs

#pragma once

#include "lockstep/detail/backbone.h"
#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libjobs {

/// The networks of the `pretrained` layers of a job's `estimator`. Copies are cheap.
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
  /// It must not outlive `freezing`.
  PretrainedBuilder builder(Freezing& freezing) const;

 private:
  /// With the `model` of each such layer, in order.
  std::vector<std::pair<std::string, Backbone::Pointer>> networks_;
};

}  // namespace lockstep::detail::inline libjobs

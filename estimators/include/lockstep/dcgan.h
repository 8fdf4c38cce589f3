#pragma once

#include <cstdint>

#include "lockstep/gan_estimator.h"

namespace lockstep {

struct DcganOptions {
  std::int64_t generator_width = 64;      ///< the channels of the layer next to the image
  std::int64_t discriminator_width = 64;  ///< likewise
  Normalization generator_normalization = {};
  Normalization discriminator_normalization = {};
  /// How the discriminator learns of the class, unless it is an auxiliary classifier: by projection (Miyato
  /// and Koyama 2018), or else as further channels of the image.
  bool projection = true;
  GanOptions gan = {.generator_average = 0.99};  ///< a braced value replaces this default
  /// In place of DCGAN's, such as those of gan_networks.h. They get the class as the one-hot `label`.
  GeneratorFn generator = {};
  DiscriminatorFn discriminator = {};
};

/// The networks of Radford et al. (2016), for images of any size. With `gan.classes` they are conditional
/// on the feature `label`.
class Dcgan : public GanEstimator {
 public:
  Dcgan(const DcganOptions& options, const RunConfig& config);
};

}  // namespace lockstep

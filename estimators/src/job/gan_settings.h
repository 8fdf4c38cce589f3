// The keys that the GAN types of a job share.
#pragma once

#include "lockstep/detail/schema.h"
#include "lockstep/gan_estimator.h"

namespace lockstep::detail {

struct GanDefaults {
  GanOptions options;
  std::int64_t generator_width, discriminator_width;
};

/// Of `estimator`, with a type's further keys for each network.
schema::Fields gan_fields(const GanDefaults& usual, const schema::Fields& of_generator,
                          const schema::Fields& of_discriminator = {});
/// One optimizer for both networks, or one for each.
Schema gan_optimizer_schema();

/// Rejects a key that would do nothing.
GanOptions gan_options_of(const Setting& job);
/// Gives each such key its default. A stored job may have one, and its model was trained without it.
void reset_idle_gan_keys(Setting& job);
/// Of `estimator.generator` or `estimator.discriminator`.
Normalization normalization_of(const Setting& network);
/// Null if the job wants none.
std::shared_ptr<Hook> sample_grids_of(const Setting& job, const Dataset& training_data);

}  // namespace lockstep::detail

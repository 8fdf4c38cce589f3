// Keras's initializers, with its defaults. None takes a seed: a variable's numbers follow from the run's seed
// and the variable's name.
#pragma once

#include <cstdint>

#include "lockstep/scope.h"

namespace lockstep::initializers {

Initializer constant(double value);
Initializer zeros();
Initializer ones();
Initializer random_uniform(double minval = -0.05, double maxval = 0.05);
Initializer random_normal(double mean = 0, double stddev = 0.05);
/// A normal distribution, cut off at two `stddev` from the mean.
Initializer truncated_normal(double mean = 0, double stddev = 0.05);

enum class Fan : std::uint8_t { in, out, average };
enum class Distribution : std::uint8_t { truncated_normal, untruncated_normal, uniform };

struct VarianceScalingOptions {
  double scale = 1;
  Fan mode = Fan::in;
  Distribution distribution = Distribution::truncated_normal;
};
/// Draws values of variance scale / fan. A kernel's shape is [window..., inputs, outputs].
Initializer variance_scaling(const VarianceScalingOptions& options = {});

Initializer glorot_uniform();
Initializer glorot_normal();
Initializer he_uniform();
Initializer he_normal();
Initializer lecun_uniform();
Initializer lecun_normal();

/// `gain` times a random matrix with orthonormal rows or columns. All axes but the last count as its rows.
Initializer orthogonal(double gain = 1);
/// `gain` on the diagonal of a matrix.
Initializer identity(double gain = 1);

}  // namespace lockstep::initializers

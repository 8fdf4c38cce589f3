#pragma once

#include "layers/layer.h"

namespace lockstep::detail::inline liblayers {

/// `x` in the float type, unless it has a 16-bit type that computes in that one.
Tensor normalization_input(const Scope& scope, const Tensor& x);

/// Mean and variance of the unmasked elements, keeping the reduced axes. `mask` and `axes` may be empty.
Moments masked_moments(const Tensor& x, const Axes& axes, const Tensor& mask = {});

/// The moments of the union of samples of one size, where `average` is the mean over the samples.
Moments pooled(const Moments& samples, const std::function<Tensor(const Tensor&)>& average);

Axes axes_but(const Tensor& x, const Axes& left_out);

void require_positive_epsilon(double epsilon);

/// The learned scale and offset.
struct Affine {
  Tensor gamma, beta;

  template <class Options>
  Affine(const Scope& scope, const Shape& shape, const Options& options)
      : gamma(options.scale
                  ? weight(scope, "gamma", shape, options.gamma_initializer, options.gamma_regularizer)
                  : full(shape, 1, scope.float_type())),
        beta(options.center ? weight(scope, "beta", shape, options.beta_initializer, options.beta_regularizer)
                            : full(shape, 0, scope.float_type())) {}

  /// Normalizes `x`, with gamma and beta as vectors along `axis`.
  Tensor normalized(const Tensor& x, std::int64_t axis, const Moments& moments, double epsilon) const;
};

}  // namespace lockstep::detail::inline liblayers

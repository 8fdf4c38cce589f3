// What the ready-made networks of GANs share.
#pragma once

#include "lockstep/detail/gan_design.h"
#include "lockstep/layers.h"

namespace lockstep::detail::inline libestimators {

inline constexpr double kLeak = 0.2;

/// How a generator grows a small map by doubling, until it covers an image.
struct Growth {
  explicit Growth(Size2d image_size);

  /// Drops what the last map has beyond the image.
  Tensor cropped(const Tensor& x) const;

  Size2d image;
  std::int64_t levels = 1;  ///< the doublings
  Size2d seed = 0;
};

Size2d size_of_map(const Tensor& x);
inline std::int64_t channels_in(const Tensor& x) { return x.dim(-1).size(); }
void require_positive(std::initializer_list<std::pair<const char*, std::int64_t>> options);

/// Every input of a network goes through this, since virtual batch norm keeps a reference batch of each.
Tensor network_input(const Scope& scope, const Tensor& x, const std::string& name,
                     const Normalization& normalization);
/// For a network that keeps no reference batches.
void refuse_virtual_batch_norm(const Normalization& normalization, const char* network);
Tensor normalized(const Scope& scope, const Tensor& x, const Normalization& normalization);

/// The conditions side by side, as [batch, size]. Empty if there are none.
Tensor condition_vector(const Features& conditions);
/// [batch, channels] as [batch, 1, 1, channels].
Tensor per_channel(const Tensor& vector);
/// `features` of [batch, height, width, channels], with a vector of [batch, size] beside each pixel's.
Tensor with_vector_at_each_pixel(const Tensor& features, const Tensor& vector);
/// The product of `features` of [batch, size] with a learned map of `condition`, as [batch, 1].
Tensor projection_logit(const Scope& scope, const Tensor& features, const Tensor& condition);

/// Doubles the size by nearest pixels and convolves by 3×3, without a bias.
Tensor doubling_convolution(const Scope& scope, const Tensor& x, std::int64_t filters);

/// From `code` of [batch, size] to images of [height, width, channels], without the last activation.
Tensor dcgan_generator(const Scope& scope, const Tensor& code, const Dims& image, std::int64_t width,
                       const Normalization& normalization);

}  // namespace lockstep::detail::inline libestimators

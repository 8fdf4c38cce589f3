#include "lockstep/layers/augmentation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "layers/layer.h"

namespace lockstep::layers {
namespace {

/// A point for each pixel, in pixels from the centre of the image. `x` grows to the right and `y` downwards.
struct Points {
  Tensor x, y;
};

/// A number for each example, as [batch, 1, 1].
Tensor draw_in(const Scope& scope, const Tensor& images, Interval range) {
  return random_uniform(scope.random(), {images.dim(0), 1, 1}, images.dtype()) * (range.high - range.low) +
         range.low;
}

void require_interval(std::string_view name, Interval range) {
  if (!(range.low <= range.high) || !std::isfinite(range.high - range.low))
    detail::reject("expected a ", name, " of 0 or more, or a pair with the lower first, found ", range.low,
                   " to ", range.high);
}

Tensor augmented(const Scope& scope, const std::string& type, const std::string& name, const Tensor& x,
                 const std::vector<std::pair<const char*, Interval>>& ranges,
                 const std::function<Tensor(const Scope&, const Tensor&)>& change) {
  return detail::layer(scope, type, name, [&](const Scope& own) {
    detail::require_rank(x, 4, "[batch, height, width, channels]");
    for (const auto& [key, range] : ranges) require_interval(key, range);
    const Tensor images = cast(x, own.float_type());
    return own.training() ? change(own, images) : images;
  });
}

/// Each pixel of the result reads the image at the point that `source` gives for its own.
Tensor warped(const Tensor& images, const auto& options, const std::function<Points(const Points&)>& source) {
  const auto height = static_cast<double>(images.dim(1).size()),
             width = static_cast<double>(images.dim(2).size());
  const auto centred = [&](double size) { return arange(0.5 - size / 2, size / 2, 1, images.dtype()); };
  const Points from = source({centred(width), expand_dims(centred(height), 1)});
  const Shape shape = {images.dim(0), images.dim(1), images.dim(2)};
  const Tensor grid =
      stack({broadcast_to(from.x * (2 / width), shape), broadcast_to(from.y * (2 / height), shape)}, -1);
  return grid_sample(images, grid, {options.interpolation, options.border});
}

}  // namespace

Tensor random_flip(const Scope& scope, const Tensor& x, const RandomFlipOptions& options) {
  return augmented(scope, "random_flip", options.name, x, {}, [&](const Scope& own, Tensor images) {
    for (const std::int64_t axis : {2, 1}) {
      if (!(axis == 2 ? options.horizontal : options.vertical)) continue;
      images = select(expand_dims(less(draw_in(own, images, {0, 1}), 0.5), -1), flip(images, axis), images);
    }
    return images;
  });
}

Tensor random_translation(const Scope& scope, const Tensor& x, const RandomTranslationOptions& options) {
  return augmented(scope, "random_translation", options.name, x,
                   {{"height_factor", options.height_factor}, {"width_factor", options.width_factor}},
                   [&](const Scope& own, const Tensor& images) {
                     const Tensor down =
                         draw_in(own, images, options.height_factor) * static_cast<double>(x.dim(1).size());
                     const Tensor right =
                         draw_in(own, images, options.width_factor) * static_cast<double>(x.dim(2).size());
                     return warped(images, options,
                                   [&](const Points& at) { return Points{at.x - right, at.y - down}; });
                   });
}

Tensor random_rotation(const Scope& scope, const Tensor& x, const RandomRotationOptions& options) {
  return augmented(scope, "random_rotation", options.name, x, {{"factor", options.factor}},
                   [&](const Scope& own, const Tensor& images) {
                     const Tensor angle = draw_in(own, images, options.factor) * (2 * std::numbers::pi);
                     return warped(images, options,
                                   [cosine = cos(angle), sine = sin(angle)](const Points& at) {
                                     return Points{cosine * at.x - sine * at.y, sine * at.x + cosine * at.y};
                                   });
                   });
}

Tensor random_zoom(const Scope& scope, const Tensor& x, const RandomZoomOptions& options) {
  const Interval width_factor = options.width_factor.value_or(options.height_factor);
  return augmented(
      scope, "random_zoom", options.name, x,
      {{"height_factor", options.height_factor}, {"width_factor", width_factor}},
      [&](const Scope& own, const Tensor& images) {
        if (std::min(options.height_factor.low, width_factor.low) < -1)
          detail::reject("expected factors of -1 or more, since the view cannot be smaller than nothing");
        const Tensor tall = 1 + draw_in(own, images, options.height_factor);
        const Tensor wide = options.width_factor ? 1 + draw_in(own, images, width_factor) : tall;
        return warped(images, options, [&](const Points& at) { return Points{at.x * wide, at.y * tall}; });
      });
}

Tensor random_brightness(const Scope& scope, const Tensor& x, const RandomBrightnessOptions& options) {
  const Interval range = options.value_range;
  return augmented(scope, "random_brightness", options.name, x,
                   {{"factor", options.factor}, {"value_range", range}},
                   [&](const Scope& own, const Tensor& images) {
                     const Tensor share = expand_dims(draw_in(own, images, options.factor), -1);
                     return clip(images + share * (range.high - range.low), range.low, range.high);
                   });
}

Tensor random_contrast(const Scope& scope, const Tensor& x, const RandomContrastOptions& options) {
  const Interval range = options.value_range;
  return augmented(scope, "random_contrast", options.name, x,
                   {{"factor", options.factor}, {"value_range", range}},
                   [&](const Scope& own, const Tensor& images) {
                     const Tensor gain = 1 + expand_dims(draw_in(own, images, options.factor), -1);
                     const Tensor middle = mean(images, {1, 2}, true);
                     return clip(middle + (images - middle) * gain, range.low, range.high);
                   });
}

}  // namespace lockstep::layers

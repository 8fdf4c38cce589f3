// Random changes of images, [batch, height, width, channels], with a draw for each example. They happen only
// in training, and gradients pass through them. To change two images alike, join their channels first.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

/// The range of a uniform draw. One number f stands for -f to f.
struct Interval {
  Interval(double size) : low(-size), high(size) {}
  Interval(double from, double to) : low(from), high(to) {}
  double low, high;
};

struct RandomFlipOptions {
  bool horizontal = true;
  bool vertical = true;
  std::string name = {};
};
Tensor random_flip(const Scope& scope, const Tensor& x, const RandomFlipOptions& options = {});

struct RandomTranslationOptions {
  Interval height_factor = 0;  ///< a share of the height, downwards
  Interval width_factor = 0;   ///< a share of the width, to the right
  Border border = Border::symmetric;
  Interpolation interpolation = Interpolation::bilinear;
  std::string name = {};
};
Tensor random_translation(const Scope& scope, const Tensor& x, const RandomTranslationOptions& options);

struct RandomRotationOptions {
  Interval factor = 0;  ///< a share of a whole turn, anticlockwise
  Border border = Border::symmetric;
  Interpolation interpolation = Interpolation::bilinear;
  std::string name = {};
};
Tensor random_rotation(const Scope& scope, const Tensor& x, const RandomRotationOptions& options);

struct RandomZoomOptions {
  Interval height_factor = 0;  ///< the view is 1 + this times as tall, so a positive factor zooms out
  std::optional<Interval> width_factor = {};  ///< by default, the height's own draw
  Border border = Border::symmetric;
  Interpolation interpolation = Interpolation::bilinear;
  std::string name = {};
};
Tensor random_zoom(const Scope& scope, const Tensor& x, const RandomZoomOptions& options);

// These two clip their results to `value_range`, the values of black and white.

struct RandomBrightnessOptions {
  Interval factor = 0;  ///< what is added, as a share of the range
  Interval value_range = {0, 1};
  std::string name = {};
};
Tensor random_brightness(const Scope& scope, const Tensor& x, const RandomBrightnessOptions& options);

struct RandomContrastOptions {
  Interval factor = 0;  ///< each channel's distances from its mean become 1 + this times as large
  Interval value_range = {0, 1};
  std::string name = {};
};
Tensor random_contrast(const Scope& scope, const Tensor& x, const RandomContrastOptions& options);

}  // namespace lockstep::layers

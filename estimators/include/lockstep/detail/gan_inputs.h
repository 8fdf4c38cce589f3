#pragma once

#include <algorithm>

#include "lockstep/detail/gan_pixels.h"
#include "lockstep/detail/input_learner.h"
#include "lockstep/detail/pixel_ranges.h"

namespace lockstep::detail::inline libestimators {

/// Brings a GAN's images to [0, 1].
struct GanInputs final : InputLearner {
  /// `advice` ends the message about an array that holds no pixels.
  GanInputs(std::vector<std::string> own_features, bool pixels, std::string own_advice = {})
      : features(std::move(own_features)), are_pixels(pixels), advice(std::move(own_advice)) {}
  std::shared_ptr<const InputLearner> learner() const { return std::make_shared<GanInputs>(*this); }

  Dataset prepare(const Dataset& dataset) const override {
    Dataset prepared = dataset;
    // Data that lacks a feature is left for the model to refuse.
    for (int index = 0; const Column& column : dataset.source()->columns()) {
      const bool is_ready = column.pixels == kUnitPixels && is_floating(column.dtype);
      if (are_pixels && !is_ready && std::ranges::count(features, column.name) > 0)
        prepared = with_unit_pixels(prepared, index, advice);
      ++index;
    }
    return prepared;
  }

  bool fixes_range_of(const ModelInput& input) const override {
    return std::ranges::count(features, input.column.name) > 0;
  }

  std::vector<std::string> features;
  bool are_pixels;
  std::string advice;
};

}  // namespace lockstep::detail::inline libestimators

#pragma once

#include <cmath>
#include <cstdint>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libtrain {

/// Turns values into the bytes of images, and watches whether they suit their range.
class PixelScaler {
 public:
  /// Rejects a range whose black is not below its white.
  explicit PixelScaler(data::PixelRange range);

  /// uint8 [N, height, width, channels].
  Array pixels_of(const Array& images);
  /// Rejects the values so far if many are outside the range, or all fill only a sliver of it.
  void require_plausible(std::string_view subject, std::string_view advice) const;

 private:
  data::PixelRange range_;
  float darkest_ = HUGE_VALF, brightest_ = -HUGE_VALF;
  std::int64_t values_ = 0, outside_ = 0;
};

}  // namespace lockstep::detail::inline libtrain

#include "predict/pixel_scaler.h"

#include <algorithm>

#include "lockstep/detail/images.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtrain {

PixelScaler::PixelScaler(data::PixelRange range) : range_(range) {
  if (!(range.black < range.white))
    reject("found the pixel range [", range.black, ", ", range.white, "], expected black below white");
}

Array PixelScaler::pixels_of(const Array& images) {
  constexpr float kMargin = 0.2F;  // by which a regression may overshoot
  Array values = images.cast(DType::float32);
  for (float& value : values.values<float>()) {
    darkest_ = std::min(darkest_, value);
    brightest_ = std::max(brightest_, value);
    value = static_cast<float>((value - range_.black) / (range_.white - range_.black));
    outside_ += value < -kMargin || value > 1 + kMargin ? 1 : 0;
  }
  values_ += values.size();
  return to_pixels(values);
}

void PixelScaler::require_plausible(std::string_view subject, std::string_view advice) const {
  const bool is_too_wide = range_.white > 2 && brightest_ <= 2;
  if (is_too_wide || outside_ > values_ / 20)
    reject(subject, " do not look like pixels from ", range_.black, " to ", range_.white,
           ", since they run from ", darkest_, " to ", brightest_, advice);
}

}  // namespace lockstep::detail::inline libtrain

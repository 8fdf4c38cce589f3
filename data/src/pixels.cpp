// On a small model, this is most of what the reading thread takes from the cores that train.

#include "pixels.h"

#include <cstdint>

#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pixels.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libdata::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void scale_pixels_with(std::span<const std::byte> pixels, float* out, const std::byte* upcoming) {
  const hn::ScalableTag<float> floats;
  const hn::RebindToSigned<decltype(floats)> integers;
  const hn::Rebind<std::uint8_t, decltype(floats)> bytes;
  const auto* from = reinterpret_cast<const std::uint8_t*>(pixels.data());
  std::size_t at = 0;
  for (; at + hn::Lanes(floats) <= pixels.size(); at += hn::Lanes(floats)) {
    hwy::Prefetch(upcoming + at);
    const auto values = hn::ConvertTo(floats, hn::PromoteTo(integers, hn::LoadU(bytes, from + at)));
    hn::StoreU(hn::Div(values, hn::Set(floats, 255)), floats, out + at);
  }
  for (; at < pixels.size(); ++at) out[at] = static_cast<float>(from[at]) / 255;
}

}  // namespace
}  // namespace lockstep::detail::inline libdata::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libdata {

HWY_EXPORT(scale_pixels_with);

void scale_pixels(std::span<const std::byte> pixels, float* out, const std::byte* upcoming) {
  HWY_DYNAMIC_DISPATCH(scale_pixels_with)(pixels, out, upcoming);
}

}  // namespace lockstep::detail::inline libdata
#endif

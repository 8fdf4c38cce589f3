#pragma once

#include <cstdint>

namespace lockstep::detail::inline libdata {

/// A thread-local guard: outside training, image files are enlarged by `margin` and centre-cropped. It is
/// thread-local so that it passes through every source adapter.
class CentreCrop {
 public:
  explicit CentreCrop(std::int64_t margin) { slot() = margin; }
  CentreCrop(const CentreCrop&) = delete;
  CentreCrop& operator=(const CentreCrop&) = delete;
  ~CentreCrop() { slot() = 0; }

  /// The pixels by which the larger image is higher and wider.
  static std::int64_t margin() { return slot(); }

 private:
  static std::int64_t& slot() {
    thread_local std::int64_t margin = 0;
    return margin;
  }
};

}  // namespace lockstep::detail::inline libdata

// Settings for the reads of one thread. They are not arguments of Source::read, so that they pass through
// every source adapter, including a user's.
#pragma once

#include <cstdint>
#include <optional>

namespace lockstep::detail::inline libdata {

/// The random key of an epoch of training, which turns on augmentation. Empty outside training.
inline thread_local std::optional<std::uint64_t> augmentation_key;
/// Outside training, image files are made this many pixels higher and wider, and centre-cropped.
inline thread_local std::int64_t centre_crop_margin = 0;

/// Gives a setting a value, and clears it at the end of the scope.
template <class T>
class ScopedSetting {
 public:
  ScopedSetting(T& setting, T value) : setting_(setting) { setting = value; }
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { setting_ = T(); }

 private:
  T& setting_;
};

}  // namespace lockstep::detail::inline libdata

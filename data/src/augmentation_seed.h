#pragma once

#include <cstdint>
#include <optional>

#include "lockstep/detail/permutation.h"

namespace lockstep::detail::inline libdata {

/// While it lives, this thread reads rows for an epoch of training, and a source may vary them at random. It
/// is not an argument of Source::read, so that it passes through every adapter, a user's own among them.
class AugmentationSeed {
 public:
  AugmentationSeed(std::int64_t seed, std::int64_t epoch) { slot() = draw_key("variations", seed, epoch); }
  AugmentationSeed(const AugmentationSeed&) = delete;
  AugmentationSeed& operator=(const AugmentationSeed&) = delete;
  ~AugmentationSeed() { slot().reset(); }

  /// Of the epoch; none outside training.
  static std::optional<std::uint64_t> key() { return slot(); }

 private:
  static std::optional<std::uint64_t>& slot() {
    thread_local std::optional<std::uint64_t> key;
    return key;
  }
};

}  // namespace lockstep::detail::inline libdata

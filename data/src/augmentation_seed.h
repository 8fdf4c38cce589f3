#pragma once

#include <cstdint>
#include <optional>

#include "lockstep/detail/permutation.h"

namespace lockstep::detail::inline libdata {

/// A thread-local guard that turns on augmentation for one epoch of training. It is not an argument of
/// Source::read, so that it passes through every source adapter, including a user's.
class AugmentationSeed {
 public:
  AugmentationSeed(std::int64_t seed, std::int64_t epoch) { slot() = draw_key("variations", seed, epoch); }
  AugmentationSeed(const AugmentationSeed&) = delete;
  AugmentationSeed& operator=(const AugmentationSeed&) = delete;
  ~AugmentationSeed() { slot().reset(); }

  /// The epoch's random key. Empty outside training.
  static std::optional<std::uint64_t> key() { return slot(); }

 private:
  static std::optional<std::uint64_t>& slot() {
    thread_local std::optional<std::uint64_t> key;
    return key;
  }
};

}  // namespace lockstep::detail::inline libdata

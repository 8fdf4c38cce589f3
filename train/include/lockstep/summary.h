#pragma once

#include <cstdint>
#include <utility>

#include "lockstep/tensor.h"

namespace lockstep {

/// Something to watch during training. It is computed on logged steps alone, apart from the step itself, so
/// it costs the other steps nothing and changes no result.
struct Summary {
  enum class Kind : std::uint8_t { scalar, histogram };

  /// `value` has no dimensions.
  static Summary scalar(Tensor value) { return {Kind::scalar, std::move(value)}; }
  /// Of all the elements of `values`, over the global batch.
  static Summary histogram(Tensor values) { return {Kind::histogram, std::move(values)}; }

  Kind kind = Kind::scalar;
  Tensor value = {};
};

}  // namespace lockstep

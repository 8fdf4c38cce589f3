#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "lockstep/scope.h"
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

/// Adds a summary from anywhere in a model function, such as a layer or a phase's loss. Its name starts with
/// the scope's path, and a name that is taken gets "_1", "_2" and so on. It does nothing outside Mode::train.
void add_summary(const Scope& scope, std::string_view name, const Summary& summary);

}  // namespace lockstep

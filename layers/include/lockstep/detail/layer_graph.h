// Models written as settings: a job's `layers`, and what a Keras file is translated into.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "lockstep/detail/schema.h"
#include "lockstep/scope.h"

namespace lockstep::detail {

/// Releases of Keras differ in what they do with masks. The default is the one that a job's layers follow.
struct KerasVersion {
  int major = 3, minor = 15;
  auto operator<=>(const KerasVersion&) const = default;
};

struct Masked {
  Tensor tensor;
  Tensor mask = {};  ///< of its first axes, false on padding; empty if there is none
};

struct ModelInputValue {
  std::string name;
  Masked value;
};

struct ModelOptions {
  KerasVersion version = {};
  /// Layers to freeze, beside those that say so. In these patterns of their paths, `*` matches any text.
  std::vector<std::string> freeze = {};
};

Schema layer_schema();

/// Builds `model["layers"]`, which layer_schema() has checked. Each takes the one before it unless it names
/// its inputs. Gives the values that `model["outputs"]` names, or else the last layer's first.
std::vector<Masked> build_model(const Scope& scope, const Setting& model,
                                const std::vector<ModelInputValue>& inputs, const ModelOptions& options = {});

}  // namespace lockstep::detail

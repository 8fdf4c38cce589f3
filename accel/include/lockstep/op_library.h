// Using ops from a shared library. lockstep/plugin.h is for writing one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "lockstep/tensor.h"

namespace lockstep {

/// Makes the library's ops known to this process, for model functions and for stored models that use them.
/// Every rank calls it. Loading a library again does nothing.
void load_op_library(const std::filesystem::path& file);

struct PluginOpOptions {
  std::map<std::string, std::variant<std::int64_t, double, std::string>> attributes = {};
  /// If set, the op computes in this type. Results are cast back to the first input's type, if that is real.
  std::optional<DType> dtype = {};
};

/// Applies the op `name` of a loaded library to `inputs`, and returns its outputs.
Tensors plugin_op(const std::string& name, const Tensors& inputs, const PluginOpOptions& options = {});

}  // namespace lockstep

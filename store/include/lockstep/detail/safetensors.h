#pragma once

#include <filesystem>

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/error.h"

namespace lockstep::detail::inline libstore {

struct NotFinite : Error {
  explicit NotFinite(const std::string& name)
      : Error("the variable '" + name + "' is not finite"), variable(name) {}
  std::string variable;
};

/// Writes the variables one at a time, and returns where each lies. Throws NotFinite on such a value.
Manifest write_safetensors(const std::filesystem::path& file, const VariableStore& variables);

}  // namespace lockstep::detail::inline libstore

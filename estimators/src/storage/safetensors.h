#pragma once

#include <filesystem>

#include "lockstep/detail/variable_store.h"
#include "storage/formats.h"

namespace lockstep::detail {

/// Writes the variables one at a time, and returns where each lies. Throws on a value that is not finite.
Manifest write_safetensors(const std::filesystem::path& file, const VariableStore& variables);

}  // namespace lockstep::detail

#pragma once

#include <filesystem>

#include "lockstep/detail/safetensors.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libinterop {

/// Writes the .keras file that `description` came from again, with other weights and without its optimizer.
/// Rejects a model that came from anything else.
void write_keras_archive(const std::filesystem::path& file, const Setting& description,
                         const TensorReader& read);

}  // namespace lockstep::detail::inline libinterop

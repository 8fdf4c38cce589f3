// Exports that hold a model's weights for another program to load.
#pragma once

#include <filesystem>

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep::detail::inline libtrain {

/// Writes what the predictions read, by the variables' names. With a `layer`, only that pretrained layer's,
/// as PyTorch names and lays them out.
void export_safetensors(const std::filesystem::path& file, const SavedModel& model,
                        const VariableStore& variables, const std::string& layer);

void export_keras(const std::filesystem::path& file, const SavedModel& model, const VariableStore& variables);

}  // namespace lockstep::detail::inline libtrain

#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "keras/hdf5_file.h"
#include "keras/version.h"

namespace lockstep::detail::inline libinterop::keras {

inline constexpr const char* kArchivedWeights = "model.weights.h5";

/// The parts of a model file, in either format.
struct KerasFile {
  Version version;
  Setting model;  ///< with a `class_name` and a `config`
  std::shared_ptr<const Hdf5File> weights;
  bool is_legacy = false;              ///< one HDF5 file, in place of an archive
  std::string layer_group = "layers";  ///< the folder of a model's layers, in an archive's weights and assets
  std::map<std::string, std::string> texts = {};  ///< an archive's config, metadata and vocabularies
};

/// Detects the format from the content, and ignores the extension.
KerasFile open_keras_file(const std::filesystem::path& path);

}  // namespace lockstep::detail::inline libinterop::keras

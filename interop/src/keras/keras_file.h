#pragma once

#include <filesystem>
#include <memory>

#include "keras/hdf5_file.h"
#include "keras/version.h"

namespace lockstep::detail::inline libinterop::keras {

/// The parts of a model file, in either format.
struct KerasFile {
  Version version;
  Setting model;  ///< with a `class_name` and a `config`
  std::shared_ptr<const Hdf5File> weights;
  bool is_legacy = false;  ///< one HDF5 file, in place of an archive
};

/// Detects the format from the content, and ignores the extension.
KerasFile open_keras_file(const std::filesystem::path& path);

}  // namespace lockstep::detail::inline libinterop::keras

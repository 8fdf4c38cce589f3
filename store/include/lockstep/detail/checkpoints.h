// The checkpoints of a model directory. Only one process calls these.
#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <optional>

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep::detail::inline libstore {

/// A checkpoint whose checksums hold. It stays readable even if a running job prunes it.
class Checkpoint {
 public:
  /// The newest whole one, after a warning about each damaged one; empty if there are none at all.
  /// Throws if there are only damaged ones, since starting afresh would throw a run away.
  static std::optional<Checkpoint> newest(const std::filesystem::path& model_dir);

  /// The one to predict and evaluate from: the best where the run keeps one, and else the newest. If that is
  /// damaged it throws, since any other is another model. A .lockstep file or a checkpoint's own folder
  /// stands for a model directory.
  static std::optional<Checkpoint> served(const std::filesystem::path& model_dir);
  /// The same, and there must be one.
  static Checkpoint at(const std::filesystem::path& path);

  const std::filesystem::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  Array read(const std::string& variable);

 private:
  Checkpoint(std::filesystem::path folder, std::optional<std::int64_t> step);
  explicit Checkpoint(std::filesystem::path exported_file);
  static std::optional<Checkpoint> find_served(const std::filesystem::path& model_dir);
  void verify_variables();

  std::filesystem::path folder_, variables_file_;
  Manifest manifest_;
  std::unique_ptr<std::istream> variables_;
};

/// Of any checkpoint, whole or not.
std::optional<std::int64_t> newest_step(const std::filesystem::path& model_dir);
/// Whether one has a file by Lockstep's names, unlike the checkpoints/step-N of another tool.
bool has_own_checkpoint(const std::filesystem::path& model_dir);
/// The model directory around a checkpoint's own folder. Any other path is returned as it is.
std::filesystem::path model_directory_of(const std::filesystem::path& path);

/// That of the newest checkpoint whose manifest is whole. The variables are not read, and nothing is logged.
std::optional<Manifest> newest_manifest(const std::filesystem::path& model_dir);

/// Copies a checkpoint to checkpoints/best-step-N, which is never pruned. Returns that folder.
std::filesystem::path preserve_checkpoint(const std::filesystem::path& model_dir, std::int64_t step);

/// Finds out before the first step what a save would find out after a thousand.
void require_writable_checkpoints(const std::filesystem::path& model_dir);

/// Adds a checkpoint atomically and durably, then removes all but the newest `keep` up to it, and the best
/// ones that those name, and any with a file of the user's in it. It refuses variables that are not finite.
void save_checkpoint(const std::filesystem::path& model_dir, const Progress& progress,
                     const SavedModel& model, const VariableStore& variables, std::int64_t keep);
/// The same in place of the checkpoint of that step, and removing no other.
void replace_checkpoint(const std::filesystem::path& model_dir, const Progress& progress,
                        const SavedModel& model, const VariableStore& variables);

}  // namespace lockstep::detail::inline libstore

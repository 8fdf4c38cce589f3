// The checkpoints of a model directory. Only one process calls these.
#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <optional>

#include "lockstep/detail/variable_store.h"
#include "storage/formats.h"

namespace lockstep::detail {

/// A checkpoint whose checksums hold. It stays readable even if a running job prunes it.
class Checkpoint {
 public:
  /// The newest whole one, after a warning about each damaged one; empty if there are none at all.
  /// Throws if there are only damaged ones, since starting afresh would throw a run away.
  static std::optional<Checkpoint> newest(const std::filesystem::path& model_dir);

  /// The one to predict and evaluate from: the best where the run keeps one, and else the newest. A .lockstep
  /// file stands for a model directory.
  static std::optional<Checkpoint> served(const std::filesystem::path& model_dir);
  /// That of a model directory, or the one in a checkpoint's own folder.
  static Checkpoint at(const std::filesystem::path& path);

  const std::filesystem::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  Array read(const std::string& variable);

 private:
  Checkpoint(std::filesystem::path folder, std::optional<std::int64_t> step);
  explicit Checkpoint(std::filesystem::path exported_file);
  void verify_variables();

  std::filesystem::path folder_, variables_file_;
  Manifest manifest_;
  std::unique_ptr<std::istream> variables_;
};

/// Whole or not.
bool has_checkpoints(const std::filesystem::path& model_dir);
std::optional<std::int64_t> newest_step(const std::filesystem::path& model_dir);

/// Finds out before the first step what a save would find out after a thousand.
void require_writable_checkpoints(const std::filesystem::path& model_dir);

/// Adds a checkpoint atomically and durably, then removes all but the newest `keep` up to it, and the best
/// ones that those name. It refuses variables that are not finite.
void save_checkpoint(const std::filesystem::path& model_dir, const Progress& progress,
                     const SavedModel& model, const VariableStore& variables, std::int64_t keep);
/// The same in place of the checkpoint of that step, and removing no other.
void replace_checkpoint(const std::filesystem::path& model_dir, const Progress& progress,
                        const SavedModel& model, const VariableStore& variables);

}  // namespace lockstep::detail

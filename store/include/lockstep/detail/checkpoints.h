// The checkpoints of a model directory. Only one process may call these functions.
#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <set>

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/safetensors.h"

namespace lockstep::detail::inline libstore {

/// A checkpoint whose checksums hold. It stays readable even if a running job prunes it.
class Checkpoint {
 public:
  /// Opens the newest intact checkpoint, and warns of each damaged one. Empty if there is no checkpoint.
  /// Throws if all are damaged, since starting again would discard the run.
  static std::optional<Checkpoint> newest(const std::filesystem::path& model_dir);

  /// Opens the checkpoint for prediction and evaluation: the best if the run keeps one, else the newest.
  /// Throws if it is damaged, since any other checkpoint is a different model. `model_dir` may also be a
  /// .lockstep file or a checkpoint's folder.
  static std::optional<Checkpoint> served(const std::filesystem::path& model_dir);
  /// As served(), but rejects a path without a checkpoint.
  static Checkpoint at(const std::filesystem::path& path);

  const std::filesystem::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  Array read(const std::string& variable);
  /// A variable's bytes from `offset` on.
  void read(const std::string& variable, std::int64_t offset, std::span<std::byte> bytes);

 private:
  Checkpoint(std::filesystem::path folder, std::optional<std::int64_t> step);
  explicit Checkpoint(std::filesystem::path exported_file);
  static std::optional<Checkpoint> find_served(const std::filesystem::path& model_dir);
  void verify_variables(std::uint64_t most_bytes);

  std::filesystem::path folder_, variables_file_;
  Manifest manifest_;
  std::unique_ptr<std::istream> variables_;
  std::uint64_t start_ = 0;  ///< of the variables in their file
};

/// The step of the newest checkpoint, even if it is damaged.
std::optional<std::int64_t> newest_step(const std::filesystem::path& model_dir);
/// Empty if the checkpoint is absent, damaged or from before version 3.
std::string checkpoint_hash(const std::filesystem::path& model_dir, std::int64_t step);
std::set<std::int64_t> checkpoint_steps(const std::filesystem::path& model_dir);
/// Whether a checkpoints/step-N folder holds Lockstep's files. Other tools use such folder names too.
bool has_own_checkpoint(const std::filesystem::path& model_dir);
/// The model directory around a checkpoint's own folder. Any other path is returned as it is.
std::filesystem::path model_directory_of(const std::filesystem::path& path);

/// The newest intact manifest. The variables are not read, and nothing is logged.
std::optional<Manifest> newest_manifest(const std::filesystem::path& model_dir);

/// Copies a checkpoint to checkpoints/best-step-N, which is never pruned. Returns that folder.
std::filesystem::path preserve_checkpoint(const std::filesystem::path& model_dir, std::int64_t step);

/// Tests that a checkpoint can be written, so that a run fails before its first step.
void require_writable_checkpoints(const std::filesystem::path& model_dir);

/// A checkpoint that is being written. Until commit() it is no part of the model directory, which may have
/// only one at a time.
class CheckpointDraft {
 public:
  CheckpointDraft(std::filesystem::path model_dir, Progress progress, SavedModel model,
                  const TensorTypes& types);

  /// As SafetensorsDraft::write. It does not wait for the disk.
  void write(const std::string& variable, std::int64_t offset, std::span<const std::byte> bytes);
  /// Saves it atomically and durably, in place of any checkpoint of the same step. Returns the hash.
  std::string commit();
  /// After commit(), keeps the newest `keep` checkpoints, the best ones that these refer to, and any that
  /// holds a user's file. `previous` is the step that the run last saved or resumed from. Any other
  /// checkpoint after it is damaged, and is renamed.
  void prune(std::int64_t keep, std::int64_t previous) const;

 private:
  void or_abandon(const std::function<void()>& work);

  std::filesystem::path model_dir_;
  Manifest manifest_;
  std::optional<SafetensorsDraft> variables_;  ///< until it is committed or abandoned
};

}  // namespace lockstep::detail::inline libstore

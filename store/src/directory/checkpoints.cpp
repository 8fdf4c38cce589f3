#include "lockstep/detail/checkpoints.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <set>
#include <utility>

#include "directory/checkpoint_folders.h"
#include "lockstep/detail/exported_model.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;

/// Only a missing file is damage. Other errors may be transient, and must not get a good checkpoint replaced.
std::ifstream open_part(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (stream) return stream;
  if (errno == ENOENT || errno == ENOTDIR) reject(file, ": it is missing");
  fail("cannot read ", file, ": ", std::generic_category().message(errno));
}

bool is_checkpoint(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kManifest, ignored) || fs::exists(folder / kVariables, ignored);
}

Manifest read_manifest(const fs::path& folder, std::optional<std::int64_t> step) {
  std::ifstream stream = open_part(folder / kManifest);
  const std::string bytes(std::istreambuf_iterator<char>(stream), {});
  try {
    Manifest manifest = decode_manifest(bytes);
    if (step && manifest.progress.step != *step) reject("it is that of step ", manifest.progress.step);
    return manifest;
  } catch (const NewerFormat& error) {
    throw NewerFormat(cat(folder / kManifest, ": ", error.what()));
  } catch (const InputError& error) {
    reject(folder / kManifest, ": ", error.what());
  }
}

/// The end of a message about a checkpoint that cannot be served.
std::string other_checkpoint(const fs::path& model_dir) {
  for (const auto& [step, folder] : folders_by_step(model_dir / kCheckpoints)) {
    try {
      Checkpoint::at(folder);
      read_manifest(folder, step);
      return cat("To use another checkpoint, give its folder as the model, such as ", folder);
    } catch (const InputError&) {
      continue;
    }
  }
  return "It has no whole checkpoint";
}

}  // namespace

FoldersByStep folders_by_step(const fs::path& checkpoints) {
  FoldersByStep folders;
  std::error_code error;
  const fs::directory_iterator entries(checkpoints, error);
  if (error && error != std::errc::no_such_file_or_directory)
    throw_file_error(error.value(), "cannot read ", checkpoints);
  for (const fs::directory_entry& entry : entries) {
    if (const auto step = number_in_name(entry, kPrefix)) folders[*step] = entry.path();
  }
  return folders;
}

std::optional<Checkpoint> Checkpoint::newest(const fs::path& model_dir) {
  if (is_checkpoint(model_dir)) return Checkpoint(model_dir, std::nullopt);
  std::vector<std::string> faults;
  for (const auto& [step, folder] : folders_by_step(model_dir / kCheckpoints)) {
    try {
      Checkpoint checkpoint(folder, step);
      for (const std::string& fault : faults) warn(fault, "; using ", folder.filename(), " instead");
      return checkpoint;
    } catch (const NewerFormat&) {
      throw;
    } catch (const InputError& error) {
      if (!fs::exists(fs::symlink_status(folder))) return newest(model_dir);  // a running job has pruned it
      faults.emplace_back(error.what());
    }
  }
  if (faults.empty()) return std::nullopt;
  reject(model_dir, " has no whole checkpoint: ", join(faults, "; "),
         ". To start again, train with --fresh or use another model_dir");
}

// A running job may prune or replace a checkpoint while it is being opened, so only a fault that shows twice
// in a row is damage.
std::optional<Checkpoint> Checkpoint::served(const fs::path& model_dir) {
  if (is_exported_model(model_dir)) return Checkpoint(model_dir);
  if (is_checkpoint(model_dir)) return Checkpoint(model_dir, std::nullopt);
  for (std::string fault;;) {
    try {
      return find_served(model_dir);
    } catch (const NewerFormat&) {
      throw;
    } catch (const InputError& error) {
      if (std::exchange(fault, error.what()) != error.what()) continue;
      reject(fault, ", so ", model_dir, " cannot serve its model. ", other_checkpoint(model_dir));
    }
  }
}

std::optional<Checkpoint> Checkpoint::find_served(const fs::path& model_dir) {
  const auto folders = folders_by_step(model_dir / kCheckpoints);
  if (folders.empty()) return std::nullopt;
  const auto& [last, folder] = *folders.begin();
  const std::optional<EarlyStoppingState::Score> best =
      read_manifest(folder, last).progress.early_stopping.best;
  const std::int64_t step = best ? best->step : last;
  return Checkpoint(model_dir / kCheckpoints / cat(kPrefix, step), step);
}

Checkpoint Checkpoint::at(const fs::path& path) {
  std::optional<Checkpoint> checkpoint = served(path);
  if (!checkpoint) reject(path, " is neither a checkpoint nor a model directory that has one");
  return std::move(*checkpoint);
}

Checkpoint::Checkpoint(fs::path folder, std::optional<std::int64_t> step)
    : folder_(std::move(folder)),
      variables_file_(folder_ / kVariables),
      variables_(std::make_unique<std::ifstream>(open_part(variables_file_))) {
  manifest_ = read_manifest(folder_, step);
  located(variables_file_.string(), [&] { verify_variables(std::numeric_limits<std::uint64_t>::max()); });
}

Checkpoint::Checkpoint(fs::path exported_file) : folder_(std::move(exported_file)), variables_file_(folder_) {
  const ExportedModel exported = read_exported_model(folder_);
  variables_ = std::make_unique<std::ifstream>(open_part(variables_file_));
  start_ = exported.variables_offset;
  located(folder_.string(), [&] {
    manifest_ = decode_manifest(exported.manifest);
    verify_variables(exported.variables_bytes);
  });
}

void Checkpoint::verify_variables(std::uint64_t most_bytes) {
  std::vector<char> chunk(std::size_t{1} << 20);
  std::uint64_t size = 0;
  std::uint32_t sum = 0;
  const auto wanted = [&] { return static_cast<std::streamsize>(std::min(chunk.size(), most_bytes - size)); };
  variables_->seekg(static_cast<std::streamoff>(start_));
  while (variables_->read(chunk.data(), wanted()).gcount() > 0) {
    size += variables_->gcount();
    sum = checksum(sum, std::as_bytes(std::span(chunk).first(variables_->gcount())));
  }
  if (variables_->bad()) fail("cannot read ", variables_file_);
  if (size != manifest_.file_bytes)
    reject("it is damaged: it has ", size, " bytes, expected ", manifest_.file_bytes);
  if (sum != manifest_.file_crc32) reject("it is damaged: its checksum is wrong");
  variables_->clear();
}

Array Checkpoint::read(const std::string& variable) {
  const Manifest::Variable& entry = manifest_.variables.at(variable);
  Array value(entry.type.dtype, dims_of(entry.type.shape));
  read(variable, 0, value.bytes());
  return value;
}

void Checkpoint::read(const std::string& variable, std::int64_t offset, std::span<std::byte> bytes) {
  variables_->seekg(static_cast<std::streamoff>(start_ + manifest_.variables.at(variable).offset) + offset);
  if (!variables_->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    fail("cannot read '", variable, "' from ", variables_file_);
}

std::optional<std::int64_t> newest_step(const fs::path& model_dir) {
  const auto folders = folders_by_step(model_dir / kCheckpoints);
  return folders.empty() ? std::nullopt : std::optional(folders.begin()->first);
}

std::string checkpoint_hash(const fs::path& model_dir, std::int64_t step) {
  try {
    return hash_in_manifest(read_file(model_dir / kCheckpoints / cat(kPrefix, step) / kManifest));
  } catch (const InputError&) {
    return "";
  }
}

std::set<std::int64_t> checkpoint_steps(const fs::path& model_dir) {
  std::set<std::int64_t> steps;
  for (const auto& [step, folder] : folders_by_step(model_dir / kCheckpoints)) steps.insert(step);
  return steps;
}

bool has_own_checkpoint(const fs::path& model_dir) {
  if (std::error_code ignored; !fs::is_directory(model_dir / kCheckpoints, ignored)) return false;
  return std::ranges::any_of(folders_by_step(model_dir / kCheckpoints),
                             [](const auto& entry) { return is_checkpoint(entry.second); });
}

fs::path model_directory_of(const fs::path& path) {
  if (!is_checkpoint(path)) return path;
  const fs::path above = real_path(path).parent_path();
  return above.filename() == kCheckpoints ? above.parent_path() : path;
}

std::optional<Manifest> newest_manifest(const fs::path& model_dir) {
  if (is_checkpoint(model_dir)) return read_manifest(model_dir, std::nullopt);
  for (const auto& [step, folder] : folders_by_step(model_dir / kCheckpoints)) {
    try {
      return read_manifest(folder, step);
    } catch (const NewerFormat&) {
      throw;
    } catch (const InputError&) {
      if (!fs::exists(fs::symlink_status(folder))) return newest_manifest(model_dir);  // a job has pruned it
    }
  }
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libstore

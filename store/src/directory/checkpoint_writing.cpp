#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include "directory/checkpoint_folders.h"
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/sha256.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPartial = ".partial";
constexpr std::string_view kRemoved = ".removed";

void for_each_chunk(const fs::path& path, const std::function<void(std::span<const std::byte>)>& visit) {
  const InputFile file(path);
  std::vector<std::byte> chunk;
  for (std::int64_t offset = 0; offset < file.size(); offset += std::ssize(chunk)) {
    chunk.resize(std::min<std::int64_t>(file.size() - offset, 1 << 18));
    file.read(offset, chunk);
    visit(chunk);
  }
}

void add_checksums(Manifest& manifest, const fs::path& variables) {
  Sha256 hash;
  for_each_chunk(variables, [&](std::span<const std::byte> chunk) {
    hash.add(chunk);
    manifest.file_bytes += chunk.size();
    manifest.file_crc32 = checksum(manifest.file_crc32, chunk);
  });
  manifest.hash = hash.finish();
}

/// What the user has put in a checkpoint's folder. Hidden files are those of NFS or of a file manager.
std::vector<fs::path> users_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (std::error_code absent; const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name != kManifest && name != kVariables && !name.starts_with('.')) files.push_back(entry.path());
  }
  return files;
}

/// Renames a folder to `stem`-N, with the first N that is free.
fs::path rename_to_free(const fs::path& folder, std::string_view stem) {
  for (int serial = 0;; ++serial) {
    fs::path renamed = folder.parent_path() / cat(stem, '-', serial);
    if (fs::exists(renamed)) continue;
    fs::rename(folder, renamed);
    return renamed;
  }
}

/// Renames a folder for delete_discarded(), so that a kill never leaves half a checkpoint under a valid name.
fs::path discard(const fs::path& folder) { return rename_to_free(folder, kRemoved); }

/// Gives a new checkpoint the permissions of the one that it replaces.
void copy_permissions(const fs::path& old, const fs::path& folder) {
  for (const char* part : {kManifest, kVariables, "."}) {
    std::error_code error;
    const fs::perms mode = fs::status(old / part, error).permissions();
    if (!error)
      fs::permissions(folder / part, mode | (fs::status(folder / part).permissions() & fs::perms::owner_all),
                      error);
  }
}

/// NFS keeps a folder while another process reads from it. The next call removes what is left.
void delete_discarded(const fs::path& checkpoints) {
  for (const fs::directory_entry& entry : fs::directory_iterator(checkpoints)) {
    if (std::error_code ignored; entry.path().filename().string().starts_with(kRemoved))
      fs::remove_all(entry.path(), ignored);
  }
}

/// Puts a whole checkpoint under its name. The user's files in one that it replaces stay there.
void install(const fs::path& partial, const fs::path& folder) {
  if (!fs::exists(folder)) return fs::rename(partial, folder);
  copy_permissions(folder, partial);
  fs::path old = partial;
  if (renameat2(AT_FDCWD, partial.c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) != 0) {
    old = discard(folder);  // the file system cannot swap folders
    fs::rename(partial, folder);
  }
  for (const fs::path& file : users_files_in(old)) fs::rename(file, folder / file.filename());
  if (old == partial) discard(partial);
  delete_discarded(folder.parent_path());
}

std::optional<EarlyStoppingState::Score> best_named_by(const fs::path& folder) {
  try {
    return decode_manifest(read_file(folder / kManifest)).progress.early_stopping.best;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// An older checkpoint takes over if the newest is damaged, so its best one must stay too.
void prune_folders(const fs::path& checkpoints, const Progress& newest, std::int64_t keep,
                   std::int64_t previous) {
  std::set<std::int64_t> best;
  for (const auto& [step, folder] : folders_by_step(checkpoints)) {
    if (step > previous && step != newest.step) {
      // The resume found it damaged. Under its own name, it would be served or kept in place of a whole one.
      const fs::path renamed = rename_to_free(folder, cat("damaged-", folder.filename()));
      warn("moved the damaged ", folder, " to ", renamed.filename());
    } else if (--keep < 0) {
      if (!best.contains(step) && users_files_in(folder).empty()) discard(folder);
    } else if (newest.early_stopping.best) {
      if (const auto kept = step == newest.step ? newest.early_stopping.best : best_named_by(folder))
        best.insert(kept->step);
    }
  }
  delete_discarded(checkpoints);
}

}  // namespace

fs::path preserve_checkpoint(const fs::path& model_dir, std::int64_t step) {
  const fs::path checkpoints = model_dir / kCheckpoints;
  fs::path preserved = checkpoints / cat("best-", kPrefix, step);
  if (fs::exists(preserved)) return preserved;
  const fs::path partial = checkpoints / kPartial;
  const fs::path folder = checkpoints / cat(kPrefix, step);
  fs::remove_all(partial);
  for (const char* part : {kVariables, kManifest}) {
    write_file(partial / part, [&](FileWriter& copy) {
      for_each_chunk(folder / part, [&](std::span<const std::byte> chunk) { copy.write(chunk); });
    });
  }
  copy_permissions(folder, partial);
  fs::rename(partial, preserved);
  sync_directory(checkpoints);
  return preserved;
}

void require_writable_checkpoints(const fs::path& model_dir) {
  const fs::path partial = model_dir / kCheckpoints / kPartial;
  write_file(partial / kManifest, "");
  fs::remove_all(partial);
}

CheckpointDraft::CheckpointDraft(fs::path model_dir, Progress progress, SavedModel model,
                                 const TensorTypes& types)
    : model_dir_(std::move(model_dir)) {
  manifest_.progress = std::move(progress);
  manifest_.model = std::move(model);
  or_abandon([&] {
    const fs::path partial = model_dir_ / kCheckpoints / kPartial;
    fs::remove_all(partial);
    manifest_.variables = variables_.emplace(partial / kVariables, types).tensors();
  });
}

void CheckpointDraft::write(const std::string& variable, std::int64_t offset,
                            std::span<const std::byte> bytes) {
  or_abandon([&] { variables_->write(variable, offset, bytes); });
}

std::string CheckpointDraft::commit() {
  const fs::path checkpoints = model_dir_ / kCheckpoints;
  const fs::path partial = checkpoints / kPartial;
  or_abandon([&] {
    variables_->commit();
    add_checksums(manifest_, partial / kVariables);
    write_file(partial / kManifest, encode(manifest_));
    install(partial, checkpoints / cat(kPrefix, manifest_.progress.step));
  });
  variables_.reset();
  sync_directory(checkpoints);
  sync_directory(model_dir_);
  return manifest_.hash;
}

void CheckpointDraft::prune(std::int64_t keep, std::int64_t previous) const {
  try {
    prune_folders(model_dir_ / kCheckpoints, manifest_.progress, keep, previous);
  } catch (const fs::filesystem_error& error) {
    warn("cannot remove an old checkpoint, ", error.path1(), ": ", error.code().message());
  } catch (const Error& error) {
    warn("keeping the old checkpoints: ", error.what());
  }
}

void CheckpointDraft::or_abandon(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    variables_.reset();
    std::error_code ignored;
    fs::remove_all(model_dir_ / kCheckpoints / kPartial, ignored);
    if (dynamic_cast<const NotFinite*>(&error) != nullptr) throw;
    fail("no checkpoint was saved at step ", manifest_.progress.step, ": ", error.what());
  }
}

}  // namespace lockstep::detail::inline libstore

#include "lockstep/detail/draft_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <set>
#include <tuple>

#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libbase {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = 1 << 16;
constexpr std::string_view kDraftPrefix = ".lockstep-", kDraftSuffix = ".tmp";

[[noreturn]] void cannot_write(const fs::path& path, int error = errno) {
  throw_file_error(error, path, ": cannot write");
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// The file that a write to `path` reaches. stat() lets the kernel refuse a link that it would not follow.
fs::path target_of(const fs::path& path) {
  if (std::error_code ignored; !fs::is_symlink(path, ignored)) return path;
  if (struct stat status{}; stat(path.c_str(), &status) != 0 && errno != ENOENT) cannot_write(path);
  return real_path(path);
}

std::optional<struct stat> status_of(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

/// Copies the POSIX ACL. If the old file had none, the ACL that the new file inherited is removed.
bool copy_acl(const fs::path& from, int to) {
  constexpr const char* kName = "system.posix_acl_access";
  std::vector<char> list(kBufferBytes);
  const ssize_t size = getxattr(from.c_str(), kName, list.data(), list.size());
  if (size > 0) return fsetxattr(to, kName, list.data(), size, 0) == 0;
  fremovexattr(to, kName);
  return true;
}

/// Only root may change the owner. If the group cannot be kept, the new group gets only the rights of others.
void copy_owner_and_mode(const fs::path& from, const struct stat& old, int to) {
  const bool same_group =
      fchown(to, old.st_uid, old.st_gid) == 0 || fchown(to, static_cast<uid_t>(-1), old.st_gid) == 0;
  mode_t mode = old.st_mode & ACCESSPERMS;
  if (!same_group || !copy_acl(from, to)) mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
  std::ignore = fchmod(to, mode);  // a file system without modes refuses
}

std::string own_draft_prefix() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return cat(kDraftPrefix, std::string_view(host.data()), '@');
}

fs::path new_draft_name(const fs::path& folder) {
  static std::atomic<int> serial = 0;
  return folder / cat(own_draft_prefix(), getpid(), '-', serial++, kDraftSuffix);
}

/// Removes the drafts that no writer has locked. Another host's lock may not show here, so its draft must
/// also be old. A process looks at a folder once.
void remove_abandoned_drafts(const fs::path& folder) {
  static std::mutex mutex;
  static std::set<fs::path> seen;
  if (const std::scoped_lock lock(mutex); !seen.insert(fs::absolute(folder)).second) return;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kDraftPrefix) || !name.ends_with(kDraftSuffix)) continue;
    const bool is_old =
        entry->last_write_time(ignored) < fs::file_time_type::clock::now() - std::chrono::hours(24);
    if (!is_old && !name.starts_with(own_draft_prefix())) continue;
    const Descriptor draft(open(entry->path().c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!draft.is_open()) continue;
    if (flock(draft.number(), LOCK_EX | LOCK_NB) == 0 || (is_old && errno != EWOULDBLOCK))
      unlink(entry->path().c_str());
  }
}

std::string link_to(const Descriptor& file) { return cat("/proc/self/fd/", file.number()); }

}  // namespace

DraftFile::DraftFile(const fs::path& path) {
  std::error_code error;
  if (fs::is_other(path, error)) reject(path, ": cannot write: found a device or pipe, expected a file");
  if (!path.has_filename() || fs::is_directory(path, error)) cannot_write(path, EISDIR);
  target_ = target_of(path);
  old_ = status_of(target_);
  if (fs::create_directories(folder(), error); error) cannot_write(target_, error.value());
  remove_abandoned_drafts(folder());

  // mkstemp would ignore the umask. If the target exists, the draft is private until commit().
  const mode_t mode = old_ ? 0600 : 0666;
  file_.emplace(open(folder().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  for (bool exists = file_->is_open() && status_of(link_to(*file_)); !exists;) {
    name_ = new_draft_name(folder());
    file_.emplace(open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file_->is_open() && errno != EEXIST) cannot_write(target_);
    flock(file_->number(), LOCK_EX);
    exists = file_->is_open() && status_of(name_);  // another process may have taken it for abandoned
  }
}

DraftFile::~DraftFile() {
  if (!name_.empty()) unlink(name_.c_str());
}

fs::path DraftFile::folder() const { return folder_of(target_); }

void DraftFile::write(std::span<const std::byte> bytes) {
  if (buffer_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() > kBufferBytes) {
    write_through(bytes);
  } else {
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
  }
}

void DraftFile::seek(std::int64_t offset) {
  if (offset == position()) return;
  flush();
  flushed_ = offset;
}

void DraftFile::commit() {
  flush();
  if (old_) copy_owner_and_mode(target_, *old_, file_->number());
  if (fsync(file_->number()) != 0) cannot_write(target_);
  // A link cannot replace a file, so the draft needs a name for a moment.
  flock(file_->number(), LOCK_EX);
  while (name_.empty()) {
    const fs::path name = new_draft_name(folder());
    if (linkat(AT_FDCWD, link_to(*file_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      name_ = name;
    } else if (errno != EEXIST) {
      cannot_write(target_);
    }
  }
  if (std::rename(name_.c_str(), target_.c_str()) != 0) cannot_write(target_);
  name_.clear();
  file_.reset();
  sync_directory(folder());
}

void DraftFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void DraftFile::write_through(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file_->number(), bytes.data(), bytes.size(), flushed_);
    if (count < 0 && errno != EINTR) cannot_write(target_);
    if (count <= 0) continue;
    bytes = bytes.subspan(count);
    flushed_ += count;
  }
}

}  // namespace lockstep::detail::inline libbase

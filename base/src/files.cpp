#include "lockstep/detail/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <optional>
#include <tuple>

#include "lockstep/detail/descriptor.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/text_encoding.h"

namespace lockstep::detail::inline libbase {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = 1 << 16;

[[noreturn]] void cannot_write(const fs::path& path, int error = errno) {
  throw_file_error(error, path, ": cannot write");
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

void make_folders_for(const fs::path& path) {
  std::error_code error;
  fs::create_directories(folder_of(path), error);
  if (error) cannot_write(path, error.value());
}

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

/// A hidden file beside its target, which it replaces on commit() and otherwise leaves alone.
class AtomicFileWriter final : public FileWriter {
 public:
  explicit AtomicFileWriter(fs::path target)
      : target_(std::move(target)), old_(status_of(target_)), file_(create()) {}
  ~AtomicFileWriter() {
    if (!committed_) unlink(path_.c_str());
  }

  void write(std::span<const std::byte> bytes) override {
    if (buffer_.size() + bytes.size() > kBufferBytes) flush();
    if (bytes.size() > kBufferBytes) {
      write_through(bytes);
    } else {
      buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    }
  }

  void commit() {
    flush();
    if (old_) copy_owner_and_mode(target_, *old_, file_.number());
    if (fsync(file_.number()) != 0 || std::rename(path_.c_str(), target_.c_str()) != 0) cannot_write(target_);
    committed_ = true;
    sync_directory(folder_of(target_));
  }

 private:
  // mkstemp would ignore the umask. If the target exists, the temporary file is private until commit().
  int create() {
    static std::atomic<int> serial = 0;
    while (true) {
      path_ = folder_of(target_) / cat(".lockstep-", getpid(), '-', serial++, ".tmp");
      const int number = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old_ ? 0600 : 0666);
      if (number >= 0) return number;
      if (errno != EEXIST) cannot_write(target_);
    }
  }

  void flush() {
    write_through(buffer_);
    buffer_.clear();
  }

  void write_through(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = ::write(file_.number(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) cannot_write(target_);
      if (count > 0) bytes = bytes.subspan(count);
    }
  }

  fs::path target_, path_;
  std::optional<struct stat> old_;
  Descriptor file_;
  std::vector<std::byte> buffer_;
  bool committed_ = false;
};

}  // namespace

std::string read_file(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw_file_error(errno, path, ": cannot read");
  std::string contents;
  std::error_code no_size;
  if (const auto size = fs::file_size(path, no_size); !no_size) contents.reserve(size);
  std::array<char, kBufferBytes> chunk;
  while (const ssize_t count = read(file.number(), chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) throw_file_error(errno, path, ": cannot read");
    if (count > 0) contents.append(chunk.data(), count);
  }
  return contents;
}

std::vector<std::string> lines_of(const std::filesystem::path& path) {
  const std::string contents = read_text_file(path);
  std::string_view rest = contents;
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

void write_file(const fs::path& path, const std::function<void(FileWriter&)>& fill) {
  std::error_code ignored;
  if (fs::is_other(path, ignored)) reject(path, ": cannot write: found a device or pipe, expected a file");
  if (!path.has_filename() || fs::is_directory(path, ignored)) cannot_write(path, EISDIR);
  const fs::path target = target_of(path);
  make_folders_for(target);
  AtomicFileWriter writer(target);
  fill(writer);
  writer.commit();
}

void write_file(const fs::path& path, std::span<const std::byte> contents) {
  write_file(path, [&](FileWriter& writer) { writer.write(contents); });
}

void write_file(const fs::path& path, std::string_view contents) {
  write_file(path, std::as_bytes(std::span(contents)));
}

fs::path real_path(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  fs::path real = fs::absolute(path);
  std::error_code error;
  for (int links = 0; links < kMaxLinks; ++links) {
    // weakly_canonical() leaves a link whose target is missing.
    if (fs::path resolved = fs::weakly_canonical(real, error); !error) real = std::move(resolved);
    if (!real.has_filename()) real = real.parent_path();
    const fs::path target = fs::read_symlink(real, error);
    if (error) break;
    real = real.parent_path() / target;
  }
  return real;
}

std::optional<std::int64_t> number_in_name(const fs::path& path, std::string_view prefix,
                                           std::string_view suffix) {
  const std::string name = path.filename();
  std::int64_t number = -1;
  if (name.starts_with(prefix))
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  return number >= 0 && name == cat(prefix, number, suffix) ? std::optional(number) : std::nullopt;
}

void sync_directory(const fs::path& folder) {
  const Descriptor file(open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (!file.is_open() || (fsync(file.number()) != 0 && errno != EINVAL)) cannot_write(folder);
}

}  // namespace lockstep::detail::inline libbase

#include "lockstep/detail/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

FileStamp stamp_of(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {  // unsigned, since a time may be centuries away
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
  };
  return {status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

}  // namespace

void reject_changed_file(const std::filesystem::path& path) {
  reject(path, ": the file has changed since it was opened; leave the data as it is while a job reads it");
}

// Without O_NONBLOCK, opening a pipe would wait for a writer instead of being refused.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!file_.is_open() || fstat(file_.number(), &status) != 0) {
    throw_file_error(errno, path_, ": cannot read");
  }
  if (!S_ISREG(status.st_mode)) {
    reject(path_, ": found a ", S_ISDIR(status.st_mode) ? "folder" : "device or pipe", ", expected a file");
  }
  opened_ = stamp_of(status);
  if (size() == 0) reject(path_, ": the file is empty");
}

FileStamp InputFile::stamp() const {
  struct stat status{};
  if (fstat(file_.number(), &status) != 0) throw_file_error(errno, path_, ": cannot read");
  return stamp_of(status);
}

void InputFile::require_unchanged() const {
  if (!stamp().same_size_and_mtime(opened_)) reject_changed_file(path_);
}

void InputFile::read(std::int64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t count = pread(file_.number(), into.data(), into.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_file_error(errno, path_, ": cannot read");
    if (count == 0) reject_truncated(offset + std::ssize(into));
    into = into.subspan(count);
    offset += count;
  }
}

std::string InputFile::read(std::int64_t offset, std::int64_t count) const {
  if (count > size() - offset) reject_truncated(offset + count);
  std::string bytes(count, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string InputFile::head(std::int64_t count) const { return read(0, std::min(count, size())); }

void InputFile::reject_truncated(std::int64_t needed) const {
  reject(path_, ": the file is truncated: found ", counted(lseek(file_.number(), 0, SEEK_END), "byte"),
         ", expected at least ", needed);
}

}  // namespace lockstep::detail::inline libdata

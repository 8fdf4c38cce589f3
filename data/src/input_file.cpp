#include "input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail {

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
  size_ = status.st_size;
  if (size_ == 0) reject(path_, ": the file is empty");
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
  if (count > size_ - offset) reject_truncated(offset + count);
  std::string bytes(count, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string InputFile::head(std::int64_t count) const { return read(0, std::min(count, size_)); }

void InputFile::reject_truncated(std::int64_t needed) const {
  reject(path_, ": the file is truncated: found ", counted(lseek(file_.number(), 0, SEEK_END), "byte"),
         ", expected at least ", needed);
}

}  // namespace lockstep::detail

#include "lockstep/detail/spill_store.h"

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

[[noreturn]] void cannot_spill(const std::string& reason) {
  fail("cannot use a temporary file: ", reason, "; set TMPDIR to a folder with room");
}

int open_nameless_file() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "lockstep-XXXXXX";
  if (error) cannot_spill(error.message());
  const int number = mkostemp(name.data(), O_CLOEXEC);
  if (number < 0) cannot_spill(system_reason());
  unlink(name.c_str());
  return number;
}

}  // namespace

SpillStore::Span SpillStore::put(std::string_view bytes) {
  const Span span{size_, std::ssize(bytes)};
  if (size_ + span.size <= memory_bytes_) {
    memory_ += bytes;
  } else {
    if (!file_) file_.emplace(open_nameless_file());
    const ssize_t count = pwrite(file_->number(), bytes.data(), bytes.size(), size_ - std::ssize(memory_));
    if (count != span.size) cannot_spill(system_reason(count < 0 ? errno : ENOSPC));
  }
  size_ += span.size;
  return span;
}

std::string SpillStore::get(Span span) const {
  if (span.offset + span.size <= std::ssize(memory_)) return memory_.substr(span.offset, span.size);
  std::string bytes(span.size, '\0');
  const ssize_t count = pread(file_->number(), bytes.data(), bytes.size(), span.offset - std::ssize(memory_));
  if (count != span.size) cannot_spill(system_reason(count < 0 ? errno : EIO));
  return bytes;
}

}  // namespace lockstep::detail::inline libdata

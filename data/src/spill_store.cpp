#include "lockstep/detail/spill_store.h"

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {

void SpillStore::report_failure(int error) const {
  if (!folder_.empty()) fail("cannot use a temporary file in ", folder_, ": ", system_reason(error));
  fail("cannot use a temporary file: ", system_reason(error), "; set TMPDIR to a folder with room");
}

int SpillStore::open_nameless_file() const {
  std::error_code error;
  std::string name =
      (folder_.empty() ? std::filesystem::temp_directory_path(error) : folder_) / ".lockstep-XXXXXX";
  if (error) report_failure(error.value());
  const int number = mkostemp(name.data(), O_CLOEXEC);
  if (number < 0) report_failure(errno);
  unlink(name.c_str());
  return number;
}

SpillStore::Span SpillStore::put(std::string_view bytes) {
  const Span span{size_, std::ssize(bytes)};
  if (size_ + span.size <= memory_bytes_) {
    memory_ += bytes;
  } else {
    if (!file_) file_.emplace(open_nameless_file());
    for (std::string_view rest = bytes; !rest.empty();) {
      const ssize_t count = pwrite(file_->number(), rest.data(), rest.size(),
                                   size_ - std::ssize(memory_) + span.size - std::ssize(rest));
      if (count <= 0) report_failure(count < 0 ? errno : ENOSPC);
      rest.remove_prefix(count);
    }
  }
  size_ += span.size;
  return span;
}

std::string SpillStore::get(Span span) const {
  if (span.offset + span.size <= std::ssize(memory_)) return memory_.substr(span.offset, span.size);
  std::string bytes(span.size, '\0');
  for (std::int64_t done = 0; done < span.size;) {
    const ssize_t count =
        pread(file_->number(), &bytes[done], span.size - done, span.offset - std::ssize(memory_) + done);
    if (count <= 0) report_failure(count < 0 ? errno : EIO);
    done += count;
  }
  return bytes;
}

}  // namespace lockstep::detail::inline libdata

#include "lockstep/detail/watched_file.h"

#include <algorithm>
#include <string>
#include <utility>

namespace lockstep::detail::inline libdata {
namespace {

std::size_t checksum_of(const InputFile& file) {
  constexpr std::int64_t kDigestChunk = 1 << 16;
  std::size_t checksum = 0;
  for (std::int64_t offset = 0; offset < file.size(); offset += kDigestChunk) {
    const std::string chunk = file.read(offset, std::min(kDigestChunk, file.size() - offset));
    checksum = checksum * 31 + std::hash<std::string>()(chunk);
  }
  return checksum;
}

}  // namespace

WatchedFile::WatchedFile(std::unique_ptr<const InputFile> file, std::int64_t most_hashed_bytes)
    : file_(std::move(file)), trusted_(file_->stamp()) {
  if (file_->size() <= most_hashed_bytes) checksum_ = checksum_of(*file_);
  file_->require_unchanged();
}

// A write moves the stamp before it changes a byte, so bytes that were read under a trusted stamp are sound.
void WatchedFile::read(const std::function<void(const InputFile&)>& reads) const {
  while (true) {
    const FileStamp before = trusted();
    reads(*file_);
    if (file_->stamp() == before) return;
    verify();
  }
}

FileStamp WatchedFile::trusted() const {
  const std::scoped_lock lock(mutex_);
  return trusted_;
}

void WatchedFile::verify() const {
  const std::scoped_lock lock(mutex_);
  const FileStamp now = file_->stamp();
  if (now == trusted_) return;
  const bool same = checksum_ ? now.size == trusted_.size && checksum_of(*file_) == *checksum_
                              : now.same_size_and_mtime(trusted_);
  if (!same) reject_changed_file(file_->path());
  trusted_ = now;
}

}  // namespace lockstep::detail::inline libdata

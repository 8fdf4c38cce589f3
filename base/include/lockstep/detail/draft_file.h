#pragma once

#include <sys/stat.h>

#include <optional>
#include <vector>

#include "lockstep/detail/descriptor.h"
#include "lockstep/detail/files.h"

namespace lockstep::detail::inline libbase {

/// A file that replaces its target on commit(), as write_file() describes, and otherwise vanishes. It has no
/// name until then, so that not even a kill leaves it behind. Where the file system needs one, it is hidden,
/// and the next process that writes to the folder removes it.
class DraftFile final : public FileWriter {
 public:
  explicit DraftFile(const std::filesystem::path& path);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  using FileWriter::write;
  void write(std::span<const std::byte> bytes) override;
  /// Where the next write goes.
  std::int64_t position() const { return flushed_ + std::ssize(buffer_); }
  void seek(std::int64_t offset);
  void commit();

  std::filesystem::path folder() const;

 private:
  void flush();
  void write_through(std::span<const std::byte> bytes);

  std::filesystem::path target_;
  std::filesystem::path name_;  ///< empty while it has none
  std::optional<struct stat> old_;
  std::optional<Descriptor> file_;
  std::vector<std::byte> buffer_;
  std::int64_t flushed_ = 0;  ///< the offset of the buffer
};

}  // namespace lockstep::detail::inline libbase

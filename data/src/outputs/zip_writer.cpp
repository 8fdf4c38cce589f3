// libzip reads and writes through callbacks, which it calls only when the archive is closed.
#include "outputs/zip_writer.h"

#include <zip.h>

#include <algorithm>
#include <deque>
#include <exception>
#include <memory>
#include <tuple>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr zip_uint16_t kEarliestDosDate = 1 << 5 | 1;  // 1980-01-01

class ZipCallback {
 public:
  virtual ~ZipCallback() = default;

  zip_source_t* source() { return zip_source_function_create(call, this, nullptr); }
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 protected:
  virtual zip_int64_t answer(zip_source_cmd_t command, std::span<std::byte> data) = 0;

  zip_error_t error_{};

 private:
  static zip_int64_t call(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& self = *static_cast<ZipCallback*>(state);
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&self.error_, data, size);
    try {
      return self.answer(command, {static_cast<std::byte*>(data), size});
    } catch (...) {
      self.thrown_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  }

  std::exception_ptr thrown_;
};

zip_int64_t state_size(std::span<std::byte> data, std::uint64_t bytes) {
  auto* const status = reinterpret_cast<zip_stat_t*>(data.data());
  zip_stat_init(status);
  status->size = bytes;
  status->valid = ZIP_STAT_SIZE;
  return sizeof *status;
}

class MemberReader final : public ZipCallback {
 public:
  explicit MemberReader(const ZipMember& member) : member_(member), left_(member.bytes) {}

 protected:
  zip_int64_t answer(zip_source_cmd_t command, std::span<std::byte> data) override {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
    if (command == ZIP_SOURCE_STAT) return state_size(data, member_.bytes);
    if (command != ZIP_SOURCE_READ || left_ == 0) return 0;
    while (unread_.empty()) unread_ = piece_ = member_.next();
    const std::size_t count = unread_.copy(reinterpret_cast<char*>(data.data()), data.size());
    unread_.remove_prefix(count);
    left_ -= count;
    return static_cast<zip_int64_t>(count);
  }

 private:
  const ZipMember& member_;
  std::uint64_t left_;
  std::string piece_;
  std::string_view unread_;  ///< of `piece_`
};

/// An empty archive, to which the new one is written.
class ArchiveSink final : public ZipCallback {
 public:
  explicit ArchiveSink(DraftFile& file) : file_(file) {}

 protected:
  zip_int64_t answer(zip_source_cmd_t command, std::span<std::byte> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return state_size(data, 0);
      case ZIP_SOURCE_TELL_WRITE: return file_.position();
      case ZIP_SOURCE_WRITE:
        file_.write(data);
        size_ = std::max(size_, file_.position());
        return std::ssize(data);
      case ZIP_SOURCE_SEEK_WRITE: {
        const zip_int64_t offset =
            zip_source_seek_compute_offset(file_.position(), size_, data.data(), data.size(), &error_);
        if (offset < 0) return -1;
        file_.seek(offset);
        return 0;
      }
      default: return 0;
    }
  }

 private:
  DraftFile& file_;
  std::int64_t size_ = 0;
};

bool add_member(zip_t* archive, const std::string& name, zip_source_t* source) {
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kEarliestDosDate, 0) == 0;
}

}  // namespace

void write_zip(DraftFile& file, const std::vector<ZipMember>& members) {
  ArchiveSink sink(file);
  std::deque<MemberReader> readers;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open_from_source(sink.source(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) fail("cannot begin a zip archive");
  for (const ZipMember& member : members) {
    if (!add_member(archive.get(), member.name, readers.emplace_back(member).source()))
      fail("cannot add '", member.name, "' to a zip archive: ", zip_strerror(archive.get()));
  }
  if (zip_close(archive.get()) != 0) {
    sink.rethrow();
    for (const MemberReader& reader : readers) reader.rethrow();
    fail("cannot finish a zip archive: ", zip_strerror(archive.get()));
  }
  std::ignore = archive.release();  // zip_close freed it
}

}  // namespace lockstep::detail::inline libdata

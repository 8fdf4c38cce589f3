#include "arrays/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>

#include "arrays/npy_header.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"

namespace lockstep::detail::inline libdata {
namespace {

// The earliest that zip can store, 1980-01-01, so that equal tables make equal files.
constexpr zip_uint16_t kDosDate = 1 << 5 | 1;

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

std::string npy_bytes(const Array& array) {
  std::string bytes = npy_header(npy_descr(array.dtype()), array.dims());
  bytes.append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
  return bytes;
}

/// Repeats `texts` until they fill `dims`.
std::string npy_bytes(const std::vector<std::string>& texts, const Dims& dims) {
  std::size_t length = 1;
  for (const std::string& text : texts) length = std::max(length, decode_utf8(text).size());
  std::string bytes = npy_header(npy_text_descr(static_cast<std::int64_t>(length)), dims);
  for (std::int64_t index = 0, count = element_count(dims); index < count; ++index) {
    std::u32string padded = decode_utf8(texts[index % texts.size()]);
    padded.resize(length);
    bytes.append(reinterpret_cast<const char*>(padded.data()), length * sizeof(char32_t));
  }
  return bytes;
}

std::string npy_bytes(const OutputColumn& column, std::int64_t rows) {
  if (const Array* array = std::get_if<Array>(&column.values)) return npy_bytes(*array);
  const auto& texts = std::get<std::vector<std::string>>(column.values);
  return npy_bytes(texts, column.same_texts ? Dims{rows, std::ssize(texts)} : Dims{rows});
}

/// libzip reads `contents` only when the archive is closed.
bool add_member(zip_t* archive, const std::string& name, const std::string& contents) {
  zip_source_t* source = zip_source_buffer(archive, contents.data(), contents.size(), 0);
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kDosDate, 0) == 0;
}

ZipSource archive_in_memory(const std::vector<OutputColumn>& columns) {
  ZipSource memory(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  ZipArchive archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) fail("cannot begin a .npz archive");
  zip_source_keep(memory.get());  // the archive took over the first reference

  std::deque<std::string> members;
  for (const OutputColumn& column : columns) {
    members.push_back(npy_bytes(column, columns.front().dims().front()));
    if (!add_member(archive.get(), column.name + ".npy", members.back())) {
      fail("cannot add '", column.name, "' to a .npz archive: ", zip_strerror(archive.get()));
    }
  }
  if (zip_close(archive.get()) != 0) fail("cannot finish a .npz archive: ", zip_strerror(archive.get()));
  std::ignore = archive.release();  // zip_close freed it
  return memory;
}

}  // namespace

void write_npz(FileWriter& file, const std::vector<OutputColumn>& columns) {
  const ZipSource archive = archive_in_memory(columns);
  if (zip_source_open(archive.get()) != 0) fail("cannot read back a .npz archive");
  std::array<std::byte, 1 << 16> chunk;
  while (const zip_int64_t count = zip_source_read(archive.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail("cannot read back a .npz archive");
    file.write(std::span(chunk).first(count));
  }
}

}  // namespace lockstep::detail::inline libdata

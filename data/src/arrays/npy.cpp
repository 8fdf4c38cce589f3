#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "arrays/npy_header.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/watched_file.h"

namespace lockstep::detail::inline libdata {
namespace {

using Bytes = std::span<std::byte>;

// A file up to this size, as labels are, is not worth a system call per row.
constexpr std::int64_t kSmallFileBytes = 4 << 20;

/// Reorders values whose first index varies fastest, so that the last one does.
std::vector<std::byte> to_c_order(const std::vector<std::byte>& from, const Dims& dims, std::int64_t size) {
  Dims strides;
  std::int64_t stride = size;
  for (const std::int64_t dim : dims) strides.push_back(std::exchange(stride, stride * dim));

  std::vector<std::byte> result(from.size());
  Dims index(dims.size());
  std::int64_t offset = 0;
  for (auto to = result.begin(); to != result.end(); to += size) {
    std::copy_n(from.begin() + offset, size, to);
    for (std::size_t axis = dims.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < dims[axis]) break;
      offset -= std::exchange(index[axis], 0) * strides[axis];
    }
  }
  return result;
}

class NpySource final : public ColumnSource {
 public:
  NpySource(std::unique_ptr<const InputFile> file, const NpyHeader& header)
      : ColumnSource(file->path().string(), header.encoding.dtype(), header.dims),
        encoding_(header.encoding),
        data_offset_(header.data_offset),
        row_bytes_(encoding_.stored_bytes(header.dims) / rows()) {
    if (!header.fortran_order && file->size() > kSmallFileBytes) {
      file_.emplace(std::move(file));
      return;
    }
    loaded_.resize(rows() * row_bytes_);
    file->read(data_offset_, loaded_);
    file->require_unchanged();
    if (header.fortran_order) loaded_ = to_c_order(loaded_, header.dims, encoding_.size);
  }

 private:
  void fill(Rows rows, Array& out) const override {
    if (file_) {
      file_->read([&](const InputFile& file) {
        for_each_run(rows, out,
                     [&](std::int64_t offset, Bytes into) { file.read(data_offset_ + offset, into); });
      });
    } else {
      for_each_run(rows, out, [&](std::int64_t offset, Bytes into) {
        std::copy_n(loaded_.begin() + offset, into.size(), into.begin());
      });
    }
    encoding_.decode(out.bytes());
    require_finite(*this, 0, rows, out);
    if (encoding_.kind == Encoding::Kind::unsigned_integer && encoding_.size == 8) require_int64(rows, out);
  }

  /// A run of consecutive rows takes one call of `fetch`, with its offset among the values.
  template <class Fetch>
  void for_each_run(Rows rows, Array& out, const Fetch& fetch) const {
    for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
      for (end = first + 1; end < rows.size() && rows[end] == rows[end - 1] + 1;) ++end;
      fetch(rows[first] * row_bytes_, out.bytes().subspan(first * row_bytes_, (end - first) * row_bytes_));
    }
  }

  void require_int64(Rows rows, const Array& out) const {
    const auto values = out.values<std::int64_t>();
    const auto wrapped = std::ranges::find_if(values, [](std::int64_t value) { return value < 0; });
    if (wrapped == values.end()) return;
    reject(locate_element(*this, 0, rows, wrapped - values.begin()), ": found ",
           static_cast<std::uint64_t>(*wrapped), ", expected at most ",
           std::numeric_limits<std::int64_t>::max());
  }

  std::optional<WatchedFile> file_;  ///< none if the values are in `loaded_`
  std::vector<std::byte> loaded_;
  Encoding encoding_;
  std::int64_t data_offset_, row_bytes_;
};

SourcePtr open_npy(const std::filesystem::path& path) {
  auto file = std::make_unique<const InputFile>(path);
  const NpyHeader header = read_npy_header(*file);
  return std::make_shared<NpySource>(std::move(file), header);
}

}  // namespace

void write_npy(const std::filesystem::path& path, const Array& array) {
  write_file(path, [&](FileWriter& file) {
    file.write(npy_header(npy_descr(array.dtype()), array.dims()));
    file.write(array.bytes());
  });
}

}  // namespace lockstep::detail::inline libdata

namespace lockstep::data {

Dataset npy(const std::vector<NamedFile>& features, const std::vector<NamedFile>& labels) {
  std::vector<detail::Part> parts;
  parts.reserve(features.size() + labels.size());
  for (const auto& [name, path] : features) parts.push_back({name, detail::open_npy(path), false});
  for (const auto& [name, path] : labels) parts.push_back({name, detail::open_npy(path), true});
  return Dataset(detail::join_columns(std::move(parts)));
}

}  // namespace lockstep::data

#include "outputs/npz.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "arrays/npy_header.h"
#include "lockstep/detail/spill_store.h"
#include "lockstep/detail/unicode.h"
#include "outputs/zip_writer.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr std::int64_t kColumnBytesInMemory = 1 << 18;

/// A column that waits to become a .npy file. Text is padded only then, when its longest value is known.
class WaitingColumn {
 public:
  WaitingColumn(const OutputColumn& first, const std::filesystem::path& folder)
      : name_(first.name), store_(kColumnBytesInMemory, folder) {
    if (const Array* array = std::get_if<Array>(&first.values)) {
      dtype_ = array->dtype();
      dims_ = array->dims();
    } else if (first.same_texts) {
      same_texts_ = std::get<std::vector<std::string>>(first.values);
      dims_ = {0, std::ssize(same_texts_)};
      for (const std::string& text : same_texts_) length_ = std::max(length_, decode_utf8(text).size());
    }
    dims_.front() = 0;
  }

  void add(const OutputColumn& column, std::int64_t rows) {
    dims_.front() += rows;
    if (const Array* array = std::get_if<Array>(&column.values)) {
      put({reinterpret_cast<const char*>(array->bytes().data()), array->bytes().size()});
    } else if (!column.same_texts) {
      std::u32string texts;  // each follows its length
      for (const std::string& text : std::get<std::vector<std::string>>(column.values)) {
        const std::u32string characters = decode_utf8(text);
        length_ = std::max(length_, characters.size());
        texts += static_cast<char32_t>(characters.size()) + characters;
      }
      put(bytes_of(texts));
    }
  }

  ZipMember member() {
    std::string header =
        npy_header(dtype_ ? npy_descr(*dtype_) : npy_text_descr(static_cast<std::int64_t>(length_)), dims_);
    const std::size_t element = dtype_ ? size_of(*dtype_) : length_ * sizeof(char32_t);
    return {name_ + ".npy", header.size() + element_count(dims_) * element,
            [this, header]() mutable { return header.empty() ? next_values() : std::exchange(header, {}); }};
  }

 private:
  static std::string_view bytes_of(std::u32string_view text) {
    return {reinterpret_cast<const char*>(text.data()), text.size() * sizeof(char32_t)};
  }

  void put(std::string_view block) {
    const std::int64_t size = std::ssize(block);
    store_.put({reinterpret_cast<const char*>(&size), sizeof size});
    store_.put(block);
  }

  std::string take() {
    std::int64_t size = 0;
    std::memcpy(&size, store_.get({taken_, sizeof size}).data(), sizeof size);
    taken_ += std::int64_t{sizeof size} + size;
    return store_.get({taken_ - size, size});
  }

  std::string padded(std::string_view characters) const {
    std::string bytes(characters);
    bytes.resize(length_ * sizeof(char32_t));
    return bytes;
  }

  std::string next_values() {
    if (dtype_) return take();
    if (!same_texts_.empty()) {
      if (block_.empty()) {
        for (const std::string& text : same_texts_) block_ += padded(bytes_of(decode_utf8(text)));
      }
      return block_;
    }
    if (unread_.empty()) unread_ = block_ = take();
    char32_t length = 0;
    std::memcpy(&length, unread_.data(), sizeof length);
    const std::string_view text = unread_.substr(sizeof length, length * sizeof(char32_t));
    unread_.remove_prefix(sizeof length + text.size());
    return padded(text);
  }

  std::string name_;
  std::optional<DType> dtype_;  ///< none for text
  Dims dims_ = {0};
  std::size_t length_ = 1;  ///< of the longest text
  std::vector<std::string> same_texts_;
  SpillStore store_;
  std::int64_t taken_ = 0;
  std::string block_;
  std::string_view unread_;  ///< of `block_`
};

class NpzWriter final : public TableWriter {
 public:
  explicit NpzWriter(const std::filesystem::path& path) : file_(path) {}

  void finish() override {
    std::vector<ZipMember> members;
    members.reserve(columns_.size());
    for (WaitingColumn& column : columns_) members.push_back(column.member());
    write_zip(file_, members);
    file_.commit();
  }

 private:
  void write(const std::vector<OutputColumn>& table) override {
    for (std::size_t index = 0; index < table.size(); ++index) {
      if (index == columns_.size()) columns_.emplace_back(table[index], file_.folder());
      columns_[index].add(table[index], table.front().dims().front());
    }
  }

  DraftFile file_;
  std::deque<WaitingColumn> columns_;
};

}  // namespace

std::unique_ptr<TableWriter> npz_writer(const std::filesystem::path& path) {
  return std::make_unique<NpzWriter>(path);
}

}  // namespace lockstep::detail::inline libdata

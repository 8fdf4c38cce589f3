#pragma once

#include <gtest/gtest.h>
#include <zlib.h>

#include <string>
#include <utility>
#include <vector>

#include "lockstep/csv.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/csv_like.h"
#include "lockstep/detail/text.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/tables.h"

namespace lockstep::test {

using Lines = std::vector<std::string>;

/// The names, then each row, with '|' between the cells. A number is shown by its value, and text in quotes.
inline Lines lines_of(const Dataset& dataset) {
  const data::Source& source = *dataset.source();
  Lines lines(source.rows() + 1);
  detail::Cells cells;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    const std::string bar = column == 0 ? "" : "|";
    lines[0] += bar + source.columns()[column].name;
    detail::read_cells(source, column, first(source.rows()), cells);
    auto line = lines.begin();
    for (const detail::Cell& cell : cells.values) {
      *++line += bar;
      if (!cell.is_missing())
        *line += cell.is_number() ? detail::cat(cell.number) : detail::cat('\'', cell.text, '\'');
    }
  }
  return lines;
}

/// One gzip member. It starts a new block after each `block_bytes`.
inline std::string gzip_of(std::string text, std::size_t block_bytes = 1 << 20) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(2 * text.size() + 100, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  while (stream.total_in < text.size()) {
    stream.avail_in = std::min(block_bytes, text.size() - stream.total_in);
    deflate(&stream, Z_BLOCK);
  }
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

inline std::string utf16_of(std::u16string_view text, bool big_endian = false) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

class CsvFiles : public testing::Test {
 protected:
  Dataset open(std::string_view contents, const data::CsvOptions& options = {}) const {
    return data::csv(scratch_.write("t.csv", contents), options);
  }
  Lines read(std::string_view contents, const data::CsvOptions& options = {}) const {
    return lines_of(open(contents, options));
  }
  /// The rows of a file, for a model that was trained with these options.
  Lines to_predict(std::string_view contents, data::CsvOptions options = {}) const {
    const detail::CsvFallbacks trained{std::exchange(options.decimal, {}),
                                       std::exchange(options.encoding, {})};
    return lines_of(detail::csv_to_predict(scratch_.write("p.csv", contents), options, trained));
  }
  std::string notes(std::string_view contents, const data::CsvOptions& options = {}) const {
    return detail::join(detail::reading_notes(*open(contents, options).source()));
  }
  testing::AssertionResult refuses(std::string_view contents,
                                   std::initializer_list<std::string_view> fragments,
                                   const data::CsvOptions& options = {}) const {
    return rejects([&] { open(contents, options); }, fragments);
  }

  ScratchDir scratch_;
};

}  // namespace lockstep::test

#include "lockstep/detail/csv_records.h"

#include <algorithm>
#include <utility>

#include "lockstep/csv_options.h"
#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/unicode.h"

namespace lockstep::detail::inline libdata {
namespace {

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

std::string undoubled(std::string_view text, char quote) {
  std::string single;
  for (std::size_t at = 0; at < text.size(); at += text[at] == quote ? 2 : 1) single += text[at];
  return single;
}

}  // namespace

bool Record::is_blank() const { return std::ranges::all_of(cells, &std::string_view::empty); }

OwnedRecord::OwnedRecord(const Record& record, bool follows_blank)
    : place(record.place),
      raw(record.raw),
      cells(record.cells.begin(), record.cells.end()),
      after_blank(follows_blank) {}

Record OwnedRecord::view() const { return {place, raw, {cells.begin(), cells.end()}}; }

std::int64_t OwnedRecord::filled() const {
  return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
}

RecordReader::RecordReader(TextFile& file, CsvSyntax syntax, TextPlace start)
    : file_(file),
      text_(file, start.offset),
      separator_(syntax.separator),
      second_separator_(separator_ == ' ' ? '\t' : separator_),
      quote_(syntax.quote),
      is_metadata_(syntax.is_metadata),
      place_(start) {}

const Record* RecordReader::next() {
  for (; begin() != end() || !at_end_; read_more()) {
    if (const Cursor until = read_record()) {
      record_.place = place_;
      record_.raw = take(until, quoted_lines_ + 1);
      return &record_;
    }
  }
  return nullptr;
}

std::optional<std::string_view> RecordReader::next_line() {
  for (; begin() != end() || !at_end_; read_more()) {
    const Cursor line_end = std::find_if(begin(), end(), is_line_end);
    if (const Cursor until = past_line_end(line_end)) {
      const std::string_view line(begin(), line_end);
      take(until, 1);
      return line;
    }
  }
  return std::nullopt;
}

RecordReader::Cursor RecordReader::read_record() {
  record_.cells.clear();
  if (!rewritten_.empty()) rewritten_.clear();
  quoted_lines_ = 0;
  const Cursor last = end();
  for (Cursor at = skip_padding(begin());;) {
    const Cursor start = at;
    if (at != last && *at == quote_ && quote_ != data::CsvOptions::kNoQuote) at = read_quoted(at);
    if (at == nullptr) return nullptr;
    if (at == start) {
      char bits = 0;
      for (; at != last && !ends_cell(*at); ++at) bits = static_cast<char>(bits | *at);
      add_cell({start, at}, is_ascii(bits));
    }
    if (at == last || is_line_end(*at)) return past_line_end(at);
    at = skip_padding(at + 1);
    if (separator_ == ' ' && (at == last || is_line_end(*at))) return past_line_end(at);
    if (std::ssize(record_.cells) == kMaxColumns) {
      reject_line(file_, place_.line, "found more than the limit of ", kMaxColumns, " columns");
    }
  }
}

/// Returns `quote` itself where the quotes are part of the text, as in `"Best" of all`.
RecordReader::Cursor RecordReader::read_quoted(Cursor quote) {
  bool doubled = false;
  Cursor close = std::find(quote + 1, end(), quote_);
  for (; end() - close > 1 && close[1] == quote_; close = std::find(close + 2, end(), quote_)) doubled = true;
  const std::int64_t line = place_.line + quoted_lines_;
  if (close == end()) {
    if (at_end_) reject_line(file_, line, "a quote opens a cell here, and is never closed", quote_advice());
    return nullptr;
  }
  const std::string_view inside(quote + 1, close);
  const Cursor after = separator_ == ' ' ? close + 1 : skip_padding(close + 1);
  if (after != end() && !ends_cell(*after)) {
    if (std::ranges::none_of(inside, [&](char c) { return ends_cell(c); })) return quote;
    reject_line(file_, line, "found text after the closing quote of ", quoted_excerpt(inside),
                ", expected a separator; a quote inside quotes is written twice", quote_advice());
  }
  const bool is_plain = std::ranges::all_of(inside, [](char c) { return is_ascii(c) && !is_line_end(c); });
  if (!is_plain) quoted_lines_ += line_ends(inside);
  add_cell(doubled ? rewritten_.emplace_back(undoubled(inside, quote_)) : inside, is_plain);
  return after;
}

RecordReader::Cursor RecordReader::past_line_end(Cursor at) const {
  const bool may_go_on = at == end() || (*at == '\r' && at + 1 == end());
  if (may_go_on) return at_end_ ? end() : nullptr;
  return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
}

RecordReader::Cursor RecordReader::skip_padding(Cursor at) const {
  while (at != end() && (*at == ' ' || (*at == '\t' && separator_ != '\t'))) ++at;
  return at;
}

void RecordReader::add_cell(std::string_view text, bool is_plain) {
  record_.cells.push_back(is_plain || is_metadata_ ? trimmed(text)
                                                   : rewritten_.emplace_back(normalized_text(text)));
}

std::string_view RecordReader::take(Cursor until, std::int64_t lines) {
  check_length(until);
  const std::string_view text(begin(), until);
  taken_ += text.size();
  place_ = {place_.offset + std::ssize(text), place_.line + lines};
  return text;
}

void RecordReader::read_more() {
  check_length(end());
  buffer_.erase(0, std::exchange(taken_, 0));
  // A record is read again from its start, so doubling keeps the time for a long one linear.
  const std::size_t had = buffer_.size();
  while (buffer_.size() <= 2 * had && text_.append_to(buffer_)) continue;
  at_end_ = buffer_.size() == had;
  if (at_end_ && !text_.fault().empty()) reject_line(file_, place_.line + line_ends(buffer_), text_.fault());
}

void RecordReader::check_length(Cursor until) const {
  if (until - begin() <= kMaxRecordBytes) return;
  reject_line(file_, place_.line, "found a row of more than the limit of ", kMaxRecordBytes >> 20,
              " MiB, as when a quote is left open", quote_advice());
}

}  // namespace lockstep::detail::inline libdata

#include "csv/footer.h"

#include <algorithm>
#include <array>
#include <span>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libtables {
namespace {

constexpr std::int64_t kMaxFooterRows = 32;
constexpr std::array<std::string_view, 8> kTotalWords = {"total", "totals", "grand total", "subtotal",
                                                         "sum",   "summe",  "gesamt",      "totale"};

bool names_a_total(const Record& row) {
  std::string_view word = *std::ranges::find_if_not(row.cells, &std::string_view::empty);
  if (word.ends_with(':')) word.remove_suffix(1);
  return std::ranges::any_of(
      kTotalWords, [&](std::string_view total) { return std::ranges::equal(word, total, {}, ascii_lower); });
}

bool is_one_text(const Record& row) {
  return std::ranges::all_of(std::span(row.cells).subspan(1), &std::string_view::empty) &&
         !could_be_number(row.cells.front());
}

/// Whether a row is a footnote. A truncated data row must not pass for one.
bool is_footnote(const OwnedRecord& row, const Layout& layout, const MissingWords& missing) {
  const std::string& first = row.cells.front();
  const bool full_width = row.cells.size() == layout.width;
  if (row.after_blank && !full_width && row.filled() * 2 <= std::ssize(layout.names)) return true;
  if (!is_one_text(row.view()) || missing.anywhere(first) || missing.among_numbers(first)) return false;
  const bool ended = row.raw.ends_with('\n') || row.raw.ends_with('\r');
  const bool is_prose = first.find_first_of(" #`") != std::string::npos;
  return row.after_blank || layout.starts_with_numbers || (row.cells.size() == 1 && ended && is_prose);
}

/// "Total" could be a category, but hardly where the rows have numbers, or with no other text beside it.
bool is_unlike_data(const OwnedRecord& total, const Layout& layout) {
  const bool only_sums = std::ranges::count_if(total.cells, could_be_number) + 1 == total.filled();
  return (layout.starts_with_numbers && !total.cells.front().empty()) ||
         (only_sums && total.filled() < std::ssize(layout.names));
}

/// Rejects a row that looks like a subtotal and has data below it.
void require_no_subtotal(const TextFile& file, const OwnedRecord& total, const Layout& layout) {
  if (total.cells.size() != layout.width || !is_unlike_data(total, layout)) return;
  reject_line(file, total.place.line,
              "found what may be a row of totals inside the table: ", quoted_excerpt(trimmed(total.raw)),
              "; remove it, or set `skip_footer` if it is data: 0 keeps every row");
}

/// Whether the footer begins at `row`, which is one of the last `rows`. Rejects totals that may be data.
bool begins_footer(const TextFile& file, const OwnedRecord& row, std::size_t rows, bool totals_are_data,
                   const Layout& layout, const MissingWords& missing) {
  if (totals_are_data || !names_a_total(row.view())) return is_footnote(row, layout, missing);
  if (!row.after_blank && !is_unlike_data(row, layout)) {
    reject_line(file, row.place.line, "found what may be a row of totals: ", quoted_excerpt(trimmed(row.raw)),
                "; set `skip_footer` to ", rows, " to leave it out, or to 0 if it is data");
  }
  return true;
}

}  // namespace

std::optional<std::string> read_to_footer(TextFile& file, const Layout& layout, const MissingWords& missing,
                                          std::optional<std::int64_t> skip_footer,
                                          const std::function<void(const Record&)>& visit) {
  std::deque<OwnedRecord> held;      // rows that are a footer unless data follows
  std::deque<TextPlace> empty_rows;  // that are to be kept if data follows
  const auto emit = [&](const Record& row) {
    for (; !empty_rows.empty() && empty_rows.front().offset < row.place.offset; empty_rows.pop_front()) {
      visit({.place = empty_rows.front(), .cells = std::vector<std::string_view>(layout.width)});
    }
    visit(row);
  };
  bool totals_are_data = false;
  const auto release_down_to = [&](std::int64_t count) {
    for (; std::ssize(held) > count; held.pop_front()) {
      const Record row = held.front().view();
      if (names_a_total(row)) {
        if (!skip_footer) require_no_subtotal(file, held.front(), layout);
        totals_are_data = true;
      }
      emit(row);
    }
  };
  const auto is_odd = [&](const Record& row) {
    return row.cells.size() != layout.width ||
           (layout.width > 1 && !layout.keeps_every_row &&
            (is_one_text(row) || (!totals_are_data && names_a_total(row))));
  };

  RecordReader reader(file, layout.syntax, layout.data);
  for (bool after_blank = false; const Record* row = reader.next(); after_blank = row->is_blank()) {
    if (layout.skips_row(*row)) continue;
    if (row->is_blank()) {
      empty_rows.push_back(row->place);
    } else if (skip_footer ? *skip_footer > 0 : is_odd(*row)) {
      held.emplace_back(*row, after_blank);
      release_down_to(skip_footer.value_or(kMaxFooterRows));
    } else {
      release_down_to(0);
      emit(*row);
    }
  }

  for (; !skip_footer && !held.empty(); release_down_to(std::ssize(held) - 1)) {
    const OwnedRecord& row = held.front();
    if (!begins_footer(file, row, held.size(), totals_are_data, layout, missing)) continue;
    return cat(file.path(), ": line ", row.place.line, ": left out ", counted(std::ssize(held), "row"),
               " below the table, from ", quoted_excerpt(trimmed(row.raw)));
  }
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libtables

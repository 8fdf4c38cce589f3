// The learners of how a column is written: its spellings, its unit, and the order and zone of its dates.

#include <algorithm>
#include <array>
#include <set>

#include "lockstep/detail/text.h"
#include "tables/dates.h"
#include "tables/encoders.h"
#include "tables/learners.h"
#include "tables/statistics.h"

namespace lockstep::detail {
namespace {

using Kind = EncodingRule::Kind;

/// A column that has both 3.1 and 3.10, or both "a" and "A", means two things by them.
class SpellingLearner final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    if (rule_.parts.empty()) add(rule_, rows);
    for (const EncodingRule& part : rule_.parts) add(part, rows);
  }

  void finish() override {
    add_given(rule_);
    for (const EncodingRule& part : rule_.parts) add_given(part);
    encoding_.matching = matching_;
  }

 private:
  void add(const EncodingRule& rule, Rows rows) {
    if (rule.kind == Kind::bucket || rule.kind == Kind::identity) return;
    for (const std::string& key : rule.shared_keys) add(rule, table_.find(key), rows);
    if (rule.shared_keys.empty()) add(rule, table_.columns_of(rule).front(), rows);
  }

  void add(const EncodingRule& rule, int index, Rows rows) {
    const ColumnValues column(table_.source(), index, rows, true);
    visit_values(rule, column, std::ssize(rows), [&](std::string_view text, std::int64_t /*row*/) {
      add_value(part_name(rule), text, numbers_);
    });
  }

  /// Data may write a listed value in another way, so the list is compared with itself alone.
  void add_given(const EncodingRule& rule) {
    Spellings numbers;
    cases_ = {};
    for (const std::string& name : rule.given.names()) add_value(part_name(rule), name, numbers);
  }

  std::string_view part_name(const EncodingRule& rule) const {
    return &rule == &rule_ ? std::string_view() : rule.keys.front();
  }

  void add_value(std::string_view part, std::string_view text, Spellings& numbers) {
    const std::string_view written = spelling(text);
    if (const double number = number_in(written); std::isnan(number)) {
      matching_.any_case = matching_.any_case && !cases_.differs(part, case_key(written), written);
    } else if (!matching_.by_spelling) {
      matching_.by_spelling = is_long(number) || numbers.differs(part, canonical(written, scratch_), written);
    }
  }

  Matching matching_{.any_case = rule_.is_categorical() && !rule_.split_words};
  Spellings numbers_, cases_;
  std::string scratch_;
};

/// Counts the cells of a lenient column that cannot be read.
struct StrayCells {
  std::int64_t present = 0, count = 0, with_digits = 0;

  void add(std::string_view text) {
    ++count;
    if (has_digit(text)) ++with_digits;
  }

  void store(InputEncoding& encoding) const {
    if (present > 0) encoding.unknown_share = static_cast<double>(count) / static_cast<double>(present);
    encoding.has_stray_digits = with_digits > 0;
  }
};

class UnitLearner final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    const ColumnValues column(table_.source(), table_.find(rule_.keys.front()), rows, false);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      for (const Cell& cell : column[row]) {
        if (cell.is_missing() || may_mean_missing(cell)) continue;
        ++strays_.present;
        if (cell.is_number()) continue;
        strays_.add(cell.text);
        units_.add(cell.text);
      }
    }
  }

  void finish() override {
    if (const auto [unit, count] = units_.most_frequent(); count >= rule_.min_count) {
      encoding_.unit = unit;
      strays_.count -= count;
      strays_.with_digits -= count;
    }
    strays_.store(encoding_);
  }

 private:
  StrayCells strays_;
  UnitCounts units_;
};

/// Years that run on from 68 to 69, as those of births do, are not a century apart there. Their hundred
/// years start amid the longest stretch that none of them has. `years` are from kUsualFirstYear.
int first_year_of(const std::set<int>& years) {
  constexpr int kNear = 5;
  if (years.empty() || *years.begin() + 100 - *years.rbegin() > kNear) return kUsualFirstYear;
  int longest = kNear;
  int middle = 0;
  for (int last = *years.begin(); const int year : years) {
    if (year - last > longest) {
      longest = year - last;
      middle = (last + year + 1) / 2;
    }
    last = year;
  }
  if (middle == 0)
    reject(
        "years of two digits from all over a century do not show where it begins; write them with four "
        "digits");
  return 1900 + std::max(middle % 100, 1);
}

/// Reads each date in every order. One that fits only one order settles it.
class DateNotationLearner final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    const ColumnValues column(table_.source(), table_.find(rule_.keys.front()), rows, true);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      const Cell& cell = column[row].front();
      if (!is_no_date(cell)) add(column, row, cell.text);
    }
  }

  void finish() override {
    strays_.store(encoding_);
    if (rule_.day_first) encoding_.day_first = rule_.day_first;
    if (!encoding_.day_first) {
      encoding_.day_first = shown_order();
      if (encoding_.day_first)
        encoding_.date_marks = marks_.empty() ? "." : std::string(marks_.begin(), marks_.end());
    }
    encoding_.first_year = located(origin(), [&] { return first_year_of(short_years_); });
    encoding_.times_alone = 2 * times_alone_ > strays_.present - strays_.count;
  }

 private:
  void add(const ColumnValues& column, std::int64_t row, std::string_view text) {
    ++strays_.present;
    const std::array dates = {parse_date(text, DateOrder::month_first),
                              parse_date(text, DateOrder::day_first)};
    if (!dates[0] && !dates[1]) return strays_.add(text);
    const Date& either = dates[0] ? *dates[0] : *dates[1];
    add_zone(either.zone);
    if (either.short_year != 0) short_years_.insert(either.short_year);
    if (!either.has_day) ++times_alone_;
    if (dates[0] && dates[1] && dates[0]->days == dates[1]->days) return;

    if (!(dates[0] && dates[1] && is_dotted(text))) marks_.insert(mark_of(text));
    std::string& example =
        dates[0] && dates[1] ? either_way_[is_dotted(text) ? 1 : 0] : only_[dates[1] ? 1 : 0];
    if (example.empty()) example = cat('\'', text, "' in ", column.place(row));
    for (std::size_t order = 0; order < dates.size(); ++order) {
      if (dates[order]) days_[order].add(dates[order]->days);
    }
    if (const std::optional<Date> date = parse_date(text, DateOrder::year_first)) year_first_.add(date->days);
  }

  void add_zone(std::string_view zone) {
    if (zone.empty() || zone == encoding_.zone) return;
    if (encoding_.zone.empty()) {
      encoding_.zone = zone;
    } else if (utc_offset(zone) != utc_offset(encoding_.zone) || !utc_offset(zone)) {
      encoding_.zone = "UTC";
      encoding_.has_several_zones = true;
    }
  }

  /// Whether the day is first. It is unset if no date depends on that.
  std::optional<bool> shown_order() const {
    constexpr std::string_view kAdvice =
        "set estimator.day_first, or day_first on its feature column: true if the day is first, and false if "
        "the month is";
    if (!only_[0].empty() && !only_[1].empty()) {
      reject("the dates contradict each other: the month is first in ", only_[0], ", and the day in ",
             only_[1], "; write them all in one way, such as 2024-03-31");
    }
    const bool settled = !only_[0].empty() || !only_[1].empty();
    if (!settled && !either_way_[0].empty())
      reject("no date shows whether the day or the month is first in ", either_way_[0], "; ", kAdvice);
    if (!settled && either_way_[1].empty()) return std::nullopt;

    // 24/03/01 and 24/03/02 are likelier two days in a row than one day in two years.
    const bool day_first = only_[0].empty();
    const Statistics& days = days_[day_first ? 1 : 0];
    if (year_first_.count == days.count && year_first_.high - year_first_.low < days.high - days.low) {
      reject("the year may be first in ", settled ? only_[day_first ? 1 : 0] : either_way_[1],
             "; if it is, write it with four digits, and otherwise ", kAdvice);
    }
    return day_first;
  }

  StrayCells strays_;
  std::array<std::string, 2> only_;        ///< the first date that needs the month first, and the day first
  std::array<std::string, 2> either_way_;  ///< the first that fits both orders without dots, and with them
  std::array<Statistics, 2> days_;         ///< of the dates that depend on the order, in each order
  Statistics year_first_;
  std::set<char> marks_;
  std::set<int> short_years_;
  std::int64_t times_alone_ = 0;
};

}  // namespace

std::unique_ptr<Learner> spelling_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<SpellingLearner>(table, encoding);
}

std::unique_ptr<Learner> unit_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<UnitLearner>(table, encoding);
}

std::unique_ptr<Learner> date_notation_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<DateNotationLearner>(table, encoding);
}

}  // namespace lockstep::detail

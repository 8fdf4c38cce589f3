// Learning how a column writes its dates: their order, their century and their zone.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <set>

#include "learning/learners.h"
#include "learning/statistics.h"
#include "learning/unparsed_cells.h"
#include "lockstep/detail/dates.h"
#include "lockstep/detail/holdout.h"
#include "lockstep/detail/learning.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtables {
namespace {

/// The start of the 100 years that two-digit years map to. If the years run on from 68 to 69, as birth years
/// do, the start moves to the middle of their longest gap. `years` count from kUsualFirstYear.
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

int year_of(double days) {
  const std::chrono::sys_days day(std::chrono::days(std::llround(std::floor(days))));
  return static_cast<int>(std::chrono::year_month_day(day).year());
}

/// The hundred years around those from `earliest` to `latest`, in which later years of two digits lie.
std::optional<int> first_year_around(int earliest, int latest) {
  const int first = std::clamp((earliest + latest + 1) / 2 - 50, 1901, 1999);
  return first <= earliest && latest < first + 100 ? std::optional(first) : std::nullopt;
}

/// Reads each date in every order. One that fits only one order settles it.
class DateNotationLearner final : public Learner {
 public:
  /// `advice` is for dates whose order nothing settles.
  DateNotationLearner(const Table& table, ColumnEncoding& encoding, std::string_view advice)
      : Learner(table, encoding), advice_(advice) {}

  void add(Rows rows) override {
    const ColumnValues column(table_.source(), table_.find(rule_.keys.front()), rows, true);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      const Cell& cell = column[row].front();
      if (!is_missing_date(cell)) add(column, row, cell.text);
    }
  }

  void finish() override {
    unparsed_.store(encoding_);
    require_years();
    if (rule_.day_first) encoding_.day_first = rule_.day_first;
    if (!encoding_.day_first) {
      encoding_.day_first = evident_order();
      if (encoding_.day_first)
        encoding_.date_marks = marks_.empty() ? "." : std::string(marks_.begin(), marks_.end());
    }
    encoding_.first_year = located(origin(), [&] { return first_year(); });
    encoding_.times_alone = 2 * times_alone_ > unparsed_.present - unparsed_.count;
  }

  bool has_order_dependent_dates() const { return days_[0].count + days_[1].count > 0; }

  /// Whether the day is first. It is unset if no date depends on that.
  std::optional<bool> evident_order() const {
    if (!only_[0].empty() && !only_[1].empty()) {
      reject("the dates contradict each other: the month is first in ", only_[0], ", and the day in ",
             only_[1], "; write them all in one way, such as 2024-03-31");
    }
    const bool settled = !only_[0].empty() || !only_[1].empty();
    if (!settled && !either_way_[0].empty())
      reject("no date shows whether the day or the month is first in ", either_way_[0], "; ", advice_);
    if (!settled && either_way_[1].empty()) return std::nullopt;

    // 24/03/01 and 24/03/02 are likelier two days in a row than one day in two years.
    const bool day_first = only_[0].empty();
    const Statistics& days = days_[day_first ? 1 : 0];
    const double span = days.high - days.low;
    const bool is_one_like_iso = span == 0 && marks_.contains('-');
    if (year_first_.count == days.count && (year_first_.high - year_first_.low < span || is_one_like_iso)) {
      reject("the year may be first in ", settled ? only_[day_first ? 1 : 0] : either_way_[1],
             "; if it is, write it with four digits, and otherwise ", advice_);
    }
    return day_first;
  }

 private:
  /// The numbers of Mar-05 and its like could be days if they span a month, or outnumber a few months.
  void require_years() const {
    if (possible_days_.empty() || possible_days_.size() < short_years_.size()) return;
    const bool span_month = *possible_days_.begin() <= 3 && *possible_days_.rbegin() >= 28;
    if (!span_month && possible_days_.size() <= (months_.size() < 4 ? months_.size() : 31)) return;
    reject("the number in ", first_month_,
           " could be a day or a year; write the years with four digits, or list the column as an "
           "`indicator` in feature_columns");
  }

  int first_year() const {
    const int usual = first_year_of(short_years_);
    Statistics years = full_years_;
    for (const int year : short_years_) years.add(usual + (year - usual + 100) % 100);
    if (years.count == 0) return usual;
    return first_year_around(static_cast<int>(years.low), static_cast<int>(years.high))
        .value_or(short_years_.empty() ? kNoFirstYear : usual);
  }

  void add(const ColumnValues& column, std::int64_t row, std::string_view text) {
    ++unparsed_.present;
    const std::array dates = {parse_date(text, DateOrder::month_first),
                              parse_date(text, DateOrder::day_first)};
    if (!dates[0] && !dates[1]) return unparsed_.add(text);
    const Date& either = dates[0] ? *dates[0] : *dates[1];
    add_zone(either.zone);
    if (either.possible_day != 0) {
      possible_days_.insert(either.possible_day);
      months_.emplace(text.substr(0, 3));
      if (first_month_.empty()) first_month_ = cat('\'', text, "' in ", column.place(row));
    }
    if (either.short_year != 0) short_years_.insert(either.short_year);
    if (either.short_year == 0 && either.has_day) full_years_.add(year_of(either.days));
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

  std::string_view advice_;
  UnparsedCells unparsed_;
  std::array<std::string, 2> only_;        ///< the first date that needs the month first, and the day first
  std::array<std::string, 2> either_way_;  ///< the first that fits both orders without dots, and with them
  std::array<Statistics, 2> days_;         ///< of the dates that depend on the order, in each order
  Statistics year_first_, full_years_;
  std::set<char> marks_;
  std::set<int> short_years_;
  std::set<int> possible_days_;   ///< of dates such as Mar-05
  std::set<std::string> months_;  ///< of the same
  std::string first_month_;
  std::int64_t times_alone_ = 0;
};

}  // namespace

void add_date_notation_learner(ColumnEncoding& encoding, LearningPasses& passes) {
  constexpr std::string_view kAdvice =
      "set estimator.day_first, or day_first on its feature column: true if the day is first, and false if "
      "the month is";
  if (encoding.rule.kind == EncodingRule::Kind::date)
    passes.all_rows.add<DateNotationLearner>(encoding, kAdvice);
}

std::optional<bool> infer_date_order(ColumnEncoding encoding, const data::Source& source) {
  constexpr std::int64_t kFirstRows = 4096;  // spare a large table of ISO dates another pass
  const Table table(whole_of(source));
  DateNotationLearner learner(
      table, encoding, "write the dates as 2024-03-31, or warm-start a model with estimator.day_first");
  const auto add = [&](Rows rows) { learner.add(rows); };
  scan_first_rows(table.source(), std::min(table.source().rows(), kFirstRows), add);
  if (!learner.has_order_dependent_dates()) return std::nullopt;
  if (table.source().rows() > kFirstRows) scan_rows(table.source(), add);
  return learner.evident_order();
}

}  // namespace lockstep::detail::inline libtables

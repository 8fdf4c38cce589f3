#include <algorithm>
#include <array>
#include <limits>

#include "lockstep/detail/permutation.h"
#include "lockstep/detail/text.h"
#include "tables/dates.h"
#include "tables/encoders.h"
#include "tables/learners.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kQuantileSample = 1 << 14;
constexpr std::size_t kQuantiles = 256;

/// Welford's running moments, which a large mean does not spoil.
struct Statistics {
  double count = 0, mean = 0, squares = 0;
  double low = std::numeric_limits<double>::max(), high = std::numeric_limits<double>::lowest();

  void add(double value) {
    const double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
    low = std::min(low, value);
    high = std::max(high, value);
  }

  NumberScale scale(bool standardize) const {
    if (count == 0) return {};
    NumberScale scale{.fill = mean, .low = low, .high = high};
    if (standardize) scale.center = mean;
    if (standardize && squares > 0) scale.spread = std::sqrt(squares / count);
    return scale;
  }
};

/// A value that fills many quantiles is one knot, so that it leaves the range to the others.
void add_knots(NumberScale& scale, std::vector<double>& sample) {
  if (sample.empty()) return;
  std::ranges::sort(sample);
  scale.knots.assign(1, scale.low);
  for (std::size_t index = 1; index < kQuantiles; ++index)
    scale.knots.push_back(sample[index * sample.size() / kQuantiles]);
  scale.knots.push_back(scale.high);
  scale.knots.erase(std::ranges::unique(scale.knots).begin(), scale.knots.end());

  Statistics ranks;
  for (const double value : sample) ranks.add(scale.rank(value));
  scale.center = ranks.mean;
  scale.spread = ranks.scale(true).spread;
  scale.fill = sample[sample.size() / 2];
}

class NumberLearner final : public Learner {
 public:
  NumberLearner(const Table& table, InputEncoding& encoding) : Learner(table, encoding) {
    std::int64_t width = 0;
    for (const data::Column& column : encoding.sources) width += row_width(column);
    if (rule_.count != 0 && rule_.count != width)
      reject(origin(), ": found ", counted(width, "label"), " per row, but label_dimension is ", rule_.count);
    statistics_.resize(width);
    samples_.resize(width);
  }

  void add(Rows rows) override {
    std::int64_t first = 0;
    for (const int index : table_.columns_of(rule_)) {
      const ColumnValues column(table_.source(), index, rows, false);
      for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
        const bool sampled =
            rule_.quantiles && is_sampled(rows[row], table_.source().rows(), kQuantileSample);
        for (std::int64_t at = 0; at < column.width(); ++at) {
          const Cell& cell = column[row][at];
          if (rule_.lenient && encoding_.unit.empty() && !cell.is_number())
            encoding_.unit = quantity_in(cell.text).unit;
          const double value = number_of(encoding_, column, row, cell, counts_);
          if (std::isnan(value)) continue;
          statistics_[first + at].add(value);
          if (sampled) samples_[first + at].push_back(value);
        }
      }
      first += column.width();
    }
  }

  void finish() override {
    for (std::size_t at = 0; at < statistics_.size(); ++at) {
      if (statistics_[at].count == 0 && !rule_.default_value)
        reject(origin(), ": no training row has a number");
      NumberScale scale = statistics_[at].scale(rule_.standardize || rule_.quantiles);
      if (!std::isfinite(scale.spread)) reject(origin(), ": its numbers are too large to standardise");
      add_knots(scale, samples_[at]);
      scale.fill = rule_.default_value.value_or(scale.fill);
      encoding_.scales.push_back(std::move(scale));
    }
  }

 private:
  std::vector<Statistics> statistics_;
  std::vector<std::vector<double>> samples_;
  ValueCounts counts_;
};

/// Reads the dates both with the month first and with the day first, and keeps the way that fits more.
class DateLearner final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    const ColumnValues column(table_.source(), table_.find(rule_.keys.front()), rows, true);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      const std::string_view text = column[row].front().text;
      const std::array days = {parse_date(text, false), parse_date(text, true)};
      if (days[0] != days[1] && two_ways_.empty()) two_ways_ = text;
      for (std::size_t way = 0; way < days.size(); ++way) {
        if (!days[way]) continue;
        readings_[way].add(*days[way]);
        has_time_ |= *days[way] != std::floor(*days[way]);
      }
      all_start_with_1_ &= text.empty() || text.starts_with("1/") || text.starts_with("01");
    }
  }

  void finish() override {
    const auto& [month_first, day_first] = readings_;
    encoding_.day_first = rule_.day_first;
    if (!rule_.day_first && day_first.count != month_first.count) {
      encoding_.day_first = day_first.count > month_first.count;
    } else if (!rule_.day_first && !two_ways_.empty()) {
      guess_order();
    }
    const Statistics& days = encoding_.day_first.value_or(false) ? day_first : month_first;
    if (days.count == 0) reject(origin(), ": no training row has a date such as 2024-03-31");
    encoding_.scales = {days.scale(true)};
    // A second harmonic lets a weekend, or two rush hours, stand out.
    for (const double period : {365.2425, 7.0, 1.0}) {
      if (period == 1 ? !has_time_ : days.high - days.low < period) continue;
      encoding_.periods.push_back(period);
      encoding_.periods.push_back(period / 2);
    }
  }

 private:
  /// Dates that all start with 1 are likelier the first of each month than the first days of each January.
  void guess_order() {
    encoding_.day_first = is_dotted(two_ways_) || all_start_with_1_;
    if (is_dotted(two_ways_)) return;
    warning_ = cat(origin(), ": every date, such as '", two_ways_, "', can be read in two ways; taking the ",
                   *encoding_.day_first ? "day" : "month",
                   " to be first. Set day_first on its feature column to settle it");
  }

  std::array<Statistics, 2> readings_;
  std::string two_ways_;  ///< the first date on which the readings differ
  bool has_time_ = false, all_start_with_1_ = true;
};

}  // namespace

std::string Learner::origin() const {
  const int column = table_.all_columns_of(rule_).front();
  const std::string file = table_.source().origin(column);
  const std::string name = cat('\'', table_.source().columns()[column].name, '\'');
  return file.ends_with(name) ? file : cat(file, ": column ", name);
}

bool is_sampled(std::int64_t row, std::int64_t rows, std::int64_t size) {
  constexpr std::uint64_t kKey = draw_key("sample", 0);
  return rows <= size || random_below(rows, kKey, row) < size;
}

std::unique_ptr<Learner> number_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<NumberLearner>(table, encoding);
}

std::unique_ptr<Learner> date_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<DateLearner>(table, encoding);
}

}  // namespace lockstep::detail

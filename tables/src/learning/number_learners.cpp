#include <chrono>
#include <cmath>
#include <utility>

#include "encoding/encoders.h"
#include "learning/learners.h"
#include "learning/statistics.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtables {
namespace {

constexpr std::int64_t kQuantileSample = 1 << 14;

class NumberLearner final : public Learner {
 public:
  NumberLearner(const Table& table, ColumnEncoding& encoding, const EncodingRule* weights)
      : Learner(table, encoding), weights_(weights) {
    std::int64_t width = 0;
    for (const data::Column& column : encoding.sources) width += row_width(column);
    if (rule_.count != 0 && rule_.count != width)
      reject(origin(), ": found ", counted(width, "label"), " per row, but label_dimension is ", rule_.count);
    statistics_.resize(width);
    samples_.resize(width);
  }

  void add(Rows all) override {
    const std::vector<std::int64_t> rows = with_weight(all);
    if (rows.empty()) return;
    std::int64_t first = 0;
    for (const int index : table_.columns_of(rule_)) {
      const ColumnValues column(table_.source(), index, rows, false);
      for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
        const bool sampled =
            rule_.quantiles && is_sampled(rows[row], table_.source().rows(), kQuantileSample);
        for (std::int64_t at = 0; at < column.width(); ++at) {
          const double value = number_of(encoding_, column, row, column[row][at], counts_);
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
        reject(origin(), ": no training row has a number",
               weights_ != nullptr ? " and a weight above 0" : "");
      if ((rule_.standardize || rule_.quantiles) && !std::isfinite(statistics_[at].squares))
        reject(origin(), ": its numbers are too large to standardise");
      encoding_.scales.push_back(scale_for(rule_, statistics_[at], std::move(samples_[at])));
    }
  }

 private:
  /// A label of weight 0 is often a placeholder, such as -9999, which would flatten the others.
  std::vector<std::int64_t> with_weight(Rows rows) const {
    if (weights_ == nullptr) return {rows.begin(), rows.end()};
    const ColumnValues weights(table_.source(), table_.columns_of(*weights_).front(), rows, true);
    std::vector<std::int64_t> kept;
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      if (weights[row].front().number != 0) kept.push_back(rows[row]);
    }
    return kept;
  }

  const EncodingRule* weights_;
  std::vector<Statistics> statistics_;
  std::vector<std::vector<double>> samples_;
  ValueCounts counts_;
};

class DateLearner final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    const ColumnValues column(table_.source(), table_.find(rule_.keys.front()), rows, true);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      const std::optional<double> days = days_of(encoding_, column, row, counts_);
      if (!days) continue;
      days_.add(*days);
      has_time_ |= *days != std::floor(*days);
      const std::chrono::sys_days day{std::chrono::days(static_cast<std::int64_t>(std::floor(*days)))};
      are_months_ &= std::chrono::year_month_day(day).day() == std::chrono::day(1);
    }
  }

  void finish() override {
    if (days_.count == 0) reject(origin(), ": no training row has a date such as 2024-03-31");
    encoding_.scales = {scale_for(rule_, days_)};
    // A second harmonic lets a weekend, or two rush hours, stand out.
    for (const double period : {365.2425, 7.0, 1.0}) {
      if (period == 1 ? !has_time_ : days_.high - days_.low < period) continue;
      if (period == 7 && are_months_ && !has_time_) continue;  // a month has no day of the week
      encoding_.periods.push_back(period);
      encoding_.periods.push_back(period / 2);
    }
  }

 private:
  Statistics days_;
  bool has_time_ = false, are_months_ = true;
  ValueCounts counts_;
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

void add_number_learners(ColumnEncoding& encoding, LearningPasses& passes, const EncodingRule* weights) {
  using enum EncodingRule::Kind;
  if (encoding.rule.bins > 0) return;
  if (encoding.rule.kind == number || encoding.rule.kind == target)
    passes.training_rows.add<NumberLearner>(encoding, weights);
  if (encoding.rule.kind == date) passes.training_rows.add<DateLearner>(encoding);
}

}  // namespace lockstep::detail::inline libtables

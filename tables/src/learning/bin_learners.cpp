// The learners of what a model needs to write a column again: its bins, its rounding, and each id's rows.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>

#include "encoding/encoders.h"
#include "learning/learners.h"
#include "learning/statistics.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtables {
namespace {

constexpr std::int64_t kBinnedSample = 1 << 16;
constexpr std::size_t kMostQuantiles = 1024;
constexpr double kFewestRowsInBin = 30;

/// Cuts quantiles into about `count` bins of equal shares. A value that fills a share is a bin by itself.
std::vector<double> edges_of(const std::vector<double>& quantiles, std::int64_t count, double rows) {
  const auto all = static_cast<double>(quantiles.size());
  std::map<double, double> runs;
  for (const double value : quantiles) ++runs[value];
  const auto is_frequent = [&](double run) { return run > 1 && run * static_cast<double>(count) >= all; };
  double rest = 0;
  for (const auto& [value, run] : runs) rest += is_frequent(run) ? 0 : run;
  const std::int64_t frequent =
      std::ranges::count_if(runs, [&](const auto& run) { return is_frequent(run.second); });
  const double size = std::max(rest / static_cast<double>(std::max<std::int64_t>(count - frequent, 1)),
                               kFewestRowsInBin * all / rows);

  std::vector<double> edges;
  double filled = 0;
  std::optional<double> frequent_before;
  for (const auto& [value, run] : runs) {
    if (filled > 0 && (frequent_before || is_frequent(run) || filled >= size)) {
      edges.push_back(frequent_before && !is_frequent(run) ? std::nextafter(*frequent_before, value) : value);
      filled = 0;
    }
    filled += run;
    frequent_before = is_frequent(run) ? std::optional(value) : std::nullopt;
  }
  return edges;
}

/// The fewest decimals to which all values are rounded. None if there are too many to be a rounding.
std::optional<int> decimals_of(const std::vector<double>& values) {
  constexpr int kMostDecimals = 8;
  double scale = 1;
  for (int decimals = 0; decimals <= kMostDecimals; ++decimals, scale *= 10) {
    if (std::ranges::all_of(values, [&](double value) { return std::round(value * scale) / scale == value; }))
      return decimals;
  }
  return std::nullopt;
}

std::int64_t time_step_of(const std::vector<double>& days) {
  const auto is_first_of_month = [](double day) {
    const std::chrono::sys_days date{std::chrono::days(static_cast<std::int64_t>(day))};
    return day == std::floor(day) && std::chrono::year_month_day(date).day() == std::chrono::day(1);
  };
  if (std::ranges::all_of(days, is_first_of_month)) return Bins::kMonths;
  for (const std::int64_t step : {kSecondsPerDay, std::int64_t{3600}, std::int64_t{60}}) {
    if (std::ranges::all_of(days, [&](double day) { return std::llround(day * kSecondsPerDay) % step == 0; }))
      return step;
  }
  return 1;
}

class BinLearner final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    const bool is_date = rule_.kind == EncodingRule::Kind::date;
    const ColumnValues column(table_.source(), table_.find(rule_.keys.front()), rows, is_date);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      const double value = number_or_days_of(encoding_, column, row, counts_);
      if (std::isnan(value)) continue;
      // A reservoir, so that a column that is mostly missing has a full sample too.
      const std::int64_t slot = seen_ < kBinnedSample ? seen_ : random_below(seen_ + 1, kKey, seen_);
      if (seen_++ < kBinnedSample) sample_.emplace_back();
      if (slot < kBinnedSample) sample_[slot] = value;
    }
  }

  void finish() override {
    std::ranges::sort(sample_);
    Bins& bins = encoding_.bins;
    bins.quantiles = knots_of_groups(sample_, rule_.min_count, kMostQuantiles);
    if (bins.quantiles.empty()) reject(origin(), ": too few training rows have a value; exclude the column");
    bins.edges = edges_of(bins.quantiles, rule_.bins, static_cast<double>(seen_));
    if (rule_.kind == EncodingRule::Kind::date) {
      bins.time_step = time_step_of(sample_);
    } else {
      bins.decimals = decimals_of(sample_);
    }
  }

 private:
  static constexpr std::uint64_t kKey = draw_key("reservoir", 0);

  std::vector<double> sample_;
  std::int64_t seen_ = 0;
  ValueCounts counts_;
};

class IdCounter final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    encoding_.rows_by_id.resize(encoding_.id_count() + 1);
    Array ids = array_for(encoding_.column(), std::ssize(rows));
    encode_rows(table_, encoding_, rows, ids, counts_);
    std::vector<std::int64_t> missing;
    for (std::size_t row = 0; const std::int32_t id : ids.values<std::int32_t>()) {
      ++encoding_.rows_by_id[id + 1];
      if (id < 0 && !rule_.is_label()) missing.push_back(rows[row]);
      ++row;
    }
    if (missing.empty()) return;
    const ColumnValues column(table_.source(), table_.find(rule_.keys.front()), missing, false);
    for (std::int64_t row = 0; row < std::ssize(missing); ++row)
      ++missing_words_[std::string(missing_unless_listed(column[row].front(), {}).missing_word)];
  }

  void finish() override {
    encoding_.rows_outside_bins = counts_.outside_bins;
    if (!missing_words_.empty())
      encoding_.missing_word =
          std::ranges::max_element(missing_words_, {}, [](const auto& word) { return word.second; })->first;
  }

 private:
  std::map<std::string, std::int64_t> missing_words_;
  ValueCounts counts_;
};

}  // namespace

void add_bin_learner(ColumnEncoding& encoding, LearningPasses& passes) {
  if (encoding.rule.bins > 0) passes.training_rows.add<BinLearner>(encoding);
}

void add_id_counter(ColumnEncoding& encoding, LearningPass& pass) { pass.add<IdCounter>(encoding); }

}  // namespace lockstep::detail::inline libtables

#include <algorithm>
#include <cmath>

#include "lockstep/detail/permutation.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail {
namespace {

/// The choice among the rows of a source that stays on disk repeats after this many, which bounds its memory.
/// A prime falls in step with no pattern in the data.
constexpr std::int64_t kLongestPeriod = 1'048'573;

/// The `chosen` rows of every `period` rows of a source, in their order.
class SubsetSource final : public SourceAdapter {
 public:
  SubsetSource(SourcePtr inner, Rows chosen, std::int64_t period)
      : SourceAdapter(std::move(inner)), chosen_(chosen.begin(), chosen.end()), period_(period) {
    std::ranges::sort(chosen_);
    rows_ = count_before(inner_->rows());
    for (const std::int64_t start : checked_blocks(*inner_)) {
      const std::int64_t first = count_before(start);
      if (first < rows_ && (blocks_.empty() || first > blocks_.back())) blocks_.push_back(first);
    }
  }

  const Source& whole() const { return *inner_; }

  std::int64_t rows() const override { return rows_; }
  Rows blocks() const override { return blocks_; }
  std::string text(int column, std::int64_t row) const override {
    return inner_->text(column, original(row));
  }
  std::string locate(int column, std::int64_t row) const override {
    return inner_->locate(column, original(row));
  }
  void read(int column, Rows rows, Array& out) const override { inner_->read(column, originals(rows), out); }
  void cells(int column, Rows rows, Cells& out) const override {
    read_cells(*inner_, column, originals(rows), out);
  }

 private:
  std::int64_t count_before(std::int64_t row) const {
    return row / period_ * std::ssize(chosen_) +
           (std::ranges::lower_bound(chosen_, row % period_) - chosen_.begin());
  }

  std::int64_t original(std::int64_t row) const {
    if (row < 0 || row >= rows_) fail(origin(0), ": there is no row ", row, " among ", rows_);
    return row / std::ssize(chosen_) * period_ + chosen_[row % std::ssize(chosen_)];
  }

  std::vector<std::int64_t> originals(Rows rows) const {
    std::vector<std::int64_t> found(rows.size());
    std::ranges::transform(rows, found.begin(), [&](std::int64_t row) { return original(row); });
    return found;
  }

  std::vector<std::int64_t> chosen_, blocks_;
  std::int64_t period_, rows_ = 0;
};

}  // namespace

Holdout holdout(const Dataset& dataset, double fraction, std::int64_t seed) {
  const SourcePtr& source = dataset.source();
  const std::int64_t rows = source->rows();
  if (!(fraction > 0 && fraction < 1))
    reject("found the holdout ", fraction, ", expected a share between 0 and 1");
  if (rows < 2) reject("found 1 row, expected at least 2 to hold some out");
  const std::int64_t period = source->blocks().empty() ? rows : std::min(rows, kLongestPeriod);
  const auto held =
      std::clamp<std::int64_t>(std::llround(fraction * static_cast<double>(period)), 1, period - 1);

  std::vector<std::int64_t> order(period);
  permute(order, draw_key("holdout", seed));
  const Dataset eval(std::make_shared<SubsetSource>(source, Rows(order).first(held), period));
  return {
      .train = read_like(dataset, std::make_shared<SubsetSource>(source, Rows(order).subspan(held), period)),
      .eval = dataset.batch_size() == 0 ? eval : eval.batch(dataset.batch_size())};
}

const Source& whole_of(const Source& source) {
  const Source* whole = &source;
  while (const auto* part = dynamic_cast<const SubsetSource*>(whole)) whole = &part->whole();
  return *whole;
}

}  // namespace lockstep::detail

#include "lockstep/detail/holdout.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/part_source.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

/// The holdout flags of a source on disk repeat after this many rows, which bounds their memory. The period
/// is prime, so that it does not line up with a pattern in the data.
constexpr std::int64_t kLongestPeriod = 1'048'573;

/// The rows of a source whose flag in `held` is `side`, in their order.
class SubsetSource final : public SourceAdapter, public PartSource {
 public:
  SubsetSource(SourcePtr inner, const HeldRows& held, bool side)
      : SourceAdapter(std::move(inner)), period_(std::ssize(held)) {
    for (std::int64_t row = 0; row < period_; ++row) {
      if (held[row] == side) chosen_.push_back(row);
    }
    rows_ = count_before(inner_->rows());
    for (const std::int64_t start : checked_blocks(*inner_)) {
      const std::int64_t first = count_before(start);
      if (first < rows_ && (blocks_.empty() || first > blocks_.back())) blocks_.push_back(first);
    }
  }

  const Source* whole() const override { return &whole_of(*inner_); }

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

HeldRows draw_held_rows(std::int64_t count, double fraction, std::int64_t seed) {
  if (!(fraction > 0 && fraction < 1))
    reject("found the holdout ", fraction, ", expected a share between 0 and 1");
  if (count < 2) reject("found 1 row or picture, expected at least 2 to hold some out");
  std::vector<std::int64_t> order(count);
  permute(order, draw_key("holdout", seed));
  order.resize(std::clamp<std::int64_t>(std::llround(fraction * static_cast<double>(count)), 1, count - 1));
  HeldRows held(count);
  for (const std::int64_t row : order) held[row] = true;
  return held;
}

HeldRows draw_held_rows(const Source& source, double fraction, std::int64_t seed) {
  return draw_held_rows(source.blocks().empty() ? source.rows() : std::min(source.rows(), kLongestPeriod),
                        fraction, seed);
}

Holdout split_rows(const Dataset& dataset, const HeldRows& held) {
  const Dataset eval(std::make_shared<SubsetSource>(dataset.source(), held, true));
  return {.train = with_batching_of(dataset, std::make_shared<SubsetSource>(dataset.source(), held, false)),
          .eval = dataset.batch_size() == 0 ? eval : eval.batch(dataset.batch_size())};
}

const Source& whole_of(const Source& source) {
  const auto* part = dynamic_cast<const PartSource*>(&source);
  const Source* whole = part != nullptr ? part->whole() : nullptr;
  return *(whole != nullptr ? whole : &source);
}

}  // namespace lockstep::detail::inline libdata

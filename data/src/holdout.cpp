#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "lockstep/detail/permutation.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail {
namespace {

/// Some of the rows of a source, in their order.
struct Selection {
  std::int64_t count;
  std::function<std::int64_t(std::int64_t)> original;
};

class SubsetSource final : public SourceAdapter {
 public:
  SubsetSource(SourcePtr inner, Selection kept) : SourceAdapter(std::move(inner)), kept_(std::move(kept)) {
    const auto all = std::views::iota(std::int64_t{0}, kept_.count);
    for (const std::int64_t start : checked_blocks(*inner_)) {
      const auto first = std::ranges::lower_bound(all, start, {}, std::cref(kept_.original));
      if (first != all.end() && (blocks_.empty() || *first > blocks_.back())) blocks_.push_back(*first);
    }
  }

  std::int64_t rows() const override { return kept_.count; }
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
  std::int64_t original(std::int64_t row) const {
    if (row < 0 || row >= kept_.count) fail(origin(0), ": there is no row ", row, " among ", kept_.count);
    return kept_.original(row);
  }

  std::vector<std::int64_t> originals(Rows rows) const {
    std::vector<std::int64_t> found(rows.size());
    std::ranges::transform(rows, found.begin(), [&](std::int64_t row) { return original(row); });
    return found;
  }

  Selection kept_;
  std::vector<std::int64_t> blocks_;
};

struct Split {
  Selection train, eval;
};

Selection listed(Rows rows) {
  std::vector<std::int64_t> sorted(rows.begin(), rows.end());
  std::ranges::sort(sorted);
  return {std::ssize(rows), [kept = std::move(sorted)](std::int64_t row) { return kept[row]; }};
}

Split any_rows(std::int64_t rows, std::int64_t held, std::uint64_t key) {
  std::vector<std::int64_t> order(rows);
  permute(order, key);
  return {.train = listed(Rows(order).subspan(held)), .eval = listed(Rows(order).first(held))};
}

/// (a * b + c) / d, without overflow.
std::int64_t scaled(std::int64_t a, std::int64_t b, std::int64_t c, std::int64_t d) {
  return static_cast<std::int64_t>((static_cast<__int128_t>(a) * b + c) / d);
}

/// Cuts the rows into `held` even runs and holds out a random row of each, which takes no memory.
Split one_row_per_run(std::int64_t rows, std::int64_t held, std::uint64_t key) {
  const auto held_row = [=](std::int64_t run) {
    const std::int64_t first = scaled(run, rows, 0, held);
    return first + random_below(scaled(run + 1, rows, 0, held) - first, key, run);
  };
  const auto kept_row = [=](std::int64_t index) {
    const std::int64_t run = scaled(index + 1, held, -1, rows - held);
    return index + run + (index + run >= held_row(run) ? 1 : 0);
  };
  return {.train = {rows - held, kept_row}, .eval = {held, held_row}};
}

}  // namespace

Holdout holdout(const Dataset& dataset, double fraction, std::int64_t seed) {
  const SourcePtr& source = dataset.source();
  const std::int64_t rows = source->rows();
  if (!(fraction > 0 && fraction < 1))
    reject("found the holdout ", fraction, ", expected a share between 0 and 1");
  if (rows < 2) reject("found 1 row, expected at least 2 to hold some out");
  const auto held = std::clamp<std::int64_t>(std::llround(fraction * static_cast<double>(rows)), 1, rows - 1);

  Split split =
      (source->blocks().empty() ? any_rows : one_row_per_run)(rows, held, draw_key("holdout", seed));
  const Dataset eval(std::make_shared<SubsetSource>(source, std::move(split.eval)));
  return {.train = read_like(dataset, std::make_shared<SubsetSource>(source, std::move(split.train))),
          .eval = dataset.batch_size() == 0 ? eval : eval.batch(dataset.batch_size())};
}

}  // namespace lockstep::detail

// How kernels cut a long sum into addends, and how threads share those without changing the order.
#pragma once

#include <functional>
#include <vector>

#include "cpu/parallel.h"
#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libaccel::cpu {

/// A range of the summed axis of one source, and the merges that follow it, as in a Term.
struct Addend {
  int source = 0;
  RowRange range;
  int merges = 0;
};
/// One tree in postfix form.
using SumOrder = std::vector<Addend>;

/// How a grain is cut further. The lengths count the kernel's own units, of which a row has `per_row`.
struct Runs {
  std::int64_t per_row = 1, longest = 1, multiple = 1;
};

/// The summed axis of a node, as the grains behind each of its results.
struct SummedRows {
  std::vector<SumOrder> results;
  int sources = 1;
  std::int64_t grain_rows = 0, global_rows = 0;  ///< the same on all ranks, so kernels may be chosen by them

  /// `rows` is the length of the axis. Any node but a BatchSum has one grain.
  static SummedRows of(const Node& node, std::int64_t rows);
  static SummedRows whole(std::int64_t rows) { return {{{{0, {0, rows}}}}, 1, rows, rows}; }
  /// Each row has a result of its own.
  static SummedRows apart(std::int64_t rows);

  SumOrder order(std::size_t result, const Runs& runs) const;
};

/// Neighbouring addends that form a tree of their own, and the merges that follow that.
struct Subtree {
  SumOrder addends;
  std::size_t first = 0;  ///< the first addend's place in the whole order
  int merges = 0;
};

std::int64_t length_of(std::span<const Addend> addends);
/// The largest subtrees whose addends are `longest` long at most, unless one alone is longer.
std::vector<Subtree> cut_by_length(const SumOrder& order, std::int64_t longest);

/// The most sums that are on the stack at once.
int stack_height(const auto& postfix) {
  int height = 0;
  int most = 0;
  for (const auto& term : postfix) {
    most = std::max(most, ++height);
    height -= term.merges;
  }
  return most;
}

/// A sum of arrays that is split among threads. Each computes whole subtrees, and then all merge them.
class SplitSum {
 public:
  /// A sum that `takes_long` beside its merges is cut finer, so that threads can even out their shares.
  SplitSum(const SumOrder& order, int threads, std::int64_t floats, bool takes_long = true);

  int parts() const { return parts_; }
  const std::vector<Subtree>& subtrees() const { return subtrees_; }
  /// The array's size, rounded up to cache lines.
  std::int64_t stride() const { return ceil_div(floats_, 16) * 16; }
  std::int64_t scratch_floats() const { return (std::ssize(subtrees_) - 1) * stride(); }

  /// `compute(part, subtree, sum)` writes the sum of one of subtrees(), by its index.
  void run(float* result, float* scratch, const auto& compute) {
    const auto sum_of = [&](std::size_t index) {
      return index == 0 ? result : scratch + (index - 1) * stride();
    };
    parallel_tasks(std::ssize(shares_) - 1, parts_, [&](int part, std::int64_t share) {
      for (std::size_t index = shares_[share]; index < shares_[share + 1]; ++index)
        compute(part, index, sum_of(index));
    });
    if (subtrees_.size() == 1) return;
    for (std::size_t index = 0; index < subtrees_.size(); ++index)
      terms_[index] = {reinterpret_cast<const std::byte*>(sum_of(index)), subtrees_[index].merges};
    parallel_ranges(floats_, threads_for(floats_, parts_),
                    [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                      combine(terms_, reinterpret_cast<std::byte*>(result), {begin, end}, {DType::float32});
                    });
  }

 private:
  int parts_;
  std::int64_t floats_;
  std::vector<Subtree> subtrees_;
  std::vector<std::size_t> shares_;  ///< the first subtree of each task, and the end of the last
  std::vector<Term> terms_;
};

}  // namespace lockstep::detail::inline libaccel::cpu

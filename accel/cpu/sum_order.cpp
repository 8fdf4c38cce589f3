#include "cpu/sum_order.h"

#include <algorithm>

#include "lockstep/detail/ops/batch_sum.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// The largest subtrees for whose first and last addend `fits` holds.
std::vector<Subtree> largest_subtrees(const SumOrder& order,
                                      const std::function<bool(std::size_t, std::size_t)>& fits) {
  std::vector<Subtree> subtrees;
  std::vector<bool> is_one_subtree;  // for each sum on the stack
  for (std::size_t at = 0; at < order.size(); ++at) {
    subtrees.push_back({{{order[at].source, order[at].range}}, at});
    is_one_subtree.push_back(true);
    for (int merge = 0; merge < order[at].merges; ++merge) {
      const bool right = is_one_subtree.back();
      is_one_subtree.pop_back();
      Subtree& left = subtrees[subtrees.size() - 2];
      if (right && is_one_subtree.back() && fits(left.first, at)) {
        left.addends.insert(left.addends.end(), subtrees.back().addends.begin(),
                            subtrees.back().addends.end());
        ++left.addends.back().merges;
        subtrees.pop_back();
      } else {
        ++subtrees.back().merges;
        is_one_subtree.back() = false;
      }
    }
  }
  return subtrees;
}

}  // namespace

SummedRows SummedRows::of(const Node& node, std::int64_t rows) {
  const auto* sum = node.op_as<BatchSum>();
  if (sum == nullptr) return whole(rows);
  const BatchSplit& split = sum->split();
  const std::int64_t factor = sum->factor();
  const std::int64_t first = split.rows_in(sum->grains()).begin;
  SummedRows summed{.sources = static_cast<int>(std::ssize(node.inputs) / sum->operand_count()),
                    .grain_rows = split.grain() * factor,
                    .global_rows = split.batch() * factor};
  for (const RowRange subtree : sum->subtrees()) {
    SumOrder& grains = summed.results.emplace_back();
    for (std::int64_t grain = subtree.begin; grain < subtree.end; ++grain) {
      const RowRange own = split.rows_in({grain, grain + 1});
      grains.push_back({0,
                        {(own.begin - first) * factor, (own.end - first) * factor},
                        split.tree().merges_after({grain, grain + 1}, subtree.begin)});
    }
  }
  return summed;
}

SummedRows SummedRows::apart(std::int64_t rows) {
  SummedRows summed{.grain_rows = 1, .global_rows = 1};
  for (std::int64_t row = 0; row < rows; ++row) summed.results.push_back({{0, {row, row + 1}}});
  return summed;
}

SumOrder SummedRows::order(std::size_t result, const Runs& runs) const {
  SumOrder order;
  for (const Addend& grain : results[result]) {
    const std::int64_t begin = grain.range.begin * runs.per_row;
    const std::int64_t length = grain.range.size() * runs.per_row;
    const std::int64_t units = ceil_div(length, runs.multiple);
    const std::int64_t fewest = ceil_div(units, runs.longest / runs.multiple);
    const std::int64_t count =
        std::min(fewest == 1 ? 1 : ceil_div(fewest, 2) * 2, units);  // even, for two threads
    const auto edge = [&](std::int64_t run) {
      return begin + std::min(units * run / count * runs.multiple, length);
    };
    const SumTree tree{sources * count};
    for (std::int64_t at = 0; at < tree.size; ++at) {
      order.push_back({static_cast<int>(at / count),
                       {edge(at % count), edge(at % count + 1)},
                       tree.merges_after({at, at + 1}, 0)});
    }
    order.back().merges += grain.merges;
  }
  return order;
}

std::int64_t length_of(std::span<const Addend> addends) {
  std::int64_t length = 0;
  for (const Addend& addend : addends) length += addend.range.size();
  return length;
}

std::vector<Subtree> cut_by_length(const SumOrder& order, std::int64_t longest) {
  return largest_subtrees(order, [&](std::size_t first, std::size_t last) {
    return length_of(std::span(order).subspan(first, last + 1 - first)) <= longest;
  });
}

SplitSum::SplitSum(const SumOrder& order, int threads, std::int64_t floats, bool takes_long)
    : parts_(static_cast<int>(std::min<std::int64_t>(threads, std::ssize(order)))), floats_(floats) {
  constexpr std::int64_t kSmallResult = 1 << 16;
  const int shares = parts_ > 1 && takes_long && floats <= kSmallResult ? 4 * parts_ : parts_;
  const std::int64_t total = length_of(order);
  std::vector<int> owners;
  owners.reserve(order.size());
  for (std::int64_t before = 0; const Addend& addend : order) {
    owners.push_back(static_cast<int>((before + addend.range.size() / 2) * shares / total));
    before += addend.range.size();
  }
  subtrees_ = largest_subtrees(
      order, [&](std::size_t first, std::size_t last) { return owners[first] == owners[last]; });
  for (std::size_t index = 0; index < subtrees_.size(); ++index) {
    if (index == 0 || owners[subtrees_[index].first] != owners[subtrees_[index - 1].first])
      shares_.push_back(index);
  }
  shares_.push_back(subtrees_.size());
  terms_.resize(subtrees_.size());
}

}  // namespace lockstep::detail::inline libaccel::cpu

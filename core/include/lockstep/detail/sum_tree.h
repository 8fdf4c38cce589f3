// The one order of every sum over the batch. Floating-point addition is not associative, so ranks and threads
// get the same bits only if they all add along the same tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/dtype.h"

namespace lockstep::detail::inline libcore {

struct RowRange {
  std::int64_t begin = 0, end = 0;
  std::int64_t size() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

/// A sum of `size` addends is the sum of its first half, rounded up, plus the sum of the rest.
struct SumTree {
  std::int64_t size = 1;

  static std::int64_t middle(RowRange subtree) { return subtree.begin + (subtree.size() + 1) / 2; }

  /// The addends of some neighbours among `count` members. Shares are as even as they can be, and each is one
  /// subtree if `count` is a power of two.
  RowRange share(RowRange members, std::int64_t count) const;
  /// Calls `visit` with each of the largest subtrees within `range`, in order.
  void for_each_subtree(RowRange range, const auto& visit) const { descend({0, size}, range, visit); }
  std::int64_t subtree_count(RowRange range) const;
  /// How many larger subtrees end with `subtree`, not counting those that begin before `first`.
  int merges_after(RowRange subtree, std::int64_t first) const;

 private:
  static void descend(RowRange subtree, RowRange range, const auto& visit) {
    if (range.size() == 0 || subtree.end <= range.begin || subtree.begin >= range.end) return;
    if (range.begin <= subtree.begin && subtree.end <= range.end) return visit(subtree);
    descend({subtree.begin, middle(subtree)}, range, visit);
    descend({middle(subtree), subtree.end}, range, visit);
  }
};

enum class Combiner : std::uint8_t {
  sum,
  max,
  moments,  ///< the elements are (count, mean, variance) triples
};

/// The unit of a reduction: one element, or one (count, mean, variance) triple.
struct Item {
  DType dtype;
  Combiner combiner = Combiner::sum;

  int elements() const { return combiner == Combiner::moments ? 3 : 1; }
  std::int64_t bytes() const { return elements() * static_cast<std::int64_t>(size_of(dtype)); }
};

/// Joins a later sample to a mean and variance. `share` is the later sample's part of both.
template <class T>
void merge_moments(T& mean, T& variance, T later_mean, T later_variance, T share) {
  const T gap = later_mean - mean;
  mean = mean + share * gap;
  variance = share * later_variance + (1 - share) * (variance + share * gap * gap);
}

/// Combines `a` and the later `b` item by item. `result` may be either.
void combine(const std::byte* a, const std::byte* b, std::byte* result, std::int64_t items, Item item);

/// A tree in postfix form: each term is pushed on a stack, and then the top two are combined `merges` times.
struct Term {
  const std::byte* data = nullptr;
  int merges = 0;
};
inline constexpr int kDeepestStack = 40;

/// Combines a range of the items of terms that form one tree. `result` may be a term.
void combine(std::span<const Term> terms, std::byte* result, RowRange items, Item item);

/// The sums of neighbouring subtrees, on their way to larger ones. It keeps its memory between uses.
class SubtreeSums {
 public:
  void start(SumTree tree);
  /// Appends the sums of the largest subtrees within `range`. `locate(i)` gives the address of the i-th.
  void add(RowRange range, const auto& locate) {
    std::int64_t index = 0;
    tree_.for_each_subtree(range, [&](RowRange subtree) {
      subtrees_.push_back(subtree);
      terms_.push_back({locate(index++)});
    });
  }
  /// Writes the sums of the largest subtrees that all of these cover. The i-th goes to `locate(i)`.
  void merge(std::int64_t items, Item item, const auto& locate) {
    if (subtrees_.empty()) return;
    std::size_t next = 0;
    std::int64_t index = 0;
    tree_.for_each_subtree({subtrees_.front().begin, subtrees_.back().end}, [&](RowRange whole) {
      combine(take(whole, next), locate(index++), {0, items}, item);
    });
  }

 private:
  std::span<const Term> take(RowRange whole, std::size_t& next);

  SumTree tree_;
  std::vector<RowRange> subtrees_;
  std::vector<Term> terms_;
};

/// For SubtreeSums: the places of sums that lie `stride` bytes apart.
template <class Byte>
auto spaced(Byte* first, std::int64_t stride) {
  return [=](std::int64_t index) { return first + index * stride; };
}

}  // namespace lockstep::detail::inline libcore

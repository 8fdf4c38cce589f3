#include "lockstep/detail/sum_tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libcore {
namespace {

std::int64_t first_addend(std::int64_t member, RowRange members, RowRange addends) {
  while (member != members.begin && member != members.end) {
    const std::int64_t half = SumTree::middle(members);
    const std::int64_t cut =
        addends.begin + ceil_div(addends.size() * (half - members.begin), members.size());
    (member < half ? members.end : members.begin) = half;
    (member < half ? addends.end : addends.begin) = cut;
  }
  return member == members.begin ? addends.begin : addends.end;
}

template <class T>
void combine_triples(const T* a, const T* b, T* result, std::int64_t triples) {
  for (const T* const end = a + 3 * triples; a != end; a += 3, b += 3, result += 3) {
    const double count = static_cast<double>(a[0]) + b[0];
    T mean = a[1];
    T variance = a[2];
    if (b[0] != 0) merge_moments(mean, variance, b[1], b[2], static_cast<T>(b[0] / count));
    result[0] = static_cast<T>(count);
    result[1] = mean;
    result[2] = variance;
  }
}

}  // namespace

RowRange SumTree::share(RowRange members, std::int64_t count) const {
  return {first_addend(members.begin, {0, count}, {0, size}),
          first_addend(members.end, {0, count}, {0, size})};
}

std::int64_t SumTree::subtree_count(RowRange range) const {
  std::int64_t count = 0;
  for_each_subtree(range, [&](RowRange /*subtree*/) { ++count; });
  return count;
}

int SumTree::merges_after(RowRange subtree, std::int64_t first) const {
  int merges = 0;
  for (RowRange around{0, size}; around.size() > subtree.size();) {
    if (around.end == subtree.end && around.begin >= first) ++merges;
    const std::int64_t cut = middle(around);
    (subtree.begin < cut ? around.end : around.begin) = cut;
  }
  return merges;
}

void combine(const std::byte* a, const std::byte* b, std::byte* result, std::int64_t items, Item item) {
  with_type(item.dtype, [&]<class T>(T) {
    const auto* x = reinterpret_cast<const T*>(a);
    const auto* y = reinterpret_cast<const T*>(b);
    auto* z = reinterpret_cast<T*>(result);
    if (item.combiner == Combiner::sum) {
      for (std::int64_t at = 0; at < items; ++at) z[at] = static_cast<T>(x[at] + y[at]);
    } else if (item.combiner == Combiner::max) {
      for (std::int64_t at = 0; at < items; ++at) z[at] = std::isnan(y[at]) ? y[at] : std::max(x[at], y[at]);
    } else if constexpr (std::is_floating_point_v<T>) {
      combine_triples(x, y, z, items);
    }
  });
}

void combine(std::span<const Term> terms, std::byte* result, RowRange items, Item item) {
  constexpr std::int64_t kChunkBytes = 1536;
  const std::int64_t width = item.bytes();
  if (terms.size() == 1) {
    const std::int64_t offset = items.begin * width;
    if (result != terms[0].data && items.size() > 0)
      std::memmove(result + offset, terms[0].data + offset, items.size() * width);
    return;
  }
  alignas(64) std::array<std::array<std::byte, kChunkBytes>, kDeepestStack> sums;
  std::array<const std::byte*, kDeepestStack> stack{};
  const std::int64_t chunk = terms.size() == 2 ? items.size() : kChunkBytes / width;
  for (std::int64_t first = items.begin; first < items.end; first += chunk) {
    std::size_t height = 0;
    for (const Term& term : terms) {
      stack[height++] = term.data + first * width;
      for (int merge = 0; merge < term.merges; ++merge) {
        --height;
        std::byte* const sum =
            height == 1 && &term == &terms.back() ? result + first * width : sums[height - 1].data();
        combine(stack[height - 1], stack[height], sum, std::min(chunk, items.end - first), item);
        stack[height - 1] = sum;
      }
    }
  }
}

void SubtreeSums::start(SumTree tree) {
  tree_ = tree;
  subtrees_.clear();
  terms_.clear();
}

std::span<const Term> SubtreeSums::take(RowRange whole, std::size_t& next) {
  const std::size_t first = next;
  for (; next < subtrees_.size() && subtrees_[next].end <= whole.end; ++next)
    terms_[next].merges = tree_.merges_after(subtrees_[next], whole.begin);
  return std::span(terms_).subspan(first, next - first);
}

}  // namespace lockstep::detail::inline libcore

#include "cuda/steps/loop_grid.h"

#include <algorithm>
#include <bit>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// As many blocks as an H100 runs at once, which are few enough for one block to add up their results.
constexpr std::int64_t kWantedBlocks = std::int64_t{132} * kLeastResidentBlocks;
/// What a thread must have under way to keep the memory busy.
constexpr std::int64_t kBytesInFlight = 64;
constexpr std::int64_t kTurnsOfThread = 4, kMostGroupsOfTile = 64, kWarp = 32;

std::int64_t rounded_up(std::int64_t count) { return static_cast<std::int64_t>(std::bit_ceil(word(count))); }

/// The first of the last axes that all operands treat alike, and that are all folded or all kept.
std::int64_t start_of_run(const LoopShape& shape, std::int64_t innermost) {
  const auto treatment = [&](std::int64_t axis) {
    std::vector<bool> all = {shape.folded && std::ranges::binary_search(*shape.folded, axis)};
    for (const Tensor& operand : shape.operands)
      all.push_back(broadcast_strides(dims_of(operand.shape()), shape.domain.size())[axis] == 0);
    return all;
  };
  std::int64_t start = std::max<std::int64_t>(innermost, 0);
  while (start > 0 && (shape.domain[start - 1] == 1 || treatment(start - 1) == treatment(innermost))) --start;
  return start;
}

}  // namespace

LoopGrid::LoopGrid(const LoopShape& shape) : domain_(shape.domain) {
  for (std::int64_t axis = 0; axis < std::ssize(domain_); ++axis) {
    if (domain_[axis] != 1) innermost_ = axis;
  }
  const std::int64_t start = start_of_run(shape, innermost_);
  const std::int64_t run = element_count(std::span(domain_).subspan(start));
  width = pack_width(run, std::max(shape.narrowest, shape.widest / 2));

  // A thread that keeps to its columns loads a bias or a scale once for several rows.
  const auto is_by_column = [&](const Tensor& x) {
    return elements_of(x) == run && varies_in_a_pack(dims_of(x.shape()));
  };
  const bool keeps_columns =
      start > 0 && run >= 4 * width && std::ranges::any_of(shape.operands, is_by_column);
  split_axes(shape.folded.value_or(first_axes(keeps_columns ? start : std::ssize(domain_))));
  share_out(shape);
}

void LoopGrid::split_axes(const Axes& folded) {
  kept_ = folded_ = domain_;
  for (std::int64_t axis = 0; axis < std::ssize(domain_); ++axis)
    (std::ranges::binary_search(folded, axis) ? kept_ : folded_)[axis] = 1;
  groups = element_count(kept_);
  terms = element_count(folded_);
  by_columns_ = innermost_ >= 0 && !std::ranges::binary_search(folded, innermost_);
}

void LoopGrid::share_out(const LoopShape& shape) {
  const std::int64_t packs = std::max<std::int64_t>((by_columns_ ? groups : terms) / width, 1);
  if (by_columns_) {
    const std::int64_t evenly = packs & -packs;  // tiles of this width waste no thread
    threads_across_ = std::min(
        {evenly >= 4 ? evenly : rounded_up(packs), kWarp, shape.reduces ? kMostGroupsOfTile / width : kWarp});
  } else if (shape.folded) {
    threads_across_ = std::min<std::int64_t>(
        std::max(std::min(rounded_up(packs), kWarp), rounded_up(ceil_div(packs, kTurnsOfThread))),
        kBlockThreads);
  } else {
    threads_across_ = kBlockThreads;
  }

  const std::int64_t turns = std::max<std::int64_t>(ceil_div(terms, terms_of_block()), 1);
  if (!shape.folded) {
    const std::int64_t of_thread =
        std::clamp<std::int64_t>(tiles() * turns / (4 * kWantedBlocks), 1, kTurnsOfThread);
    shares = ceil_div(turns, static_cast<std::int64_t>(std::bit_floor(word(of_thread))));
  } else if (!shape.holds_groups) {
    shares = std::max<std::int64_t>(
        std::min(kWantedBlocks / std::max<std::int64_t>(tiles(), 1), turns / kTurnsOfThread), 1);
  }

  std::int64_t bytes = 0;
  for (const Tensor& operand : shape.operands) {
    if (elements_of(operand) == groups * terms)
      bytes += width * static_cast<std::int64_t>(size_of(operand.dtype()));
  }
  const std::int64_t deepest =
      std::min(ceil_div(turns, shares), width == 1 ? 2 * kTurnsOfThread : kTurnsOfThread);
  depth = std::clamp<std::int64_t>(kBytesInFlight / std::max<std::int64_t>(bytes, 1), 1, deepest);
}

std::string LoopGrid::offset_in(const Dims& dims) const {
  const Strides strides = broadcast_strides(dims, domain_.size());
  const std::string by_group = offset_of("group", kept_, strides),
                    by_term = offset_of("term", folded_, strides);
  return by_group == "0" ? by_term : by_term == "0" ? by_group : cat(by_group, " + ", by_term);
}

bool LoopGrid::varies_in_a_pack(const Dims& dims) const {
  return innermost_ >= 0 && broadcast_strides(dims, domain_.size())[innermost_] != 0;
}

bool LoopGrid::varies_by_term(const Dims& dims) const {
  return offset_of("term", folded_, broadcast_strides(dims, domain_.size())) != "0";
}

}  // namespace lockstep::detail::inline libaccel::cuda

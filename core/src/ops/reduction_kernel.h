#pragma once

#include <algorithm>

#include "lockstep/detail/ops/reductions.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {

template <class Self>
struct ReductionOf : OpOf<Self, Reduction> {
  static void fields(auto& op, const auto& visit) {
    visit("axes", op.axes);
    visit("keep_dims", op.keep_dims);
  }
  static Tensors of(const Tensor& x, const Axes& over, bool keep) {
    const auto op = std::make_shared<Self>();
    op->axes = check_operands(Self::kName, {x}, [&] { return resolve_axes(over, x.shape()); });
    op->keep_dims = keep;
    return detail::apply(op, {x});
  }
};

/// The elements of an array, grouped by the result of a reduction that they go into.
class ReductionGroups {
 public:
  ReductionGroups(std::span<const std::int64_t> dims, const Axes& axes)
      : rank_(dims.size()), strides_(broadcast_strides(dims, rank_)) {
    for (std::int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      const bool reduced = std::ranges::binary_search(axes, axis);
      kept_[axis] = reduced ? 1 : dims[axis];
      reduced_[axis] = reduced ? dims[axis] : 1;
    }
  }

  std::int64_t group_size() const { return element_count(std::span(reduced_).first(rank_)); }

  /// Calls `visit` with the index of each element of a group.
  void for_each(std::int64_t group, const auto& visit) const {
    const std::int64_t first = strided_offset(group, std::span(kept_).first(rank_), strides_);
    for (std::int64_t at = 0, count = group_size(); at < count; ++at) {
      visit(first + strided_offset(at, std::span(reduced_).first(rank_), strides_));
    }
  }

 private:
  std::size_t rank_;
  Strides strides_;
  std::array<std::int64_t, kMaxRank> kept_{}, reduced_{};
};

/// The number of elements in each group, as a scalar of the type in which x is computed.
Tensor reduced_count(const Tensor& x, const Axes& axes);

}  // namespace lockstep::detail::inline libcore

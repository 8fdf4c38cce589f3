#pragma once

#include "cuda/steps/step_builder.h"

namespace lockstep::detail::inline libaccel::cuda {

/// What decides how a loop is spread over threads.
struct LoopShape {
  Dims domain;
  std::optional<Axes> folded;             ///< if the loop has a value for each group, the axes of a group
  Tensors operands;                       ///< what is loaded for each element; they broadcast to the domain
  std::size_t narrowest = 8, widest = 1;  ///< in bytes: of what is loaded or stored, and of any value
  bool reduces = false;
  bool holds_groups = false;  ///< whether the elements need a result of their own group
};

/// A loop as groups of terms, shared out as device/loops.cuh describes. Only the shapes decide it, so sums
/// have the same order on all GPU models.
class LoopGrid {
 public:
  explicit LoopGrid(const LoopShape& shape);

  std::int64_t groups = 0, terms = 0;
  std::int64_t width = 1;   ///< adjacent elements that a thread takes at once
  std::int64_t depth = 1;   ///< packs that a thread loads before it computes any
  std::int64_t shares = 1;  ///< blocks for each tile

  std::int64_t groups_of_tile() const {
    return by_columns_ ? threads_across_ * width : kBlockThreads / threads_across_;
  }
  std::int64_t tiles() const { return ceil_div(groups, groups_of_tile()); }
  /// Its type in device/loops.cuh.
  std::string type() const {
    return cat(by_columns_ ? "Columns<" : "Rows<", threads_across_, ", ", width, '>');
  }
  bool by_columns() const { return by_columns_; }

  /// Where the element at `group` and `term` lies, in a tensor that broadcasts to the domain.
  std::string offset_in(const Dims& dims) const;
  bool varies_in_a_pack(const Dims& dims) const;
  bool varies_by_term(const Dims& dims) const;

 private:
  void split_axes(const Axes& folded);
  void share_out(const LoopShape& shape);
  std::int64_t terms_of_block() const {
    return by_columns_ ? kBlockThreads / threads_across_ : threads_across_ * width;
  }

  Dims domain_, kept_, folded_;  ///< the last two have a size of 1 along the other's axes
  std::int64_t innermost_ = -1;  ///< the last axis that is longer than 1
  bool by_columns_ = false;
  std::int64_t threads_across_ = 1;  ///< of a block, along the innermost axis
};

}  // namespace lockstep::detail::inline libaccel::cuda

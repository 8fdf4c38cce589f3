#pragma once

#include <optional>
#include <set>
#include <vector>

#include "fusion/epilogue.h"

namespace lockstep::detail::inline libaccel {

/// A product, or a resizing, which is one by a sparse matrix, with its tensors as they are stored: it may
/// take in casts from bfloat16, and one back.
struct StoredProduct {
  NodePtr product;
  Tensors inputs, outputs;
  std::vector<NodePtr> nodes;

  static StoredProduct of(const NodePtr& node) { return {node, node->inputs, node->outputs(), {node}}; }
  bool is_bfloat16() const { return inputs.front().dtype() == DType::bfloat16; }
  /// Like Epilogue::complete(). A product with casts has no epilogue.
  Step complete(Step step, const Epilogue& epilogue, std::size_t result = 0) const;
};

/// Which of a product's tensors its kernel can take in bfloat16.
enum class Bfloat16Use : std::uint8_t {
  none,
  operands,  ///< all of them, or none
  all,       ///< the same, and then also the result
  alike,     ///< the operands and the result together; a sum over the batch still gives float32
  each,      ///< any of the operands and results
};

/// One node, which may be a product with an epilogue or casts, or the nodes of one fused loop.
struct FusionGroup {
  std::vector<NodePtr> nodes;  ///< in program order
  std::optional<Dims> domain;  ///< the shape that a loop runs over
  std::set<ValueId> read_elsewhere;
  Epilogue epilogue;
  std::optional<StoredProduct> bfloat16;
};

struct FusionRules {
  /// The shape that the node runs over as part of a loop, if it can be one.
  std::optional<Dims> (*loop_domain)(const Node&);
  bool (*takes_epilogue)(const Node&, const Region&);
  /// Null if no product reads bfloat16.
  Bfloat16Use (*bfloat16_use)(const Node&, const Region&) = nullptr;
  /// Whether a loop has whole rows at hand, and so can go on with their reductions.
  bool holds_rows = false;
  /// Whether a loop may reduce both its rows and its columns.
  bool mixes_reductions = true;
};

/// Whether the node reduces each row of the last axis to one value.
bool reduces_rows(const Node& node);
/// For a reduction over adjacent axes that end just before the last, the first of them.
std::optional<std::int64_t> first_summed_axis(const Node& node);

/// Groups a region's nodes, in an order in which they can run.
std::vector<FusionGroup> group_nodes(const Region& region, const FusionRules& rules);

}  // namespace lockstep::detail::inline libaccel

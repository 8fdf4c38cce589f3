#pragma once

#include <vector>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/batch_split.h"
#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// An op that sums over the batch, or finds its moments, applied to each grain. The grains' results are
/// merged along the split's tree. Only passes make it.
///
/// The inputs are the op's operands, for each of one or more sources whose results are added within a grain.
/// Once bound to a rank's rows, it has the op's outputs for each of the largest subtrees that they cover.
class BatchSum final : public Op {
 public:
  /// `operands` are those of one source, with the batch size still symbolic.
  BatchSum(OpPtr op, const Types& operands, const BatchSplit& split);

  const Op& op() const { return *op_; }
  const BatchSplit& split() const { return split_; }
  std::int64_t operand_count() const { return std::ssize(operands_); }
  /// Whether each operand has the batch as its first axis.
  bool batch_leads() const;
  /// The length of the first operand's batch axis for one row of the batch.
  std::int64_t factor() const { return operands_.front().factor; }
  /// The grains that the inputs hold, and the subtree of each result.
  RowRange grains() const { return grains_; }
  std::vector<RowRange> subtrees() const;

  /// The same sum of another op, whose operands have the same axes.
  std::shared_ptr<const BatchSum> of(OpPtr other) const;
  /// A sum with one result, the whole tree's, in which the grains of other ranks count as zero.
  std::shared_ptr<const BatchSum> joined() const;

  std::string_view name() const override { return op_->name(); }
  Attributes attributes() const override;
  OpKind kind() const override { return OpKind::fused; }
  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& node) const override { return op_->batch_rule(node); }
  OpPtr bind(const Binding& binding) const override;
  Tensors expand(const Tensors& inputs) const override;
  double flops(const Node& node) const override;

 private:
  struct Operand {
    std::optional<std::int64_t> batch_axis;
    std::int64_t factor = 0;
  };

  Tensors sum_of(RowRange subtree, const Tensors& inputs) const;
  Tensors sum_of_rows(RowRange rows, const Tensors& inputs) const;

  OpPtr op_;
  std::vector<Operand> operands_;
  BatchSplit split_;
  RowRange grains_;
  std::optional<Binding> binding_;
  bool joined_ = false;
};

/// The node's op, or the op that it sums over the batch, if that is a T.
template <class T>
const T* op_within(const Node& node) {
  const auto* sum = node.op_as<BatchSum>();
  return sum != nullptr ? dynamic_cast<const T*>(&sum->op()) : node.op_as<T>();
}

}  // namespace lockstep::detail::inline libcore

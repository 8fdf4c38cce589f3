#include "lockstep/detail/ops/batch_sum.h"

#include <algorithm>
#include <utility>

#include "lockstep/detail/ops/reductions.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {
namespace {

Tensors added(Tensors first, const Tensors& second) {
  for (std::size_t at = 0; at < first.size(); ++at) first[at] = first[at] + second[at];
  return first;
}

/// The arithmetic of merge_moments(), with which the ranks continue the tree.
Tensors merged_moments(const Tensors& first, const Tensors& second, double share) {
  const DType dtype = first[0].dtype();
  const Tensor part = constant(share, dtype);
  const Tensor gap = second[0] - first[0];
  return {first[0] + part * gap, part * second[1] + (1 - part) * (first[1] + part * gap * gap)};
}

}  // namespace

BatchSum::BatchSum(OpPtr op, const Types& operands, const BatchSplit& split)
    : op_(std::move(op)), split_(split), grains_{0, split.tree().size} {
  for (const TensorType& type : operands) {
    const std::optional<std::int64_t> axis = batch_axis(type.shape);
    operands_.push_back({axis, axis ? type.shape[*axis].factor() : 0});
  }
}

bool BatchSum::batch_leads() const {
  return std::ranges::all_of(operands_, [](const Operand& operand) { return operand.batch_axis == 0; });
}

std::vector<RowRange> BatchSum::subtrees() const {
  if (joined_) return {{0, split_.tree().size}};
  // A rank with no rows sums none. Its result is never used, but keeps earlier collectives in its graph.
  if (grains_.size() == 0) return {grains_};
  std::vector<RowRange> subtrees;
  split_.tree().for_each_subtree(grains_, [&](RowRange subtree) { subtrees.push_back(subtree); });
  return subtrees;
}

std::shared_ptr<const BatchSum> BatchSum::of(OpPtr other) const {
  const auto sum = std::make_shared<BatchSum>(*this);
  sum->op_ = std::move(other);
  return sum;
}

std::shared_ptr<const BatchSum> BatchSum::joined() const {
  const auto sum = std::make_shared<BatchSum>(*this);
  sum->joined_ = true;
  return sum;
}

Attributes BatchSum::attributes() const {
  Attributes attributes = op_->attributes();
  attributes.put("grain", split_.grain());
  attributes.put("grains", Dims{grains_.begin, grains_.end});
  return attributes;
}

Types BatchSum::infer(const Types& inputs) const {
  const OpPtr op = binding_ ? op_->bind(*binding_) : op_;
  const Types one = op->infer({inputs.begin(), inputs.begin() + operand_count()});
  Types all;
  for (std::size_t count = subtrees().size(); count > 0; --count)
    all.insert(all.end(), one.begin(), one.end());
  return all;
}

OpPtr BatchSum::bind(const Binding& binding) const {
  const auto sum = std::make_shared<BatchSum>(*this);
  sum->binding_ = binding;
  sum->grains_ = split_.grains_in({binding.first_row, binding.first_row + binding.rows});
  return sum;
}

Tensors BatchSum::expand(const Tensors& inputs) const {
  if (grains_.size() == 0) return sum_of_rows(split_.rows_in(grains_), inputs);
  Tensors results;
  for (const RowRange subtree : subtrees())
    std::ranges::copy(sum_of(subtree, inputs), std::back_inserter(results));
  return results;
}

Tensors BatchSum::sum_of(RowRange subtree, const Tensors& inputs) const {
  if (subtree.size() == 1) return sum_of_rows(split_.rows_in(subtree), inputs);
  const RowRange left{subtree.begin, SumTree::middle(subtree)};
  const RowRange right{left.end, subtree.end};
  if (grains_.end <= left.end) return sum_of(left, inputs);
  if (grains_.begin >= right.begin) return sum_of(right, inputs);
  const Tensors first = sum_of(left, inputs);
  const Tensors second = sum_of(right, inputs);
  const auto* reduction = dynamic_cast<const Reduction*>(op_.get());
  if (reduction == nullptr || reduction->combiner() != Combiner::moments) return added(first, second);
  return merged_moments(first, second,
                        static_cast<double>(split_.rows_in(right).size()) /
                            static_cast<double>(split_.rows_in(subtree).size()));
}

Tensors BatchSum::sum_of_rows(RowRange rows, const Tensors& inputs) const {
  const std::int64_t first = rows.begin - split_.rows_in(grains_).begin;
  const OpPtr op = op_->bind({rows.size(), rows.begin});
  Tensors total;
  for (auto input = inputs.begin(); input != inputs.end();) {
    Tensors parts;
    for (const auto& [axis, factor] : operands_) {
      parts.push_back(axis ? slice(*input, *axis, first * factor, rows.size() * factor) : *input);
      ++input;
    }
    const Tensors results = detail::apply(op, std::move(parts));
    total = total.empty() ? results : added(total, results);
  }
  return total;
}

double BatchSum::flops(const Node& node) const {
  const std::int64_t sources = std::ssize(node.inputs) / operand_count();
  return op_->flops(node) * static_cast<double>(sources);
}

}  // namespace lockstep::detail::inline libcore

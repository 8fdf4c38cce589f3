// The kernels of the ops. Each function fills the step of one node, unless it says otherwise.
#pragma once

#include <set>

#include "cuda/steps/step_builder.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Element-wise nodes over `domain`, and reductions of tensors of that shape which all fold the same axes.
/// Only the `kept` results are stored.
void loop(StepBuilder& step, const std::vector<NodePtr>& nodes, const Dims& domain,
          const std::set<ValueId>& kept);
/// The value as an expression, if it is one number that is known now.
std::optional<std::string> literal_of(const Tensor& tensor);

std::int64_t axis_of(const Node& node);
AxisSplit split_of(const Tensor& tensor, std::int64_t axis);

void fill(StepBuilder& step, const Tensor& output, const std::string& value = "{}");
void transpose(StepBuilder& step);
/// Adds the transposition of a [rows, columns] matrix to any step.
void transpose_matrix(StepBuilder& step, const Argument& from, const Argument& to, std::int64_t rows,
                      std::int64_t columns);
void move_blocks(StepBuilder& step);
void flip(StepBuilder& step);
void argmax(StepBuilder& step);
void random(StepBuilder& step);

void take_along_axis(StepBuilder& step);
void scatter_along_axis(StepBuilder& step);
void argsort(StepBuilder& step);
void cumsum(StepBuilder& step);

void checked_ids(StepBuilder& step);
void gather(StepBuilder& step);
void read_rows(StepBuilder& step);
void write_rows(StepBuilder& step);
void scatter_add(StepBuilder& step);
void merge_rows(StepBuilder& step);

void matmul(StepBuilder& step);
void upper_inverse(StepBuilder& step);
void pooling(StepBuilder& step);
/// `in_cudnn_layout` gives weights as [O, h, w, I / groups], from a step before this one.
void convolution(StepBuilder& step, bool winograd,
                 const std::function<Tensor(const Tensor&)>& in_cudnn_layout);

}  // namespace lockstep::detail::inline libaccel::cuda

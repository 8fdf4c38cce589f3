// The kernels of the ops. Each function fills the step of one node, unless it says otherwise.
#pragma once

#include "cuda/steps/loop_groups.h"
#include "cuda/steps/step_builder.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Element-wise nodes over a domain, and reductions of tensors of that shape which all fold the same axes.
void loop(StepBuilder& step, const StepGroup& group);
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

struct Factors {
  Tensor a, b;
  bool transpose_a, transpose_b;
};
bool in_tf32(const StoredProduct& stored);
/// Writes the output of `stored` as a product of matrices.
void multiply(StepBuilder& step, const StoredProduct& stored, const Factors& factors, MatMul::Sizes sizes);
void matmul(StepBuilder& step, const StoredProduct& stored);
void upper_inverse(StepBuilder& step);

/// The window as an expression.
std::string text_of(const Window& window);
void pooling(StepBuilder& step, const StoredProduct& stored);

}  // namespace lockstep::detail::inline libaccel::cuda

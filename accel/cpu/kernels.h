// The fast kernels. Each takes a node whose result is float32, and none of whose tensors is empty.
#pragma once

#include <optional>
#include <vector>

#include "cpu/lowering.h"
#include "cpu/simd.h"
#include "fusion/fuser.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cpu {

/// Whether oneDNN has kernels for bfloat16 on this processor.
bool has_bfloat16();
/// Whether oneDNN's bfloat16 kernels are correct for this product. If not, the product runs in float32.
bool suits_bfloat16_kernels(const Node& product);

void lower_bfloat16_matmul(const Bfloat16Product& bfloat16, Lowering& lowering);
void lower_bfloat16_convolution(const Bfloat16Product& bfloat16, Lowering& lowering);

/// Nodes that run as one loop over `domain`: element-wise ones, and reductions over all axes but the last.
Step loop_step(const std::vector<NodePtr>& nodes, const Dims& domain, const std::set<ValueId>& read_elsewhere,
               int threads);

struct Factor {
  Tensor tensor;
  bool transposed = false;
};
/// Multiplies the tensors as the matrices that `sizes` describes. Pass the step to Epilogue::complete().
Step product_step(const MatMul::Sizes& sizes, const Factor& a, const Factor& b, const Epilogue& epilogue,
                  Lowering& lowering);
void lower_matmul(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering);

void lower_convolution(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering);
// These two return false, and add no step, unless they are faster than a direct convolution.
bool lower_by_winograd(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering);
bool lower_as_product(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering);

Step transpose_step(const NodePtr& node);
/// Transposes `x` into a private buffer.
Step transpose_step(const Tensor& x, const Axes& order);
Step pooling_step(const NodePtr& node, int threads);

/// These two return nothing for a node that only the reference kernel handles.
std::optional<Step> reduction_step(const NodePtr& node, int threads);
std::optional<Step> random_step(const NodePtr& node, int threads);

}  // namespace lockstep::detail::inline libaccel::cpu

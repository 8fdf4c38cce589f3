// The fast kernels. Each takes a node whose result is float32, and none of whose tensors is empty.
//
// A result's bits must not depend on the threads, nor a row's on the number of rows. So no choice that alters
// rounding may read either. A BatchSum's kernel may read the sizes of the grain and of the global batch.
#pragma once

#include <optional>
#include <vector>

#include "cpu/lowering.h"
#include "cpu/simd.h"
#include "cpu/sum_order.h"
#include "fusion/fuser.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cpu {

/// Whether the processor multiplies bfloat16, in vectors or also in the tiles of AMX.
bool has_bfloat16();
bool has_bfloat16_tiles();
/// The fewest terms in a grain for which a sum over the batch pays for a bfloat16 task of oneDNN's.
inline constexpr std::int64_t kWorthATask = 128;
/// Whether oneDNN's bfloat16 kernel is correct and worthwhile for this convolution.
bool suits_bfloat16_convolution(const Node& product);
/// What the fastest sound kernel takes in bfloat16. The rest is widened to float32 by loops.
Bfloat16Use bfloat16_use_of_matmul(const Node& product);
Bfloat16Use bfloat16_use_of_attention(const Node& node);
Bfloat16Use bfloat16_use_of_convolution(const Node& product, const Region& region);

void lower_bfloat16_matmul(const StoredProduct& stored, Lowering& lowering);

/// Nodes that run as one loop over `domain`: element-wise ones, and reductions over the last axis or
/// over those just before it.
Step loop_step(const std::vector<NodePtr>& nodes, const Dims& domain, const std::set<ValueId>& read_elsewhere,
               int threads);

struct Product {
  MatMul::Sizes sizes;
  Tensors factors;  ///< two for each source, seen as the matrices that `sizes` describes
  bool transpose_a = false, transpose_b = false;
  std::int64_t terms_per_row = 1;  ///< of the SummedRows
  bool of_pairs = false;           ///< as in a Gemm
  DType result = DType::float32;   ///< or bfloat16
};
/// One of the results of `depth`. Pass the step to Epilogue::complete().
Step product_step(const Product& product, const SummedRows& depth, std::size_t result,
                  const Epilogue& epilogue, Lowering& lowering);
void lower_matmul(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering);

/// The number of images for which a convolution's kernel is chosen, whatever the batch has.
inline constexpr std::int64_t kTypicalImages = 32;
void lower_convolution(const StoredProduct& stored, const Epilogue& epilogue, Lowering& lowering);
/// Whether one image has too few pixels to pay for reading a kernel, as a task of oneDNN's would.
bool outweighs_an_image(const Window& window, const Tensor& kernel);
bool suits_grouped_kernels(const Node& convolution);
void lower_grouped(const StoredProduct& stored, const Epilogue& epilogue, Lowering& lowering);
/// Whether Winograd's is faster than a direct convolution in float32.
bool suits_winograd(const Node& convolution);
void lower_by_winograd(const StoredProduct& stored, const Epilogue& epilogue, Lowering& lowering);
/// Returns false, and adds no step, unless a product is faster than a direct convolution.
bool lower_as_product(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering);

Step attention_step(const StoredProduct& stored, int threads);
Step resize_step(const StoredProduct& stored, int threads);

Step transpose_step(const NodePtr& node);
/// Transposes `x` into a private buffer.
Step transpose_step(const Tensor& x, const Axes& order);
Step pooling_step(const NodePtr& node, int threads);

// These two take a BatchSum, of float32 or float64.
Step scatter_step(const NodePtr& node, int threads);
Step sum_by_grain_step(const NodePtr& node);

/// For a node of any dtype. Returns nothing unless it works along an axis, and is worth several threads.
std::optional<Step> lines_step(const NodePtr& node, int threads);

/// Returns nothing for a reduction that only the reference kernel handles.
std::optional<Step> reduction_step(const NodePtr& node, int threads);
Step random_step(const NodePtr& node, int threads);

}  // namespace lockstep::detail::inline libaccel::cpu

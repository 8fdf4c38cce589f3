#include "cpu/backend.h"

#include <algorithm>

#include "cpu/denormals.h"
#include "cpu/kernels.h"
#include "cpu/onednn_threads.h"
#include "cpu/parallel.h"
#include "fusion/rematerialize.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/pooling.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/ops/reductions.h"
#include "lockstep/detail/ops/resize.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/detail/ops/transpose.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// Loops compute in float32, and hold a bool as 0 or 1.
bool is_loop_type(DType dtype) { return dtype == DType::float32 || dtype == DType::boolean; }

/// The choice changes the rounding, so it must not read the batch axis. That is never the last one of such a
/// reduction, because order_sums() puts another behind it.
bool loops_reduce(const Node& node, const Reduction& reduction) {
  constexpr std::int64_t kLongestRow = 1 << 16, kFewestSummed = 1024;
  const Dims dims = dims_of(node.inputs[0].shape());
  if (dims.size() < 2 || node.types[0].dtype != DType::float32 || element_count(dims) == 0) return false;
  if (reduces_rows(node))
    return reduction.combiner() != Combiner::moments && dims.back() > 1 && dims.back() <= kLongestRow;
  const std::optional<std::int64_t> first = first_summed_axis(node);
  return first && reduction.combiner() != Combiner::max &&
         (first == 0 || element_count(std::span(dims).subspan(*first)) >= kFewestSummed);
}

std::optional<Dims> loop_domain(const Node& node) {
  const TensorType& result = node.types[0];
  if (const auto* reduction = op_within<Reduction>(node))
    return loops_reduce(node, *reduction) ? std::optional(dims_of(node.inputs[0].shape())) : std::nullopt;
  if (!node.op->primitive() || byte_size(result) == 0) return std::nullopt;
  // An input of any type can be converted to float32 as it is loaded.
  const bool fits =
      node.op->primitive() == Primitive::copy
          ? widened(result.dtype) == DType::float32
          : is_loop_type(result.dtype) && std::ranges::all_of(node.inputs, is_loop_type, &Tensor::dtype);
  return fits ? std::optional(dims_of(result.shape)) : std::nullopt;
}

bool has_elements(const Node& node) {
  const auto filled = [](const TensorType& type) { return byte_size(type) > 0; };
  return std::ranges::all_of(node.types, filled) && std::ranges::all_of(types_of(node.inputs), filled);
}

bool suits_fast_kernels(const Node& node) {
  return node.types[0].dtype == DType::float32 && has_elements(node);
}

bool has_kernel(const BatchSum& sum, const Node& node) {
  if (op_within<MatMul>(node) != nullptr) return suits_fast_kernels(node) && node.inputs[0].rank() == 2;
  if (!sum.batch_leads() || !has_elements(node)) return false;
  if (op_within<ScatterAdd>(node) != nullptr) return node.inputs[0].dtype() == DType::int64;
  if (const auto* reduction = op_within<Reduction>(node))
    return reduction->combiner() == Combiner::sum || loop_domain(node);
  return op_within<Convolution>(node) != nullptr && suits_fast_kernels(node);
}

bool takes_epilogue(const Node& node, const Region& region) {
  if (!suits_fast_kernels(node)) return false;
  if (node.op_as<MatMul>()) return node.inputs[0].rank() == 2;
  // In training, the loop that follows a convolution (for statistics or activation) adds the bias anyway.
  const auto* convolution = node.op_as<Convolution>();
  return convolution != nullptr && convolution->computes() == Convolution::result &&
         region.fixed.contains(node.inputs[1]);
}

Bfloat16Use bfloat16_use(const Node& product, const Region& region) {
  if (!suits_fast_kernels(product)) return Bfloat16Use::none;
  if (op_within<MatMul>(product) != nullptr) return bfloat16_use_of_matmul(product);
  if (op_within<Convolution>(product) != nullptr) return bfloat16_use_of_convolution(product, region);
  if (product.op_as<Attention>() != nullptr) return bfloat16_use_of_attention(product);
  return product.op_as<Resize>() != nullptr ? Bfloat16Use::all : Bfloat16Use::none;
}

void lower_product(const StoredProduct& stored, const Epilogue& epilogue, Lowering& lowering) {
  const Node& node = *stored.product;
  if (node.op_as<Attention>() != nullptr) return lowering.add(attention_step(stored, lowering.threads()));
  if (node.op_as<Resize>() != nullptr) return lowering.add(resize_step(stored, lowering.threads()));
  if (op_within<Convolution>(node) != nullptr) return lower_convolution(stored, epilogue, lowering);
  if (stored.is_bfloat16()) return lower_bfloat16_matmul(stored, lowering);
  lower_matmul(stored.product, epilogue, lowering);
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  std::string name() const override { return "cpu"; }

  // Other fused ops are refused, so that their expansions fuse with their neighbours.
  bool supports(const Node& node) const override {
    if (node.op_as<Attention>() != nullptr || node.op_as<Resize>() != nullptr)
      return suits_fast_kernels(node);
    const auto* sum = node.op_as<BatchSum>();
    return sum != nullptr ? has_kernel(*sum, node) : node.op->kind() != OpKind::fused;
  }

  bool multiplies_bfloat16() const override { return has_bfloat16(); }

  std::vector<Step> lower(const Region& region) override {
    const PrimitiveThreads planned(threads_);
    Lowering lowering(region, threads_);
    std::vector<FusionGroup> groups = group_nodes(region, {loop_domain, takes_epilogue, bfloat16_use, true});
    if (region.fuse) rematerialize(groups, region);
    for (const FusionGroup& group : groups) {
      const NodePtr& node = group.nodes.front();
      const OriginGuard guard(node->origin);  // for the private buffers
      if (group.domain) {
        lowering.add(loop_step(group.nodes, *group.domain, group.read_elsewhere, threads_));
      } else if (group.bfloat16) {
        lower_product(*group.bfloat16, {}, lowering);
      } else if (node->op_as<BatchSum>() && op_within<ScatterAdd>(*node)) {
        lowering.add(scatter_step(node, threads_));
      } else if (node->op_as<BatchSum>() && op_within<Reduction>(*node)) {
        lowering.add(sum_by_grain_step(node));
      } else if (std::optional<Step> shared = lines_step(node, threads_)) {
        lowering.add(std::move(*shared));
      } else if (!suits_fast_kernels(*node)) {
        lowering.add(reference_step(node));
      } else if (op_within<Convolution>(*node) || op_within<MatMul>(*node) ||
                 node->op->kind() == OpKind::fused) {
        lower_product(StoredProduct::of(node), group.epilogue, lowering);
      } else {
        std::optional<Step> fast = fast_step(node, threads_);
        lowering.add(fast ? std::move(*fast) : reference_step(node));
      }
    }
    return lowering.take_steps();
  }

  void copy_rows(const std::byte* from, std::byte* to, const StridedRows& rows) override {
    const int parts = threads_for(rows.count * rows.bytes / 4, threads_);
    parallel_ranges(rows.count, parts, [&](int /*part*/, std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row)
        std::copy_n(from + row * rows.from_stride, rows.bytes, to + row * rows.to_stride);
    });
  }

  void enter() override { flush_denormals(); }
  void leave() override { restore_denormals(); }

 private:
  static std::optional<Step> fast_step(const NodePtr& node, int threads) {
    if (node->op_as<Transpose>()) return transpose_step(node);
    if (node->op_as<MaxPoolOp>()) return pooling_step(node, threads);
    if (node->op_as<Reduction>()) return reduction_step(node, threads);
    if (node->op_as<RandomDraw>()) return random_step(node, threads);
    return std::nullopt;
  }

  int threads_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(int threads) { return std::make_shared<CpuBackend>(threads); }

}  // namespace lockstep::detail::inline libaccel::cpu

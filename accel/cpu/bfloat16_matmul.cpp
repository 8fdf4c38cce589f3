// Matrix products of bfloat16 operands: tasks for oneDNN, or our own kernel for sums of short grains.

#include <algorithm>
#include <map>

#include "cpu/kernels.h"
#include "cpu/onednn_tasks.h"
#include "cpu/onednn_threads.h"
#include "lockstep/detail/ops/batch_sum.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

constexpr std::int64_t kTaskRows = 32, kTaskDepth = 1024;

DnnlLayout matrix_layout(std::int64_t rows, std::int64_t columns, const Tensor& tensor,
                         bool transposed = false) {
  return {{rows, columns}, data_type_of(tensor), transposed ? Tag::ba : Tag::ab};
}

dnnl::primitive_desc describe_matmul(const DnnlLayout& a, const DnnlLayout& b, const DnnlLayout& c) {
  const PrimitiveThreads alone(1);
  return dnnl::matmul::primitive_desc(engine(), a, b, c, arena_scratch());
}

std::size_t add_matmul(TaskPrimitives& primitives, const dnnl::primitive_desc& description) {
  return primitives.add(description, {{{DNNL_ARG_SRC, description.src_desc(0)},
                                       {DNNL_ARG_WEIGHTS, description.weights_desc(0)},
                                       {DNNL_ARG_DST, description.dst_desc(0)}}});
}

/// A task is one matrix of a stack, or else a block of rows. The last block is filled up with zeros.
Step rowwise_matmul_step(const MatMul& op, const MatMul::Sizes& sizes, const StoredProduct& stored,
                         Lowering& lowering) {
  const Tensor& a = stored.inputs[0];
  const Tensor& b = stored.inputs[1];
  const Tensor& c = stored.outputs[0];
  const bool is_stack = a.rank() > 2;
  const std::int64_t rows = is_stack ? sizes.m : kTaskRows;
  const DnnlLayout plain = matrix_layout(sizes.k, sizes.n, b, op.transpose_b);
  const dnnl::primitive_desc description =
      describe_matmul(matrix_layout(rows, sizes.k, a, op.transpose_a),
                      is_stack ? plain : DnnlLayout(plain.get_dims(), plain.get_data_type(), Tag::any),
                      matrix_layout(rows, sizes.n, c));
  const std::int64_t tasks = is_stack ? sizes.count : ceil_div(sizes.m, rows);
  const int parts = threads_for(tasks * rows * sizes.k * sizes.n / 16, lowering.threads());
  TaskPrimitives primitives(parts);
  add_matmul(primitives, description);

  const std::size_t a_bytes = description.src_desc(0).get_size();
  const std::size_t b_bytes = is_stack ? plain.get_size() : 0;
  const std::size_t c_bytes = description.dst_desc(0).get_size();
  const std::size_t spare = parts * primitives.scratch_bytes();
  Step step{.implementation = primitives.implementation(),
            .inputs = {a, in_layout(b, plain, description.weights_desc(0), lowering)},
            .scratch_bytes = spare + (is_stack ? 0 : a_bytes + c_bytes)};
  step.kernel = [=](const KernelArgs& args) mutable {
    parallel_ranges(tasks, parts, [&](int part, std::int64_t begin, std::int64_t end) {
      std::byte* const scratch = args.scratch + part * primitives.scratch_bytes();
      for (std::int64_t task = begin; task < end; ++task) {
        std::byte* const from = args.inputs[0].data + task * a_bytes;
        std::byte* const to = args.outputs[0].data + task * c_bytes;
        const std::size_t left = args.inputs[0].bytes() - task * a_bytes;
        if (left >= a_bytes) {
          primitives.run(0, part, {from, args.inputs[1].data + task * b_bytes, to}, scratch);
          continue;
        }
        std::byte* const padded = args.scratch + spare;
        std::fill(std::copy_n(from, left, padded), padded + a_bytes, std::byte{0});
        primitives.run(0, part, {padded, args.inputs[1].data, padded + a_bytes}, scratch);
        std::copy_n(padded + a_bytes, args.outputs[0].bytes() - task * c_bytes, to);
      }
    });
  };
  return step;
}

Step summed_matmul_step(const MatMul::Sizes& sizes, const SumOrder& order, const StoredProduct& stored,
                        int threads) {
  const Tensor& a = stored.inputs[0];
  const auto width = static_cast<std::int64_t>(size_of(a.dtype()));
  TaskPrimitives primitives(threads);
  std::map<std::int64_t, std::size_t> by_depth;
  std::vector<Task> tasks;
  for (const Addend& addend : order) {
    const std::int64_t depth = addend.range.size();
    if (!by_depth.contains(depth)) {
      by_depth[depth] =
          add_matmul(primitives,
                     describe_matmul(matrix_layout(sizes.m, depth, a, true), matrix_layout(depth, sizes.n, a),
                                     matrix_layout(sizes.m, sizes.n, stored.outputs[0])));
    }
    tasks.push_back(
        {by_depth[depth], {addend.range.begin * sizes.m * width, addend.range.begin * sizes.n * width}});
  }
  Step step = summed_tasks_step(std::move(primitives), tasks, order, sizes.m * sizes.n, threads);
  step.inputs = stored.inputs;
  return step;
}

/// Interleaves each two rows of a bfloat16 matrix, which gives half as many rows of pairs.
Step row_pairs_step(const Tensor& matrix, int threads) {
  const std::int64_t pairs = matrix.dim(0).size() / 2;
  const std::int64_t columns = matrix.dim(1).size();
  return {.name = "pack",
          .implementation = "C++",
          .inputs = {matrix},
          .outputs = {private_buffer(byte_size(type_of(matrix)))},
          .kernel = [=](const KernelArgs& args) {
            parallel_ranges(
                pairs, threads_for(pairs * columns, threads),
                [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                  for (std::int64_t pair = begin; pair < end; ++pair) {
                    const std::uint16_t* const from = args.inputs[0].as<std::uint16_t>() + 2 * pair * columns;
                    std::uint16_t* const to = args.outputs[0].as<std::uint16_t>() + 2 * pair * columns;
#pragma omp simd
                    for (std::int64_t at = 0; at < columns; ++at) {
                      to[2 * at] = from[at];
                      to[2 * at + 1] = from[columns + at];
                    }
                  }
                });
          }};
}

Step paired_matmul_step(MatMul::Sizes sizes, SummedRows depth, std::size_t result,
                        const StoredProduct& stored, Lowering& lowering) {
  sizes.k /= 2;
  for (Addend& grain : depth.results[result]) grain.range = {grain.range.begin / 2, grain.range.end / 2};
  Product product{.sizes = sizes, .transpose_a = true, .of_pairs = true};
  for (const Tensor& factor : stored.inputs)
    product.factors.push_back(
        lowering.derive(factor, "row pairs", [&] { return row_pairs_step(factor, lowering.threads()); }));
  return product_step(product, depth, result, {}, lowering);
}

bool has_short_grains(const BatchSum& sum) {
  return sum.split().grain() * sum.factor() < kWorthATask;
}

bool suits_bfloat16_sum(const BatchSum& sum) {
  const bool has_pairs =
      sum.split().grain() * sum.factor() % 2 == 0 && sum.split().batch() * sum.factor() % 2 == 0;
  return sum.batch_leads() && (has_pairs || !has_short_grains(sum));
}

}  // namespace

// oneDNN 3.13 has a path of its own for a matrix times a vector, which gave wrong rows at depths of 512 and
// more.
Bfloat16Use bfloat16_use_of_matmul(const Node& product) {
  const auto* sum = product.op_as<BatchSum>();
  const Shape& result = product.types[0].shape;
  const bool is_by_rows = sum == nullptr && result.size() == 2;
  if (!has_bfloat16() || result.back() == Dim(1) || (!is_by_rows && result[result.size() - 2] == Dim(1)))
    return Bfloat16Use::none;
  const bool suits =
      sum != nullptr ? suits_bfloat16_sum(*sum) : !is_by_rows || !product.op_as<MatMul>()->transpose_a;
  return suits ? Bfloat16Use::all : Bfloat16Use::none;
}

void lower_bfloat16_matmul(const StoredProduct& stored, Lowering& lowering) {
  const Node& node = *stored.product;
  const MatMul& op = *op_within<MatMul>(node);
  const auto* sum = node.op_as<BatchSum>();
  const MatMul::Sizes sizes = op.sizes(dims_of(node.inputs[0].shape()), dims_of(node.inputs[1].shape()));
  const SummedRows depth = SummedRows::of(node, sizes.k);
  for (std::size_t result = 0; result < depth.results.size(); ++result) {
    Step step = sum == nullptr           ? rowwise_matmul_step(op, sizes, stored, lowering)
                : has_short_grains(*sum) ? paired_matmul_step(sizes, depth, result, stored, lowering)
                                         : summed_matmul_step(sizes, depth.order(result, {1, kTaskDepth, 32}),
                                                              stored, lowering.threads());
    step.name = "matmul";
    lowering.add(stored.complete(std::move(step), {}, result));
  }
}

}  // namespace lockstep::detail::inline libaccel::cpu

// Matrix products of bfloat16 operands: tasks for oneDNN, or our own kernel on pairs of terms.

#include <algorithm>
#include <map>

#include "cpu/halves.h"
#include "cpu/kernels.h"
#include "cpu/onednn_tasks.h"
#include "cpu/onednn_threads.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

constexpr std::int64_t kTaskDepth = 1024;

/// A call of oneDNN takes a microsecond, so a task with few weights has more rows.
std::int64_t task_rows(const MatMul::Sizes& sizes) {
  return 32 * std::clamp<std::int64_t>(8192 / (sizes.k * sizes.n), 1, 16);
}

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
  const std::int64_t rows = is_stack ? sizes.m : task_rows(sizes);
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
    parallel_tasks(tasks, parts, [&](int part, std::int64_t task) {
      std::byte* const scratch = args.scratch + part * primitives.scratch_bytes();
      std::byte* const from = args.inputs[0].data + task * a_bytes;
      std::byte* const to = args.outputs[0].data + task * c_bytes;
      const std::size_t left = args.inputs[0].bytes() - task * a_bytes;
      if (left >= a_bytes) {
        primitives.run(0, part, {from, args.inputs[1].data + task * b_bytes, to}, scratch);
        return;
      }
      std::byte* const padded = args.scratch + spare;
      std::fill(std::copy_n(from, left, padded), padded + a_bytes, std::byte{0});
      primitives.run(0, part, {padded, args.inputs[1].data, padded + a_bytes}, scratch);
      std::copy_n(padded + a_bytes, args.outputs[0].bytes() - task * c_bytes, to);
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

/// Some rows of a matrix, and the row of pairs at which they start.
struct PairedRows {
  RowRange rows;
  std::int64_t first_pair;
};

Step row_pairs_step(const Tensor& matrix, const std::vector<PairedRows>& pieces, std::int64_t pairs,
                    int threads) {
  const std::int64_t columns = matrix.dim(1).size();
  return {.name = "pack",
          .implementation = cat("Highway ", simd_name()),
          .inputs = {matrix},
          .outputs = {private_buffer(pairs * columns * sizeof(float))},
          .kernel = [=](const KernelArgs& args) {
            parallel_tasks(std::ssize(pieces), threads_for(pairs * columns, threads),
                           [&](int /*part*/, std::int64_t index) {
                             const auto [rows, first_pair] = pieces[index];
                             pair_rows({DType::bfloat16, args.inputs[0].data + 2 * rows.begin * columns,
                                        rows.size(), columns, columns},
                                       args.outputs[0].as<float>() + first_pair * columns);
                           });
          }};
}

/// The terms of the sum are rows. Each grain's are paired among themselves.
Step paired_sum_step(MatMul::Sizes sizes, SummedRows depth, std::size_t result, const StoredProduct& stored,
                     Lowering& lowering) {
  constexpr std::int64_t kPieceRows = 64;
  std::vector<PairedRows> pieces;
  sizes.k = 0;
  for (Addend& grain : depth.results[result]) {
    const auto [begin, end] = grain.range;
    for (std::int64_t row = begin; row < end; row += kPieceRows)
      pieces.push_back({{row, std::min(row + kPieceRows, end)}, sizes.k + (row - begin) / 2});
    grain.range = {sizes.k, sizes.k + ceil_div(end - begin, 2)};
    sizes.k = grain.range.end;
  }
  Product product{.sizes = sizes, .transpose_a = true, .of_pairs = true};
  for (const Tensor& factor : stored.inputs) {
    product.factors.push_back(
        lowering.derive(factor, cat("pairs of rows from ", pieces.front().rows.begin),
                        [&] { return row_pairs_step(factor, pieces, sizes.k, lowering.threads()); }));
  }
  return product_step(product, depth, result, {}, lowering);
}

/// Both factors have their terms side by side already, and oneDNN would be slow to transpose the second.
Step paired_product_step(MatMul::Sizes sizes, const StoredProduct& stored, Lowering& lowering) {
  sizes.k /= 2;
  return product_step({.sizes = sizes,
                       .factors = stored.inputs,
                       .transpose_b = true,
                       .of_pairs = true,
                       .result = stored.outputs[0].dtype()},
                      SummedRows::whole(sizes.k), 0, {}, lowering);
}

Step bfloat16_matmul_step(const StoredProduct& stored, std::size_t result, Lowering& lowering) {
  const Node& node = *stored.product;
  const MatMul& op = *op_within<MatMul>(node);
  const MatMul::Sizes sizes = op.sizes(dims_of(node.inputs[0].shape()), dims_of(node.inputs[1].shape()));
  if (node.op_as<BatchSum>() == nullptr) {
    const bool has_pairs = op.transpose_b && !op.transpose_a && sizes.k % 2 == 0 && !has_bfloat16_tiles();
    return has_pairs ? paired_product_step(sizes, stored, lowering)
                     : rowwise_matmul_step(op, sizes, stored, lowering);
  }
  // oneDNN needs no copies of the factors, but a grain must give its threads several tasks, or use AMX.
  const SummedRows depth = SummedRows::of(node, sizes.k);
  if (depth.grain_rows < (has_bfloat16_tiles() ? kWorthATask : 4 * kTaskDepth))
    return paired_sum_step(sizes, depth, result, stored, lowering);
  return summed_matmul_step(sizes, depth.order(result, {1, kTaskDepth, 32}), stored, lowering.threads());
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
      sum != nullptr ? sum->batch_leads() : !is_by_rows || !product.op_as<MatMul>()->transpose_a;
  return suits ? Bfloat16Use::all : Bfloat16Use::none;
}

void lower_bfloat16_matmul(const StoredProduct& stored, Lowering& lowering) {
  for (std::size_t result = 0; result < stored.outputs.size(); ++result) {
    Step step = bfloat16_matmul_step(stored, result, lowering);
    step.name = "matmul";
    lowering.add(stored.complete(std::move(step), {}, result));
  }
}

}  // namespace lockstep::detail::inline libaccel::cpu

// A matrix product as calls of multiply_blocks(). On the shapes of a training step that is faster than
// oneDNN's matmul. The order of an element's sum follows from the summed axis alone.

#include <algorithm>
#include <utility>

#include "cpu/gemm.h"
#include "cpu/halves.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/sum_order.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

// The right factor is copied into panels that fit the first-level cache, whatever its own row length.
constexpr std::int64_t kPanelWidth = 64, kPanelDepth = 128;
constexpr std::int64_t kBlockRows = 192;

/// The strides of a matrix, in floats.
struct Strided {
  std::int64_t row_step, column_step;

  Strided(std::int64_t rows, std::int64_t columns, bool transposed)
      : row_step(transposed ? 1 : columns), column_step(transposed ? rows : 1) {}
  std::int64_t at(std::int64_t row, std::int64_t column) const {
    return row * row_step + column * column_step;
  }

  void pack(const float* from, std::int64_t rows, std::int64_t columns, float* panel) const {
    if (column_step == 1) return copy_block({from, rows, columns, row_step}, panel, kPanelWidth);
    transpose_block({from, columns, rows, column_step}, panel, kPanelWidth);
  }
};

/// All the panels of a [k, n] matrix, one after the other.
Step panels_step(const Tensor& b, Strided layout, std::int64_t k, std::int64_t n, int threads) {
  const std::int64_t panels = ceil_div(n, kPanelWidth);
  return {.name = "pack",
          .implementation = cat("Highway ", simd_name()),
          .inputs = {b},
          .outputs = {private_buffer(panels * k * kPanelWidth * sizeof(float))},
          .kernel = [=](const KernelArgs& args) {
            parallel_ranges(
                panels, threads_for(k * n, threads), [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                  for (std::int64_t first = begin * kPanelWidth; first < end * kPanelWidth;
                       first += kPanelWidth) {
                    layout.pack(args.inputs[0].as<float>() + layout.at(0, first), k,
                                std::min(kPanelWidth, n - first), args.outputs[0].as<float>() + first * k);
                  }
                });
          }};
}

enum class Packing : std::uint8_t { none, as_needed, ahead };

/// Inputs: the two factors of each source, then the epilogue's.
class ProductKernel {
 public:
  ProductKernel(const Product& product, const SumOrder& order, Packing packing, Epilogue epilogue,
                int threads)
      : count_(product.sizes.count),
        m_(product.sizes.m),
        k_(product.sizes.k),
        n_(product.sizes.n),
        a_(m_, k_, product.transpose_a),
        b_(k_, n_, product.transpose_b),
        packing_(packing),
        of_pairs_(product.of_pairs),
        rounds_(is_half(product.result)),
        epilogue_(std::move(epilogue)),
        parts_(threads_for(count_ * m_ * length_of(order) * n_ / 16, threads)),
        split_(order, splits_depth(length_of(order)) ? parts_ : 1, m_ * n_,
               length_of(order) >= 32 * kPanelDepth) {
    if (split_.parts() > 1) add_blocks({{0, 1}, {0, m_}, {0, n_}});
    for (int part = 0; split_.parts() == 1 && part < parts_; ++part) add_blocks(share_of(part));
    for (const Subtree& subtree : split_.subtrees()) {
      panels_.push_back(cut_by_length(subtree.addends, kPanelDepth));
      part_floats_ = std::max(
          part_floats_, kPanelFloats + (stack_height(panels_.back()) - (rounds_ ? 0 : 1)) * block_floats());
    }
  }

  std::size_t scratch_bytes() const {
    return (parts_ * part_floats_ + split_.scratch_floats()) * sizeof(float);
  }

  void operator()(const KernelArgs& args) {
    auto* const result = args.outputs[0].as<float>();
    const EpilogueArgs epilogue_args = bind_epilogue(epilogue_, args);
    const auto scratch = [&](int part) {
      return reinterpret_cast<float*>(args.scratch) + part * part_floats_;
    };
    if (split_.parts() == 1) {
      parallel_tasks(std::ssize(blocks_), parts_, [&](int part, std::int64_t index) {
        const Block& block = blocks_[index];
        if (rounds_) return multiply_and_round(args, block, scratch(part));
        multiply_block(args, block, panels_.front(), scratch(part), result + offset_of(block));
        if (epilogue_args.has_work())
          epilogue_args.apply(result, {offset_of(block), block.rows, n_, block.column, block.columns});
      });
      return;
    }
    split_.run(result, scratch(parts_), [&](int part, std::size_t subtree, float* sum) {
      for (const Block& block : blocks_)
        multiply_block(args, block, panels_[subtree], scratch(part), sum + offset_of(block));
    });
    if (!epilogue_args.has_work()) return;
    parallel_ranges(m_, threads_for(m_ * n_, parts_),
                    [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                      epilogue_args.apply(result, {begin * n_, end - begin, n_, 0, n_});
                    });
  }

 private:
  static constexpr std::int64_t kPanelFloats = kPanelDepth * kPanelWidth;
  using Panels = std::vector<Subtree>;
  /// Some of the result's elements.
  struct Part {
    RowRange matrices, rows, columns;
  };
  /// A block of one matrix of the result.
  struct Block {
    std::int64_t matrix, row, rows, column, columns;
    bool reads_new_rows;
  };

  /// Split-K: if the result is the smallest matrix, each thread sums its own copy and shares no operand.
  bool splits_depth(std::int64_t depth) const {
    return count_ == 1 && !rounds_ && depth >= 3 * std::max(m_, n_) && depth >= parts_ * kPanelDepth;
  }

  std::int64_t block_floats() const { return std::min(m_, kBlockRows) * kPanelWidth; }

  Part share_of(int part) const {
    const auto share = [&](std::int64_t count) {
      return RowRange{count * part / parts_, count * (part + 1) / parts_};
    };
    const auto is_even = [&](std::int64_t count) {
      return count % parts_ == 0 || count >= 4 * std::int64_t{parts_};
    };
    if (is_even(count_)) return {share(count_), {0, m_}, {0, n_}};
    const std::int64_t panels = ceil_div(n_, kPanelWidth);
    if (n_ <= m_ || (!is_even(panels) && m_ >= parts_)) return {{0, count_}, share(m_), {0, n_}};
    return {{0, count_},
            {0, m_},
            {share(panels).begin * kPanelWidth, std::min(share(panels).end * kPanelWidth, n_)}};
  }

  std::int64_t offset_of(const Block& block) const {
    return (block.matrix * m_ + block.row) * n_ + block.column;
  }

  void add_blocks(const Part& part) {
    const std::int64_t blocks = ceil_div(part.rows.size(), kBlockRows);
    for (std::int64_t matrix = part.matrices.begin; matrix < part.matrices.end; ++matrix) {
      for (std::int64_t index = 0; index < blocks; ++index) {
        const std::int64_t row = part.rows.begin + part.rows.size() * index / blocks;
        const std::int64_t rows = part.rows.begin + part.rows.size() * (index + 1) / blocks - row;
        for (std::int64_t column = part.columns.begin; column < part.columns.end; column += kPanelWidth)
          blocks_.push_back(
              {matrix, row, rows, column, std::min(kPanelWidth, n_ - column), column == part.columns.begin});
      }
    }
  }

  void multiply_and_round(const KernelArgs& args, const Block& block, float* scratch) const {
    float* const sums = scratch + part_floats_ - block_floats();
    multiply_block(args, block, panels_.front(), scratch, sums);
    for (std::int64_t row = 0; row < block.rows; ++row) {
      to_half({sums + row * kPanelWidth, static_cast<std::size_t>(block.columns)}, DType::bfloat16,
              args.outputs[0].data + 2 * (offset_of(block) + row * n_));
    }
  }

  /// The block of the result is the bottom of the stack of sums. The rest lies in `scratch`, after a panel.
  void multiply_block(const KernelArgs& args, const Block& block, const Panels& panels, float* scratch,
                      float* c) const {
    const auto sums_at = [&](int level) {
      return level == 0 ? std::pair(c, rounds_ ? kPanelWidth : n_)
                        : std::pair(scratch + kPanelFloats + (level - 1) * block_floats(), kPanelWidth);
    };
    std::array<Gemm::Term, kPanelDepth> terms;
    std::array<Gemm::Rows, kDeepestStack> addends;
    Gemm gemm{.rows = block.rows,
              .columns = block.columns,
              .a_row_step = a_.row_step,
              .a_depth_step = a_.column_step,
              .b_step = packing_ == Packing::none ? b_.row_step : kPanelWidth,
              .of_pairs = of_pairs_};
    int level = 0;
    for (auto panel = panels.begin(); panel != panels.end(); ++panel, ++level) {
      float* packed = scratch;
      for (std::size_t at = 0; at < panel->addends.size(); ++at) {
        const Addend& addend = panel->addends[at];
        const float* const a = args.inputs[2 * addend.source].as<float>() + block.matrix * m_ * k_;
        terms[at] = {a + a_.at(block.row, addend.range.begin),
                     right(args, addend, block.matrix, block.column).data, addend.range.size(),
                     addend.merges};
        if (packing_ != Packing::as_needed) continue;
        b_.pack(std::exchange(terms[at].b, packed), addend.range.size(), block.columns, packed);
        packed += addend.range.size() * kPanelWidth;
      }
      for (int merge = 0; merge < panel->merges; ++merge) {
        const auto [data, step] = sums_at(--level);
        addends[merge] = {data, step};
      }
      std::tie(gemm.c, gemm.c_step) = sums_at(level);

      // What to prefetch: the next panel, and on the first pass over the rows of `a` also their next terms.
      gemm.upcoming = {};
      if (panel + 1 != panels.end()) {
        gemm.upcoming[0] = right(args, panel[1].addends.front(), block.matrix, block.column);
        const float* const next = terms[0].a + terms[0].depth;
        if (block.reads_new_rows && a_.column_step == 1)
          gemm.upcoming = {gemm.upcoming[0], {next, a_.row_step}, {next + kPanelWidth, a_.row_step}};
      } else if (block.column + kPanelWidth < n_) {
        gemm.upcoming[0] =
            right(args, panels.front().addends.front(), block.matrix, block.column + kPanelWidth);
      }
      multiply_in_order(gemm, std::span(terms).first(panel->addends.size()),
                        std::span(addends).first(panel->merges));
    }
  }

  Gemm::Rows right(const KernelArgs& args, const Addend& addend, std::int64_t matrix,
                   std::int64_t column) const {
    const float* const b = args.inputs[2 * addend.source + 1].as<float>() + matrix * k_ * n_;
    if (packing_ == Packing::ahead) return {b + column * k_ + addend.range.begin * kPanelWidth, kPanelWidth};
    return {b + b_.at(addend.range.begin, column), std::max(b_.row_step, b_.column_step)};
  }

  std::int64_t count_, m_, k_, n_;
  Strided a_, b_;
  Packing packing_;
  bool of_pairs_;
  bool rounds_;  ///< whether the result is bfloat16, so that a block's sums lie in scratch
  Epilogue epilogue_;
  int parts_;
  SplitSum split_;
  std::vector<Block> blocks_;   ///< each thread's share in turn
  std::vector<Panels> panels_;  ///< for each subtree of `split_`
  std::int64_t part_floats_ = 0;
};

Packing packing_for(const Product& product, const Lowering& lowering) {
  constexpr std::int64_t kFewRows = 12;
  const auto [count, m, k, n] = product.sizes;
  const bool has_rows = !product.transpose_b || k == 1;
  if (n == 1 || (has_rows && (n <= kPanelWidth || m <= kFewRows))) return Packing::none;
  const bool is_reused = m > kBlockRows * lowering.threads() && k < 8 * m;
  return count == 1 && (is_reused || lowering.is_fixed(product.factors[1])) ? Packing::ahead
                                                                            : Packing::as_needed;
}

}  // namespace

Step product_step(const Product& product, const SummedRows& depth, std::size_t result,
                  const Epilogue& epilogue, Lowering& lowering) {
  const MatMul::Sizes& sizes = product.sizes;
  const Packing packing = packing_for(product, lowering);
  Tensors inputs = product.factors;
  for (std::size_t at = 1; packing == Packing::ahead && at < inputs.size(); at += 2) {
    inputs[at] =
        lowering.derive(inputs[at], cat("panels ", sizes.n, product.transpose_b ? " across" : ""), [&] {
          return panels_step(inputs[at], {sizes.k, sizes.n, product.transpose_b}, sizes.k, sizes.n,
                             lowering.threads());
        });
  }
  const ProductKernel kernel(product, depth.order(result, {product.terms_per_row, kPanelDepth, 8}), packing,
                             epilogue, lowering.threads());
  return {.name = "matmul",
          .implementation = cat("Highway ", simd_name()),
          .inputs = inputs,
          .kernel = kernel,
          .scratch_bytes = kernel.scratch_bytes()};
}

void lower_matmul(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering) {
  const MatMul& op = *op_within<MatMul>(*node);
  const Product product{op.sizes(dims_of(node->inputs[0].shape()), dims_of(node->inputs[1].shape())),
                        node->inputs, op.transpose_a, op.transpose_b};
  const SummedRows depth = SummedRows::of(*node, product.sizes.k);
  for (std::size_t result = 0; result < depth.results.size(); ++result)
    lowering.add(epilogue.complete(product_step(product, depth, result, epilogue, lowering), node, result));
}

}  // namespace lockstep::detail::inline libaccel::cpu

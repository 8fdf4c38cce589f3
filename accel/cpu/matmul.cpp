// A matrix product as calls of multiply_blocks(). On the shapes of a training step that is faster than
// oneDNN's matmul, which is kept for stacks of matrices and for bfloat16.

#include <algorithm>
#include <utility>

#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/onednn.h"
#include "cpu/parallel.h"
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
Step panels_step(const Factor& b, std::int64_t k, std::int64_t n, int threads) {
  const std::int64_t panels = ceil_div(n, kPanelWidth);
  return {.name = "pack",
          .implementation = cat("Highway ", simd_name()),
          .inputs = {b.tensor},
          .outputs = {private_buffer(panels * k * kPanelWidth * sizeof(float))},
          .kernel = [=, layout = Strided(k, n, b.transposed)](const KernelArgs& args) {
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

class ProductKernel {
 public:
  ProductKernel(const MatMul::Sizes& sizes, const Factor& a, const Factor& b, Packing packing,
                Epilogue epilogue, int threads)
      : m_(sizes.m),
        k_(sizes.k),
        n_(sizes.n),
        a_(m_, k_, a.transposed),
        b_(k_, n_, b.transposed),
        packing_(packing),
        epilogue_(std::move(epilogue)) {
    const int parts = threads_for(m_ * k_ * n_ / 16, threads);
    const std::int64_t panels = ceil_div(n_, kPanelWidth);
    // Split-K: if the result is the smallest matrix, each thread sums its own copy and shares no operand.
    splits_depth_ = parts > 1 && k_ >= 3 * std::max(m_, n_) && k_ >= parts * kPanelDepth;
    for (int part = 0; part < parts; ++part) {
      const auto share = [&](std::int64_t count) {
        return RowRange{count * part / parts, count * (part + 1) / parts};
      };
      Part& own = parts_.emplace_back(RowRange{0, m_}, RowRange{0, k_}, RowRange{0, panels});
      if (splits_depth_) {
        own.depth = share(k_);
      } else if (n_ > m_ && (panels % parts == 0 || panels >= 4 * parts)) {
        own.panels = share(panels);
      } else {
        own.rows = share(m_);
      }
    }
  }

  std::size_t scratch_bytes() const { return parts_.size() * part_floats() * sizeof(float); }

  void operator()(const KernelArgs& args) const {
    auto* const result = args.outputs[0].as<float>();
    const EpilogueArgs epilogue_args = bind_epilogue(epilogue_, args);
    const auto scratch = [&](std::int64_t part) {
      return reinterpret_cast<float*>(args.scratch) + part * part_floats();
    };
    const auto parts = static_cast<int>(parts_.size());
    parallel_ranges(parts, parts, [&](int part, std::int64_t /*begin*/, std::int64_t /*end*/) {
      float* const c = splits_depth_ && part > 0 ? scratch(part) + kPanelFloats : result;
      multiply(args, parts_[part], scratch(part), c, splits_depth_ ? EpilogueArgs() : epilogue_args);
    });
    if (!splits_depth_) return;
    parallel_ranges(m_, threads_for(m_ * n_, parts), [&](int /*part*/, std::int64_t begin, std::int64_t end) {
      const EpilogueArgs::Area area{begin * n_, end - begin, n_, 0, n_};
      for (int part = 1; part < parts; ++part)
        EpilogueArgs{.addend = scratch(part) + kPanelFloats}.apply(result, area);
      if (epilogue_args.has_work()) epilogue_args.apply(result, area);
    });
  }

 private:
  static constexpr std::int64_t kPanelFloats = kPanelDepth * kPanelWidth;
  struct Part {
    RowRange rows, depth, panels;
  };

  std::int64_t part_floats() const { return kPanelFloats + (splits_depth_ ? ceil_div(m_ * n_, 16) * 16 : 0); }

  void multiply(const KernelArgs& args, const Part& part, float* panel, float* c,
                const EpilogueArgs& epilogue_args) const {
    const std::int64_t blocks = ceil_div(part.rows.size(), kBlockRows);
    for (std::int64_t block = 0; block < blocks; ++block) {
      const std::int64_t row = part.rows.begin + part.rows.size() * block / blocks;
      const std::int64_t rows = part.rows.begin + part.rows.size() * (block + 1) / blocks - row;
      for (std::int64_t column = part.panels.begin * kPanelWidth; column < part.panels.end * kPanelWidth;
           column += kPanelWidth) {
        Gemm gemm{.rows = rows,
                  .columns = std::min(kPanelWidth, n_ - column),
                  .a_row_step = a_.row_step,
                  .a_depth_step = a_.column_step,
                  .b_step = packing_ == Packing::none ? b_.row_step : kPanelWidth,
                  .c = c + row * n_ + column,
                  .c_step = n_};
        for (std::int64_t term = part.depth.begin; term < part.depth.end; term += kPanelDepth) {
          gemm.depth = std::min(kPanelDepth, part.depth.end - term);
          gemm.a = args.inputs[0].as<float>() + a_.at(row, term);
          const float* const source = panel_at(args, term, column).data;
          if (packing_ == Packing::as_needed) b_.pack(source, gemm.depth, gemm.columns, panel);
          gemm.b = packing_ == Packing::as_needed ? panel : source;
          gemm.accumulate = term > part.depth.begin;
          gemm.upcoming = upcoming_after(args, part, term, column, gemm.a);
          multiply_blocks(gemm);
        }
        if (epilogue_args.has_work())
          epilogue_args.apply(c, {row * n_ + column, rows, n_, column, gemm.columns});
      }
    }
  }

  /// What to prefetch: the next panel, and on the first pass over the rows of `a` also their next terms.
  std::array<Gemm::Rows, 3> upcoming_after(const KernelArgs& args, const Part& part, std::int64_t term,
                                           std::int64_t column, const float* a) const {
    if (term + kPanelDepth >= part.depth.end) {
      if (column + kPanelWidth >= n_) return {};
      return {panel_at(args, part.depth.begin, column + kPanelWidth)};
    }
    const Gemm::Rows next = panel_at(args, term + kPanelDepth, column);
    if (column != part.panels.begin * kPanelWidth || a_.column_step != 1) return {next};
    return {next, {a + kPanelDepth, a_.row_step}, {a + kPanelDepth + kPanelWidth, a_.row_step}};
  }

  Gemm::Rows panel_at(const KernelArgs& args, std::int64_t term, std::int64_t column) const {
    const float* const b = args.inputs[1].as<float>();
    if (packing_ == Packing::ahead) return {b + column * k_ + term * kPanelWidth, kPanelWidth};
    return {b + b_.at(term, column), std::max(b_.row_step, b_.column_step)};
  }

  std::int64_t m_, k_, n_;
  Strided a_, b_;
  Packing packing_;
  Epilogue epilogue_;
  bool splits_depth_ = false;
  std::vector<Part> parts_;
};

Packing packing_for(const MatMul::Sizes& sizes, const Factor& b, const Lowering& lowering) {
  constexpr std::int64_t kFewRows = 12;
  const bool has_rows = !b.transposed || sizes.k == 1;
  if (sizes.n == 1 || (has_rows && (sizes.n <= kPanelWidth || sizes.m <= kFewRows))) return Packing::none;
  const bool is_reused = sizes.m > kBlockRows * lowering.threads() && sizes.k < 8 * sizes.m;
  return is_reused || lowering.is_fixed(b.tensor) ? Packing::ahead : Packing::as_needed;
}

Step onednn_product_step(const MatMul::Sizes& sizes, const Factor& a, const Factor& b, const Tensor& result) {
  const auto matrices = [&](int id, const Factor& factor, std::int64_t rows, std::int64_t columns) {
    return DnnlArgument{
        id,
        {{sizes.count, rows, columns}, data_type_of(factor.tensor), factor.transposed ? Tag::acb : Tag::abc},
        factor.tensor};
  };
  const DnnlArgument left = matrices(DNNL_ARG_SRC, a, sizes.m, sizes.k);
  const DnnlArgument right = matrices(DNNL_ARG_WEIGHTS, b, sizes.k, sizes.n);
  const DnnlArgument product = matrices(DNNL_ARG_DST, {result}, sizes.m, sizes.n);
  const dnnl::matmul::primitive_desc description(engine(), left.layout, right.layout, product.layout,
                                                 arena_scratch());
  return dnnl_step("matmul", description, {left, right}, product);
}

}  // namespace

Step product_step(const MatMul::Sizes& sizes, const Factor& a, const Factor& b, const Epilogue& epilogue,
                  Lowering& lowering) {
  const Packing packing = packing_for(sizes, b, lowering);
  const auto pack = [&] { return panels_step(b, sizes.k, sizes.n, lowering.threads()); };
  const Tensor right =
      packing == Packing::ahead
          ? lowering.derive(b.tensor, cat("panels ", sizes.n, b.transposed ? " across" : ""), pack)
          : b.tensor;
  const ProductKernel kernel(sizes, a, b, packing, epilogue, lowering.threads());
  return {.name = "matmul",
          .implementation = cat("Highway ", simd_name()),
          .inputs = {a.tensor, right},
          .kernel = kernel,
          .scratch_bytes = kernel.scratch_bytes()};
}

void lower_bfloat16_matmul(const Bfloat16Product& bfloat16, Lowering& lowering) {
  const MatMul& op = *bfloat16.product->op_as<MatMul>();
  const Factor a{bfloat16.inputs[0], op.transpose_a};
  const Factor b{bfloat16.inputs[1], op.transpose_b};
  const MatMul::Sizes sizes = op.sizes(dims_of(a.tensor.shape()), dims_of(b.tensor.shape()));
  Step step = onednn_product_step(sizes, a, b, bfloat16.output);
  step.nodes = bfloat16.nodes;
  lowering.add(std::move(step));
}

void lower_matmul(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering) {
  const MatMul& op = *node->op_as<MatMul>();
  const Factor a{node->inputs[0], op.transpose_a};
  const Factor b{node->inputs[1], op.transpose_b};
  const MatMul::Sizes sizes = op.sizes(dims_of(a.tensor.shape()), dims_of(b.tensor.shape()));
  lowering.add(epilogue.complete(sizes.count == 1 ? product_step(sizes, a, b, epilogue, lowering)
                                                  : onednn_product_step(sizes, a, b, node->output(0)),
                                 node));
}

}  // namespace lockstep::detail::inline libaccel::cpu

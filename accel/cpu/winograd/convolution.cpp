// In the Winograd domain, an image or a result is a product over the one axis that it lacks. A separate step
// transforms the smaller factor whole. The threads divide the larger factor's free axis, and transform its
// blocks and the product's blocks as they reach them.

#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/simd.h"
#include "cpu/winograd/blocks.h"
#include "cpu/winograd/kernel_gradient.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace winograd {
namespace {

using Role = Convolution::Role;
using Spans = std::vector<Span>;

constexpr Stack kKernel{Role::kernel, Axis::channels, Axis::filters};
constexpr Stack kTransposedKernel{Role::kernel, Axis::filters, Axis::channels};

/// product = left · right
struct Equation {
  Stack product, left, right;
  Axis summed() const { return right.rows; }
};

constexpr Equation kForResult{kResult, kImage, kKernel}, kForImage{kImage, kResult, kTransposedKernel};

Spans whole(const Blocks& blocks, Axis axis) { return blocks.spans(axis, 0, blocks.size(axis)); }

std::size_t bytes_at_points(const Blocks& blocks, const Stack& stack) {
  return whole(blocks, stack.rows).size() * whole(blocks, stack.columns).size() * blocks.block_floats() *
         sizeof(float);
}

/// Whether the blocks would be mostly padding, which costs too much for a large tensor.
bool is_wasteful(const Blocks& blocks, const Stack& stack, const Tensor& tensor) {
  constexpr std::size_t kSmall = std::size_t{32} << 20;
  return bytes_at_points(blocks, stack) > std::max(kSmall, 5 * byte_size(type_of(tensor)));
}

/// Lays out all the blocks of a tensor, row by row.
Step transform_step(const Blocks& blocks, const Stack& stack, const Tensor& tensor, int threads) {
  const Spans rows = whole(blocks, stack.rows);
  const Spans columns = whole(blocks, stack.columns);
  const std::int64_t count = std::ssize(rows) * std::ssize(columns);
  return {.name = "winograd_transform",
          .implementation = cat("Highway ", simd_name()),
          .inputs = {tensor},
          .outputs = {private_buffer(bytes_at_points(blocks, stack))},
          .kernel = [=](const KernelArgs& args) {
            parallel_ranges(count, count > 1 ? threads : 1,
                            [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                              for (std::int64_t at = begin; at < end; ++at) {
                                blocks.to_points(stack, args.inputs[0], rows[at / columns.size()],
                                                 columns[at % columns.size()],
                                                 args.outputs[0].as<float>() + at * blocks.block_floats());
                              }
                            });
          }};
}

/// Inputs: the transformed smaller factor, the streamed factor, and the epilogue's inputs.
class ProductKernel {
 public:
  ProductKernel(Blocks blocks, const Equation& equation, bool streams_left, Epilogue epilogue, int threads)
      : blocks_(std::move(blocks)),
        equation_(equation),
        streams_left_(streams_left),
        epilogue_(std::move(epilogue)),
        summed_(whole(blocks_, equation.summed())),
        held_(whole(blocks_, streams_left ? equation.product.columns : equation.product.rows)),
        keeps_factor_(summed_.size() <= held_.size()) {
    const Axis axis = streams_left ? equation.product.rows : equation.product.columns;
    // Overlapping tiles of one image must not be written by two threads.
    const std::int64_t unit = axis != Axis::tiles                    ? kChannelUnit
                              : equation.product.role == Role::image ? blocks_.tiles_per_image()
                                                                     : 1;
    const std::int64_t units = blocks_.size(axis) / unit;
    // A task fills its blocks, unless that would leave threads idle.
    const std::int64_t tasks = std::min(
        units, ceil_div(ceil_div(units, std::max<std::int64_t>(kBlockSide / unit, 1)), threads) * threads);
    for (std::int64_t task = 0; task < tasks; ++task)
      streamed_.push_back(
          blocks_.spans(axis, units * task / tasks * unit, units * (task + 1) / tasks * unit));
    parts_ = static_cast<int>(std::min<std::int64_t>(threads, tasks));
  }

  std::int64_t busy_threads() const { return parts_; }
  std::size_t scratch_bytes() const { return parts_ * thread_floats() * sizeof(float); }

  void operator()(const KernelArgs& args) const {
    parallel_tasks(std::ssize(streamed_), parts_, [&](int part, std::int64_t task) {
      float* scratch = reinterpret_cast<float*>(args.scratch) + part * thread_floats();
      for (const Span& span : streamed_[task])
        keeps_factor_ ? keep_factor(args, span, scratch) : keep_product(args, span, scratch);
    });
  }

 private:
  std::int64_t thread_floats() const {
    return static_cast<std::int64_t>(std::min(summed_.size(), held_.size()) + 1) * blocks_.block_floats();
  }
  float* slot(float* scratch, std::size_t index) const { return scratch + index * blocks_.block_floats(); }

  // A thread keeps either its strip of the streamed factor or that of the product, whichever is shorter.

  void keep_factor(const KernelArgs& args, Span own, float* scratch) const {
    for (std::size_t term = 0; term < summed_.size(); ++term) load(args, own, term, slot(scratch, term + 1));
    for (std::size_t other = 0; other < held_.size(); ++other) {
      for (std::size_t term = 0; term < summed_.size(); ++term)
        multiply(args, own, other, term, slot(scratch, term + 1), scratch);
      store(args, own, other, scratch);
    }
  }

  void keep_product(const KernelArgs& args, Span own, float* scratch) const {
    for (std::size_t term = 0; term < summed_.size(); ++term) {
      load(args, own, term, scratch);
      for (std::size_t other = 0; other < held_.size(); ++other)
        multiply(args, own, other, term, scratch, slot(scratch, other + 1));
    }
    for (std::size_t other = 0; other < held_.size(); ++other)
      store(args, own, other, slot(scratch, other + 1));
  }

  void load(const KernelArgs& args, Span own, std::size_t term, float* block) const {
    const Stack& stack = streams_left_ ? equation_.left : equation_.right;
    const bool summed_first = stack.rows == equation_.summed();
    blocks_.to_points(stack, args.inputs[1], summed_first ? summed_[term] : own,
                      summed_first ? own : summed_[term], block);
  }

  void multiply(const KernelArgs& args, Span own, std::size_t other, std::size_t term, const float* streamed,
                float* product) const {
    const bool summed_first = (streams_left_ ? equation_.right : equation_.left).rows == equation_.summed();
    const float* held = slot(args.inputs[0].as<float>(),
                             summed_first ? term * held_.size() + other : other * summed_.size() + term);
    const auto [rows, columns] = product_spans(own, other);
    Gemm gemm{.rows = rows.count,
              .depth = summed_[term].count,
              .columns = columns.count,
              .a_row_step = kBlockSide,
              .a_depth_step = 1,
              .b_step = kBlockSide,
              .c_step = kBlockSide,
              .accumulate = term > 0};
    const std::vector<int>& points = blocks_.points(rows.phase + columns.phase + summed_[term].phase);
    for (auto point = points.begin(); point != points.end(); ++point) {
      gemm.a = (streams_left_ ? streamed : held) + *point * kPointStep;
      gemm.b = (streams_left_ ? held : streamed) + *point * kPointStep;
      gemm.c = product + *point * kPointStep;
      if (gemm.columns == kBlockSide && point + 1 != points.end()) {
        const std::int64_t gap = (point[1] - point[0]) * kPointStep;
        gemm.upcoming = {
            {{gemm.b + gap, kBlockSide}, {gemm.a + gap, kBlockSide}, {gemm.c + gap, kBlockSide}}};
      }
      multiply_blocks(gemm);
    }
  }

  void store(const KernelArgs& args, Span own, std::size_t other, float* block) const {
    const auto [rows, columns] = product_spans(own, other);
    blocks_.to_cells(equation_.product, args.outputs[0], rows, columns, block,
                     bind_epilogue(epilogue_, args));
  }

  std::pair<Span, Span> product_spans(Span own, std::size_t other) const {
    return streams_left_ ? std::pair(own, held_[other]) : std::pair(held_[other], own);
  }

  Blocks blocks_;
  Equation equation_;
  bool streams_left_;
  Epilogue epilogue_;
  Spans summed_, held_;
  std::vector<Spans> streamed_;  ///< by task
  int parts_;
  bool keeps_factor_;
};

}  // namespace
}  // namespace winograd

bool suits_winograd(const Node& convolution) {
  const std::optional<winograd::Blocks> blocks = winograd::Blocks::of(convolution);
  if (!blocks) return false;
  if (op_within<Convolution>(convolution)->computes() == Convolution::kernel)
    return winograd::suits_kernel_gradient(convolution, *blocks);
  // Fixed weights cost as much to read back from memory as others to transform.
  return blocks->is_faster(20. / static_cast<double>(kTypicalImages * blocks->tiles_per_image()));
}

void lower_by_winograd(const StoredProduct& stored, const Epilogue& epilogue, Lowering& lowering) {
  using namespace winograd;
  const NodePtr& node = stored.product;
  const std::optional<Blocks> blocks = Blocks::of(*node);
  if (!blocks) fail("the convolution has no Winograd transform");
  const Convolution& op = *op_within<Convolution>(*node);
  if (op.computes() == Convolution::kernel) return lower_kernel_gradient(stored, *blocks, lowering);
  const Equation& equation = op.computes() == Convolution::result ? kForResult : kForImage;
  const auto tensor_of = [&](const Stack& stack) {
    Tensor tensor = op.pick(stack.role, stored.inputs, node->output(0));
    if (stack.rows != Axis::filters) return tensor;
    return lowering.derive(tensor, "transposed taps", [&] { return transpose_step(tensor, {0, 1, 3, 2}); });
  };
  const auto blocks_along = [&](Axis axis) { return whole(*blocks, axis).size(); };
  const auto kernel_for = [&](bool left) {
    return ProductKernel(*blocks, equation, left, epilogue, lowering.threads());
  };
  // Either way gives the same bits.
  bool streams_left = lowering.is_fixed(op.pick(equation.right.role, node->inputs, node->output(0))) ||
                      blocks_along(equation.product.rows) >= blocks_along(equation.product.columns);
  if (const std::int64_t busy = kernel_for(streams_left).busy_threads();
      2 * busy <= lowering.threads() && kernel_for(!streams_left).busy_threads() > busy)
    streams_left = !streams_left;
  if (is_wasteful(*blocks, equation.left, op.pick(equation.left.role, node->inputs, node->output(0))))
    streams_left = true;

  const Stack& held = streams_left ? equation.right : equation.left;
  ProductKernel kernel = kernel_for(streams_left);
  const Tensor source = tensor_of(held);
  const Window& w = op.window;
  const Tensor points = lowering.derive(
      source, cat("points of role ", int{held.role}, w.kernel, w.strides, w.padding, w.result),
      [&] { return transform_step(*blocks, held, source, lowering.threads()); });
  Step step{.name = std::string(op.name()),
            .implementation = cat("Winograd on Highway ", simd_name()),
            .inputs = {points, tensor_of(streams_left ? equation.left : equation.right)},
            .scratch_bytes = kernel.scratch_bytes()};
  step.kernel = std::move(kernel);
  lowering.add(stored.complete(std::move(step), epilogue));
}

}  // namespace lockstep::detail::inline libaccel::cpu

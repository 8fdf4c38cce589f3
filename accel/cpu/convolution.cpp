// Activations stay channels-last, as in the graph. Kernels go into the layout that each primitive asks for.

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "cpu/kernels.h"
#include "cpu/onednn_tasks.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// A task of a kernel's gradient writes a whole kernel, which takes this many pixels to pay.
constexpr std::int64_t kPixelsToWrite = 2048;
/// The channels in oneDNN's widest vector.
constexpr std::int64_t kChannelBlock = 16;

/// For the gradient of a strided 1 x 1 kernel, oneDNN's 1x1 implementations copy the used pixels to scratch.
/// They reserve room for the image's channels, but write whole vectors, which overruns that room.
bool overruns_scratch(const dnnl::primitive_desc& kernel_gradient, const Convolution& op,
                      const DnnlLayout& image) {
  return op.window.strides != Dims{1, 1} && image.get_dims()[1] / op.groups % kChannelBlock != 0 &&
         std::string_view(kernel_gradient.impl_info_str()).find("1x1") != std::string_view::npos;
}

dnnl::primitive_desc describe(const Convolution& op, const DnnlLayout& image, const DnnlLayout& kernel,
                              const DnnlLayout& result) {
  const Window& w = op.window;
  Dims gaps;
  Dims padding_after;
  for (const int axis : {0, 1}) {
    gaps.push_back(w.dilations[axis] - 1);
    padding_after.push_back(std::max<std::int64_t>(w.covered(axis) - w.image[axis] - w.padding[axis], 0));
  }
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  if (op.computes() == Convolution::result) {
    return dnnl::convolution_forward::primitive_desc(engine(), dnnl::prop_kind::forward_training, kDirect,
                                                     image, kernel, result, w.strides, gaps, w.padding,
                                                     padding_after, arena_scratch());
  }
  // A gradient may be float32 with bfloat16 operands, but oneDNN's forward hint must have one type.
  const dnnl::memory::data_type type = result.get_data_type();
  const dnnl::convolution_forward::primitive_desc forward(
      engine(), dnnl::prop_kind::forward_training, kDirect, {image.get_dims(), type, Tag::nhwc},
      {kernel.get_dims(), type, Tag::any}, result, w.strides, gaps, w.padding, padding_after,
      arena_scratch());
  if (op.computes() == Convolution::image) {
    return dnnl::convolution_backward_data::primitive_desc(engine(), kDirect, image, kernel, result,
                                                           w.strides, gaps, w.padding, padding_after, forward,
                                                           arena_scratch());
  }
  dnnl::convolution_backward_weights::primitive_desc gradient(engine(), kDirect, image, kernel, result,
                                                              w.strides, gaps, w.padding, padding_after,
                                                              forward, arena_scratch());
  while (overruns_scratch(gradient, op, image)) {
    if (!gradient.next_impl())
      fail("oneDNN has no sound kernel for the gradient of a strided 1 x 1 convolution");
  }
  return gradient;
}

/// Some rows of one image and of its result, as a convolution of their own.
struct Band {
  Window window;
  std::int64_t image_row = 0, result_row = 0;
};

/// Cuts a large image into bands, so that many threads can share a few images. The bands of the tensor that
/// is written, or else of the result, do not overlap.
std::vector<Band> bands_of(const Convolution& op) {
  constexpr std::int64_t kFewestRows = 7, kPixelsToRead = 96;
  const Window& w = op.window;
  const std::int64_t pixels = op.computes() == Convolution::kernel ? kPixelsToWrite : kPixelsToRead;
  const std::int64_t count = w.result[0] / std::max({kFewestRows, pixels / w.result[1], w.reach(0)});
  if (count < 2 || w.padding[0] >= w.reach(0) || w.covered(0) - w.padding[0] - w.image[0] >= w.reach(0))
    return {{w}};
  const auto top = [&](std::int64_t row) { return row * w.strides[0] - w.padding[0]; };
  std::vector<Band> bands;
  for (std::int64_t index = 0; index < count; ++index) {
    RowRange result{w.result[0] * index / count, w.result[0] * (index + 1) / count};
    RowRange image{std::max<std::int64_t>(top(result.begin), 0),
                   std::min(top(result.end - 1) + w.reach(0), w.image[0])};
    if (op.computes() == Convolution::image) {
      image.end = index + 1 == count ? w.image[0] : top(result.end);
      result.begin = std::max<std::int64_t>(result.begin - (w.reach(0) - 1) / w.strides[0], 0);
    }
    Band& band = bands.emplace_back(w, image.begin, result.begin);
    band.window.image[0] = image.size();
    band.window.result[0] = result.size();
    band.window.padding[0] = image.begin - top(result.begin);
  }
  return bands;
}

/// Makes the tasks of one convolution. A task has one band, or else some whole images.
class ConvolutionTasks {
 public:
  ConvolutionTasks(const Convolution& op, const Tensors& operands, const Tensor& output)
      : op_(op), bands_(bands_of(op)) {
    for (const Convolution::Role role : {Convolution::image, Convolution::kernel, Convolution::result})
      tensors_[role] = op.pick(role, operands, output);
    const DnnlLayout any(master_layout().get_dims(), data_type_of(tensors_[Convolution::kernel]), Tag::any);
    const dnnl::primitive_desc first = description(bands_.front(), 1, any);
    kernel_layout_ =
        op.computes() == Convolution::kernel ? first.diff_weights_desc(0) : first.weights_desc(0);
  }

  const Tensor& tensor(Convolution::Role role) const { return tensors_[role]; }
  std::int64_t bands() const { return std::ssize(bands_); }
  /// The kernel as the graph holds it, [h, w, I / groups, O].
  DnnlLayout master_layout() const {
    const Tensor& kernel = tensors_[Convolution::kernel];
    const Dims dims = dims_of(kernel.shape());
    if (op_.groups == 1) return {{dims[3], dims[2], dims[0], dims[1]}, data_type_of(kernel), Tag::hwio};
    return {{op_.groups, dims[3] / op_.groups, dims[2], dims[0], dims[1]}, data_type_of(kernel), Tag::hwigo};
  }
  const DnnlLayout& kernel_layout() const { return kernel_layout_; }

  /// A task for each range of bands, which count through all images. Its arguments are in the op's order.
  std::vector<Task> make(const std::vector<RowRange>& ranges, TaskPrimitives& primitives) const {
    std::map<Dims, std::size_t> known;
    std::vector<Task> tasks;
    for (const RowRange range : ranges) {
      const Band& band = bands_[range.begin % bands()];
      const Window& w = band.window;
      const auto [entry, fresh] = known.try_emplace({range.size(), w.image[0], w.result[0], w.padding[0]});
      if (fresh)
        entry->second =
            primitives.add(description(band, range.size(), kernel_layout_), arguments(band, range.size()));
      const std::int64_t image = range.begin / bands();
      tasks.push_back(
          {entry->second, in_op_order<std::int64_t>({offset(Convolution::image, image, band.image_row), 0,
                                                     offset(Convolution::result, image, band.result_row)})});
    }
    return tasks;
  }

  /// The elements that a task over one band writes.
  RowRange written(std::int64_t index) const {
    const Band& band = bands_[index % bands()];
    const Dims dims = dims_of(tensors_[Convolution::result].shape());
    const std::int64_t first = (index / bands() * dims[1] + band.result_row) * dims[2] * dims[3];
    return {first, first + band.window.result[0] * dims[2] * dims[3]};
  }

 private:
  template <class T>
  std::array<T, 3> in_op_order(std::array<T, 3> by_role) const {
    std::rotate(by_role.begin() + op_.computes(), by_role.begin() + op_.computes() + 1, by_role.end());
    return by_role;
  }

  std::int64_t offset(Convolution::Role role, std::int64_t image, std::int64_t row) const {
    const Dims dims = dims_of(tensors_[role].shape());
    return (image * dims[1] + row) * dims[2] * dims[3] *
           static_cast<std::int64_t>(size_of(tensors_[role].dtype()));
  }

  DnnlLayout layout(Convolution::Role role, const Band& band, std::int64_t images) const {
    const Dims& pixels = role == Convolution::image ? band.window.image : band.window.result;
    return {{images, tensors_[role].dim(3).size(), pixels[0], pixels[1]},
            data_type_of(tensors_[role]),
            Tag::nhwc};
  }

  dnnl::primitive_desc description(const Band& band, std::int64_t images, const DnnlLayout& kernel) const {
    const PrimitiveThreads alone(1);
    return describe(dynamic_cast<const Convolution&>(*op_.with_window(band.window)),
                    layout(Convolution::image, band, images), kernel,
                    layout(Convolution::result, band, images));
  }

  std::array<DnnlArgument, 3> arguments(const Band& band, std::int64_t images) const {
    const Convolution::Role computed = op_.computes();
    return in_op_order<DnnlArgument>(
        {{{computed == Convolution::image ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC,
           layout(Convolution::image, band, images)},
          {computed == Convolution::kernel ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, kernel_layout_},
          {computed == Convolution::result ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST,
           layout(Convolution::result, band, images)}}});
  }

  const Convolution& op_;
  std::vector<Band> bands_;
  std::array<Tensor, 3> tensors_;  ///< by role
  DnnlLayout kernel_layout_;
};

/// The epilogue is our own, since oneDNN's ReLU and clip turn NaN into numbers.
Step rowwise_step(const Convolution& op, const Tensors& operands, const Tensor& output,
                  const Epilogue& epilogue, Lowering& lowering) {
  const ConvolutionTasks plan(op, operands, output);
  std::vector<RowRange> ranges;
  std::vector<RowRange> written;
  for (std::int64_t index = 0; index < output.dim(0).size() * plan.bands(); ++index) {
    ranges.push_back({index, index + 1});
    written.push_back(plan.written(index));
  }
  const auto parts = static_cast<int>(std::min<std::int64_t>(lowering.threads(), std::ssize(ranges)));
  TaskPrimitives primitives(parts);
  const std::vector<Task> tasks = plan.make(ranges, primitives);
  Step step{.implementation = primitives.implementation(),
            .inputs = operands,
            .scratch_bytes = parts * primitives.scratch_bytes()};
  step.inputs[op.computes() == Convolution::image ? 0 : 1] =
      in_layout(plan.tensor(Convolution::kernel), plan.master_layout(), plan.kernel_layout(), lowering);
  step.kernel = [=, filters = output.dim(3).size()](const KernelArgs& args) mutable {
    const EpilogueArgs epilogue_args = bind_epilogue(epilogue, args);
    parallel_tasks(std::ssize(tasks), parts, [&](int part, std::int64_t index) {
      const auto& [primitive, offsets] = tasks[index];
      primitives.run(primitive, part,
                     {args.inputs[0].data + offsets[0], args.inputs[1].data + offsets[1],
                      args.outputs[0].data + offsets[2]},
                     args.scratch + part * primitives.scratch_bytes());
      if (epilogue_args.has_work())
        epilogue_args.apply(args.outputs[0].as<float>(),
                            {written[index].begin, written[index].size() / filters, filters, 0, filters});
    });
  };
  return step;
}

void lower_kernel_gradient(const Node& node, const Tensors& operands, const std::vector<NodePtr>& nodes,
                           Lowering& lowering) {
  const Convolution& op = *op_within<Convolution>(node);
  const ConvolutionTasks plan(op, operands, node.output(0));
  const DnnlLayout& layout = plan.kernel_layout();
  const SummedRows images = SummedRows::of(node, operands[0].dim(0).size());
  const Runs runs{plan.bands(),
                  plan.bands() > 1 ? 1 : ceil_div(2 * kPixelsToWrite, element_count(op.window.result))};
  for (std::size_t result = 0; result < images.results.size(); ++result) {
    const SumOrder order = images.order(result, runs);
    std::vector<RowRange> ranges(order.size());
    std::ranges::transform(order, ranges.begin(), &Addend::range);
    TaskPrimitives primitives(lowering.threads());
    const std::vector<Task> tasks = plan.make(ranges, primitives);
    Step step =
        summed_tasks_step(std::move(primitives), tasks, order,
                          static_cast<std::int64_t>(layout.get_size() / sizeof(float)), lowering.threads());
    const Tensor kernel = node.output(static_cast<int>(result));
    const Tensor gradient = layout == plan.master_layout() ? kernel : private_buffer(layout.get_size());
    step.name = op.name();
    if (result == 0) step.nodes = nodes;
    step.inputs = operands;
    step.outputs = {gradient};
    lowering.add(std::move(step));
    if (layout != plan.master_layout())
      lowering.add(reorder_step(gradient, layout, kernel, plan.master_layout()));
  }
}

/// Winograd in float32 saves more than vectors of bfloat16 do, but less than tiles.
bool takes_winograd(const Node& product, bool is_bfloat16, const Region& region) {
  return region.winograd && suits_winograd(product) &&
         !(is_bfloat16 && has_bfloat16_tiles() && suits_bfloat16_convolution(product));
}

}  // namespace

// For the kernel's gradient, oneDNN sorts each row of the image by its column's remainder under the stride
// (jit_trans_iw_ic_t). It writes nothing for a remainder that no column has, not even the padding's zeros,
// and then sums whatever the scratch memory held. That takes an image narrower than the stride; the rule
// leaves a margin, on both axes. On wide images it also skips dilated rows twice in a partial block of
// channels (compute_oh_step_common).
bool suits_bfloat16_convolution(const Node& product) {
  const Convolution& op = *op_within<Convolution>(product);
  const Window& w = op.window;
  // It pads each group to a whole vector, as it does the channels of a strided image's gradient.
  const Tensor kernel = op.pick(Convolution::kernel, product.inputs, product.output(0));
  const bool is_strided_image = op.computes() == Convolution::image && w.strides != Dims{1, 1};
  if ((op.groups > 1 || is_strided_image) && kernel.dim(2).size() < kChannelBlock) return false;
  if (op.computes() != Convolution::kernel) return op.groups > 1 || !outweighs_an_image(w, kernel);
  if (w.dilations[0] > 1 && product.output(0).dim(2).size() % kChannelBlock != 0) return false;
  const std::int64_t images = SummedRows::of(product, product.inputs[0].dim(0).size()).grain_rows;
  return images * element_count(w.result) >= kWorthATask &&
         std::ranges::all_of(std::array{0, 1}, [&](int axis) {
           return w.strides[axis] == 1 || w.image[axis] >= 2 * w.strides[axis];
         });
}

Bfloat16Use bfloat16_use_of_convolution(const Node& product, const Region& region) {
  if (suits_grouped_kernels(product)) return Bfloat16Use::all;
  // The tiles of an image's gradient overlap, and their sums must not be rounded.
  if (takes_winograd(product, true, region))
    return op_within<Convolution>(product)->computes() == Convolution::result ? Bfloat16Use::all
                                                                              : Bfloat16Use::operands;
  return has_bfloat16() && suits_bfloat16_convolution(product) ? Bfloat16Use::all : Bfloat16Use::none;
}

void lower_convolution(const StoredProduct& stored, const Epilogue& epilogue, Lowering& lowering) {
  const Node& node = *stored.product;
  if (suits_grouped_kernels(node)) return lower_grouped(stored, epilogue, lowering);
  if (takes_winograd(node, stored.is_bfloat16(), lowering.region()))
    return lower_by_winograd(stored, epilogue, lowering);
  if (!stored.is_bfloat16() && lower_as_product(stored.product, epilogue, lowering)) return;
  const Convolution& op = *op_within<Convolution>(node);
  if (op.computes() == Convolution::kernel)
    return lower_kernel_gradient(node, stored.inputs, stored.nodes, lowering);
  Step step = rowwise_step(op, stored.inputs, stored.outputs[0], epilogue, lowering);
  step.name = op.name();
  lowering.add(stored.complete(std::move(step), epilogue));
}

}  // namespace lockstep::detail::inline libaccel::cpu

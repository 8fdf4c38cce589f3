// The nodes that run on the systolic array.

#include "lockstep/detail/ops/products.h"

#include <algorithm>

#include "fpga/routine.h"

namespace lockstep::detail::inline libaccel::fpga {
namespace {

constexpr const char* kArray = "systolic array";
/// The limit on the memory for patches. Images are processed a few at a time, and at least one at a time.
constexpr std::int64_t kPatchWords = std::int64_t{1} << 20;

/// A factor or result of a product. Its stride is that of the rows in memory.
struct Factor {
  Location start;
  std::int64_t stride;
  bool transposed = false;
  std::int64_t stack_stride = 0;

  Factor flipped() const { return {start, stride, !transposed, stack_stride}; }
  Matrix matrix() const {
    return {.stride = to_uint32(stride),
            .repeat_strides = {to_uint32(stack_stride)},
            .layout = transposed ? kTransposed : 0};
  }
};

void add_product(Routine& routine, const MatMul::Sizes& sizes, const Factor& a, const Factor& b,
                 const Factor& c, bool accumulate = false) {
  routine.unit = kArray;
  routine.add({.opcode = Opcode::gemm,
               .accumulate = accumulate,
               .m = to_uint32(sizes.m),
               .n = to_uint32(sizes.n),
               .k = to_uint32(sizes.k),
               .repeats = {to_uint32(sizes.count), 1},
               .a = a.matrix(),
               .b = b.matrix(),
               .c = c.matrix()},
              {a.start, b.start, c.start});
}

Routine matmul_routine(const Node& node, const MatMul& op) {
  const MatMul::Sizes sizes = op.sizes(dims_of(node.inputs[0].shape()), dims_of(node.inputs[1].shape()));
  const auto [count, m, k, n] = sizes;
  Routine routine;
  add_product(routine, sizes, {{Slot::first_input}, op.transpose_a ? m : k, op.transpose_a, m * k},
              {{Slot::second_input}, op.transpose_b ? k : n, op.transpose_b, k * n},
              {{Slot::output}, n, false, m * n});
  return routine;
}

/// Each of a convolution's three ops is a product with the matrix of patches, which has a row for each result
/// pixel. The vector unit copies the patches out of the images, or adds them back, one tap at a time.
class ConvolutionWriter {
 public:
  ConvolutionWriter(const Node& node, const Convolution& op)
      : op_(op),
        window_(op.window),
        images_(dims(node, Convolution::image)[0]),
        channels_(dims(node, Convolution::kernel)[2]),
        filters_(dims(node, Convolution::kernel)[3] / op.groups),
        pixels_(element_count(window_.result)),
        patch_(element_count(window_.kernel) * channels_),
        pixel_stride_(channels_ * op.groups),
        image_stride_(element_count(window_.image) * pixel_stride_),
        pointwise_(window_.kernel == Dims{1, 1} && window_.strides == Dims{1, 1} &&
                   window_.padding == Dims{0, 0} && window_.image == window_.result) {}

  Routine write() && {
    const std::int64_t per_image = pointwise_ ? 0 : pixels_ * patch_;
    const std::int64_t at_once = std::max<std::int64_t>(per_image > 0 ? kPatchWords / per_image : images_, 1);
    routine_.scratch_words = std::min(at_once, images_) * per_image;
    if (op_.computes() == Convolution::image && !pointwise_) zero({Slot::output}, images_ * image_stride_);
    // With no images the loop still runs once, to make a kernel's gradient zero.
    for (std::int64_t first = 0; first == 0 || first < images_; first += at_once) {
      for (std::int64_t group = 0; group < op_.groups; ++group)
        write_part(first, std::min(at_once, images_ - first), group);
    }
    return std::move(routine_);
  }

 private:
  Dims dims(const Node& node, Convolution::Role role) const {
    return dims_of(op_.pick(role, node.inputs, node.output(0)).shape());
  }

  Location at(Convolution::Role role, std::int64_t word) const {
    return {op_.pick(role, std::array{Slot::first_input, Slot::second_input}, Slot::output), word};
  }

  void zero(Location start, std::int64_t words) { routine_.add_flat(Opcode::fill, words, {{{}, {}, start}}); }

  void write_part(std::int64_t first, std::int64_t count, std::int64_t group) {
    const std::int64_t rows = count * pixels_;
    const std::int64_t all_filters = filters_ * op_.groups;
    const Location images = at(Convolution::image, first * image_stride_ + group * channels_);
    const Factor patches = pointwise_ ? Factor{images, pixel_stride_} : Factor{{Slot::scratch}, patch_};
    const Factor kernel{at(Convolution::kernel, group * filters_), all_filters};
    const Factor result{at(Convolution::result, first * pixels_ * all_filters + group * filters_),
                        all_filters};

    if (op_.computes() == Convolution::image) {
      add_product(routine_, {1, rows, filters_, patch_}, result, kernel.flipped(), patches);
      if (!pointwise_) move_patches(images, count);
      return;
    }
    if (!pointwise_) {
      // The cells on padding are the same in every part, and no tap writes them.
      if (first == 0 && group == 0 && has_padding()) zero(patches.start, routine_.scratch_words);
      move_patches(images, count);
    }
    if (op_.computes() == Convolution::result) {
      add_product(routine_, {1, rows, patch_, filters_}, patches, kernel, result);
    } else {
      add_product(routine_, {1, patch_, rows, filters_}, patches.flipped(), result, kernel, first > 0);
    }
  }

  bool has_padding() const {
    return window_.padding != Dims{0, 0} || window_.covered(0) > window_.image[0] ||
           window_.covered(1) > window_.image[1];
  }

  /// Along one axis, the result pixels for which a tap is not on padding.
  struct Reach {
    std::int64_t first, count, first_in_image;
  };
  Reach reach_of(int axis, std::int64_t tap) const {
    const std::int64_t shift = tap * window_.dilations[axis] - window_.padding[axis];
    const auto first_from = [&](std::int64_t cell) {
      return std::min(ceil_div(std::max<std::int64_t>(cell - shift, 0), window_.strides[axis]),
                      window_.result[axis]);
    };
    const std::int64_t first = first_from(0);
    return {first, first_from(window_.image[axis]) - first, first * window_.strides[axis] + shift};
  }

  void move_patches(Location images, std::int64_t count) {
    const bool back = op_.computes() == Convolution::image;
    const auto axis = [&](std::int64_t size, std::int64_t in_image, std::int64_t in_patches) {
      return Axis{size, {in_image, in_patches, back ? in_image : in_patches}};
    };
    for (std::int64_t tap = 0; tap < element_count(window_.kernel); ++tap) {
      const Reach down = reach_of(0, tap / window_.kernel[1]);
      const Reach across = reach_of(1, tap % window_.kernel[1]);
      const Location cells{
          images.slot,
          images.word + (down.first_in_image * window_.image[1] + across.first_in_image) * pixel_stride_};
      const Location patches{Slot::scratch,
                             (down.first * window_.result[1] + across.first) * patch_ + tap * channels_};
      routine_.add_loops(
          back ? Opcode::add : Opcode::copy,
          {axis(count, image_stride_, pixels_ * patch_),
           axis(down.count, window_.strides[0] * window_.image[1] * pixel_stride_,
                window_.result[1] * patch_),
           axis(across.count, window_.strides[1] * pixel_stride_, patch_), axis(channels_, 1, 1)},
          {cells, patches, back ? cells : patches});
    }
  }

  const Convolution& op_;
  const Window& window_;
  std::int64_t images_;
  std::int64_t channels_, filters_;  ///< of one group
  std::int64_t pixels_, patch_;      ///< result pixels per image; words per patch
  std::int64_t pixel_stride_, image_stride_;
  bool pointwise_;  ///< whether the images already are the patch matrix
  Routine routine_;
};

}  // namespace

std::optional<Routine> product_routine(const Node& node) {
  if (const auto* op = node.op_as<MatMul>()) return matmul_routine(node, *op);
  if (const auto* op = node.op_as<Convolution>()) return ConvolutionWriter(node, *op).write();
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libaccel::fpga

// oneDNN's direct convolutions vectorise over channels and reuse a kernel over pixels. With few of either, a
// matrix product is up to five times as fast, and it takes the kernel in its master layout.

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/batch_sum.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// The patches of a batch of images: for each result pixel, the [height, width, channels] under its window.
class Patches {
 public:
  Patches(Window window, const Tensor& image, int threads)
      : window_(std::move(window)),
        images_(image.dim(0).size()),
        channels_(image.dim(3).size()),
        threads_(threads) {}

  std::int64_t channels() const { return channels_; }
  std::int64_t per_image() const { return element_count(window_.result); }
  std::int64_t count() const { return images_ * per_image(); }
  std::int64_t size() const { return element_count(window_.kernel) * channels_; }
  std::size_t bytes() const { return count() * size() * sizeof(float); }

  Step extract_step(const Tensor& image, const Tensor& patches) const {
    return image_by_image("extract_patches", image, patches,
                          [*this](const KernelArgs& args, std::int64_t index) {
                            const float* from = args.inputs[0].as<float>() + index * image_size();
                            float* to = args.outputs[0].as<float>() + index * patches_size();
                            for_each_line([&](const Line& line) {
                              std::fill(to + line.first, to + line.begin, 0);
                              std::copy_n(from + line.in_image, line.end - line.begin, to + line.begin);
                              std::fill(to + line.end, to + line.last, 0);
                            });
                          });
  }

  Step add_step(const Tensor& patches, const Tensor& image) const {
    return image_by_image("add_patches", patches, image, [*this](const KernelArgs& args, std::int64_t index) {
      const float* from = args.inputs[0].as<float>() + index * patches_size();
      float* to = args.outputs[0].as<float>() + index * image_size();
      std::fill_n(to, image_size(), 0);
      for_each_line([&](const Line& line) {
        std::transform(from + line.begin, from + line.end, to + line.in_image, to + line.in_image,
                       std::plus());
      });
    });
  }

 private:
  /// One row of a patch, [first, last) among an image's patches. Its part [begin, end) is not padding.
  struct Line {
    std::int64_t first, begin, end, last, in_image;
  };

  std::int64_t image_size() const { return element_count(window_.image) * channels_; }
  std::int64_t patches_size() const { return element_count(window_.result) * size(); }

  template <class Visit>
  void for_each_line(const Visit& visit) const {
    const Window& w = window_;
    const std::int64_t width = w.image[1] * channels_;
    const std::int64_t length = w.kernel[1] * channels_;
    std::int64_t first = 0;
    for (std::int64_t p = 0; p < w.result[0]; ++p) {
      for (std::int64_t q = 0; q < w.result[1]; ++q) {
        const std::int64_t left = (q * w.strides[1] - w.padding[1]) * channels_;
        const std::int64_t begin = std::max<std::int64_t>(-left, 0);
        const std::int64_t end = std::min(length, width - left);
        for (std::int64_t tap = 0; tap < w.kernel[0]; ++tap, first += length) {
          const std::int64_t y = p * w.strides[0] + tap - w.padding[0];
          visit(y >= 0 && y < w.image[0]
                    ? Line{first, first + begin, first + end, first + length, y * width + left + begin}
                    : Line{first, first, first, first + length, 0});
        }
      }
    }
  }

  template <class Work>
  Step image_by_image(const char* name, const Tensor& from, const Tensor& to, Work work) const {
    return {.name = name,
            .implementation = "C++",
            .inputs = {from},
            .outputs = {to},
            .kernel = [work, images = images_,
                       parts = threads_for(count() * size(), threads_)](const KernelArgs& args) {
              parallel_ranges(images, parts, [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                for (std::int64_t index = begin; index < end; ++index) work(args, index);
              });
            }};
  }

  Window window_;
  std::int64_t images_, channels_;
  int threads_;
};

/// Whether im2col would be a plain copy, because the window is one pixel or the whole image.
bool patches_are_images(const Window& w) {
  const Dims one = {1, 1};
  return w.padding == Dims{0, 0} &&
         ((w.kernel == w.image && w.result == one) || (w.kernel == one && w.strides == one));
}

/// Whether the product saves more than copying the patches costs, by measurements on AVX2 and AVX-512.
bool im2col_is_faster(const Convolution& op, const Patches& patches, const Tensor& kernel,
                      const SummedRows& images) {
  constexpr std::size_t kCached = std::size_t{8} << 20;
  constexpr std::int64_t kFewInAGrain = 512;  // pixels; each of oneDNN's tasks would write a whole kernel
  const std::size_t image_bytes = patches.per_image() * patches.size() * sizeof(float);
  if (op.computes() == Convolution::kernel) {
    return images.grain_rows * patches.per_image() < kFewInAGrain ||
           (images.global_rows * patches.per_image() <= 2 * patches.size() &&
            images.global_rows * image_bytes <= 4 * kCached);
  }
  if (outweighs_an_image(op.window, kernel)) return true;
  if (op.computes() == Convolution::result) return false;
  if (patches.channels() <= 4)
    return patches.size() <= 2 * kernel.dim(3).size() || kTypicalImages * image_bytes <= 8 * kCached;
  return op.window.strides != Dims{1, 1} && kTypicalImages * image_bytes <= kCached;
}

}  // namespace

bool outweighs_an_image(const Window& window, const Tensor& kernel) {
  return element_count(window.result) < 64 && element_count(dims_of(kernel.shape())) > 8192;
}

bool lower_as_product(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering) {
  const Convolution& op = *op_within<Convolution>(*node);
  const Window& window = op.window;
  const Tensor image = op.pick(Convolution::image, node->inputs, node->output(0));
  const Tensor kernel = op.pick(Convolution::kernel, node->inputs, node->output(0));
  const Tensor result = op.pick(Convolution::result, node->inputs, node->output(0));
  const Patches patches(window, image, lowering.threads());
  const std::int64_t filters = kernel.dim(3).size();
  const bool as_they_lie = patches_are_images(window);
  const SummedRows images = SummedRows::of(*node, image.dim(0).size());
  if (op.groups != 1 || window.dilations != Dims{1, 1} ||
      !(as_they_lie || im2col_is_faster(op, patches, kernel, images)))
    return false;

  const auto patches_of = [&](const Tensor& x) {
    if (as_they_lie) return x;
    Tensor matrix = private_buffer(patches.bytes());
    lowering.add(patches.extract_step(x, matrix));
    return matrix;
  };
  const auto step_of = [&](const Product& product, const SummedRows& depth, std::size_t index = 0) {
    return epilogue.complete(product_step(product, depth, index, epilogue, lowering), node, index);
  };
  if (op.computes() == Convolution::result) {
    lowering.add(step_of({{1, patches.count(), patches.size(), filters}, {patches_of(image), kernel}},
                         SummedRows::whole(patches.size())));
  } else if (op.computes() == Convolution::image) {
    const Tensor matrix = as_they_lie ? image : private_buffer(patches.bytes());
    Step step = step_of({{1, patches.count(), filters, patches.size()}, {result, kernel}, false, true},
                        SummedRows::whole(filters));
    step.outputs = {matrix};
    lowering.add(std::move(step));
    if (!as_they_lie) lowering.add(patches.add_step(matrix, image));
  } else {
    Product product{
        {1, patches.size(), patches.count(), filters}, node->inputs, true, false, patches.per_image()};
    for (std::size_t at = 0; at < node->inputs.size(); at += 2)
      product.factors[at] = patches_of(node->inputs[at]);
    for (std::size_t index = 0; index < images.results.size(); ++index)
      lowering.add(step_of(product, images, index));
  }
  return true;
}

}  // namespace lockstep::detail::inline libaccel::cpu

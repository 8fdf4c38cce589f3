// oneDNN's direct convolutions vectorise over channels and reuse a kernel over pixels. With few of either, a
// matrix product is up to five times as fast, and it takes the kernel in its master layout.

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/batch_sum.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// The patches of images: for each result pixel, the [height, width, channels] under its window.
class Patches {
 public:
  Patches(Window window, const Tensor& image, int threads)
      : window_(std::move(window)), channels_(image.dim(3).size()), threads_(threads) {}

  std::int64_t channels() const { return channels_; }
  std::int64_t per_image() const { return element_count(window_.result); }
  std::int64_t size() const { return element_count(window_.kernel) * channels_; }
  std::int64_t image_size() const { return element_count(window_.image) * channels_; }
  std::size_t bytes(std::int64_t images) const { return images * patches_size() * sizeof(float); }

  void extract(const float* images, std::int64_t count, float* patches) const {
    for_each_image(count, [&](std::int64_t index) {
      const float* from = images + index * image_size();
      float* to = patches + index * patches_size();
      for_each_line([&](const Line& line) {
        std::fill(to + line.first, to + line.begin, 0);
        std::copy_n(from + line.in_image, line.end - line.begin, to + line.begin);
        std::fill(to + line.end, to + line.last, 0);
      });
    });
  }

  void add_up(const float* patches, std::int64_t count, float* images) const {
    for_each_image(count, [&](std::int64_t index) {
      const float* from = patches + index * patches_size();
      float* to = images + index * image_size();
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

  std::int64_t patches_size() const { return per_image() * size(); }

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

  void for_each_image(std::int64_t count, const auto& visit) const {
    parallel_ranges(count, threads_for(count * patches_size(), threads_),
                    [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                      for (std::int64_t index = begin; index < end; ++index) visit(index);
                    });
  }

  Window window_;
  std::int64_t channels_;
  int threads_;
};

constexpr std::size_t kCached = std::size_t{8} << 20;

Step extract_step(const Patches& patches, const Tensor& image) {
  const std::int64_t images = image.dim(0).size();
  return {.name = "extract_patches",
          .implementation = "C++",
          .inputs = {image},
          .outputs = {private_buffer(patches.bytes(images))},
          .kernel = [=](const KernelArgs& args) {
            patches.extract(args.inputs[0].as<float>(), images, args.outputs[0].as<float>());
          }};
}

/// Patches are many times as large as their images, so a batch takes turns in chunks of this many images.
std::int64_t chunk_of(const Patches& patches, std::int64_t images) {
  const auto most = static_cast<std::int64_t>(std::max<std::size_t>(4 * kCached / patches.bytes(1), 1));
  return ceil_div(images, ceil_div(images, most));
}

/// Extends the product of one chunk's patches to all of `result`, or of the images that it is the gradient
/// of. The last chunk overlaps the one before, and computes the same bits again.
Step in_chunks(Step product, const Patches& patches, const Tensor& result, bool forward, bool has_addend) {
  const std::int64_t images = result.dim(0).size();
  const std::int64_t chunk = chunk_of(patches, images);
  const std::size_t result_bytes = patches.per_image() * result.dim(3).size() * sizeof(float);
  const std::int64_t offset = ceil_div(static_cast<std::int64_t>(product.scratch_bytes), 64) * 64;
  product.scratch_bytes = offset + patches.bytes(chunk);
  product.kernel = [=, multiply = std::move(product.kernel),
                    inputs = std::vector<View>(product.inputs.size())](const KernelArgs& args) mutable {
    std::ranges::copy(args.inputs, inputs.begin());
    View output = args.outputs[0];
    View& matrix = forward ? inputs[0] : output;
    View& results = forward ? output : inputs[0];
    auto* const all_images = matrix.as<float>();
    std::byte* const all_results = results.data;
    matrix.data = args.scratch + offset;
    for (std::int64_t next = 0; next < images; next += chunk) {
      const std::int64_t first = std::min(next, images - chunk);
      float* const image = all_images + first * patches.image_size();
      results.data = all_results + first * result_bytes;
      if (has_addend) inputs.back().data = args.inputs.back().data + first * result_bytes;
      if (forward) patches.extract(image, chunk, matrix.as<float>());
      multiply({.inputs = inputs, .outputs = {&output, 1}, .scratch = args.scratch});
      if (!forward) patches.add_up(matrix.as<float>(), chunk, image);
    }
  };
  return product;
}

/// Whether im2col would be a plain copy, because the window is one pixel or the whole image.
bool patches_are_images(const Window& w) {
  const Dims one = {1, 1};
  return w.padding == Dims{0, 0} &&
         ((w.kernel == w.image && w.result == one) || (w.kernel == one && w.strides == one));
}

/// Whether the product saves more than copying the patches costs, by measurements on AVX2 and AVX-512.
bool im2col_is_faster(const Convolution& op, const Patches& patches, const Tensor& kernel,
                      const SummedRows& images) {
  constexpr std::int64_t kFewInAGrain = 512;  // pixels; each of oneDNN's tasks would write a whole kernel
  if (op.computes() == Convolution::kernel) {
    const std::size_t bytes = patches.bytes(images.global_rows);
    return (images.grain_rows * patches.per_image() < kFewInAGrain && bytes <= 32 * kCached) ||
           (images.global_rows * patches.per_image() <= 2 * patches.size() && bytes <= 4 * kCached);
  }
  if (outweighs_an_image(op.window, kernel)) return true;
  if (op.computes() == Convolution::result) return false;
  if (patches.channels() <= 4)
    return patches.size() <= 2 * kernel.dim(3).size() || patches.bytes(kTypicalImages) <= 8 * kCached;
  return op.window.strides != Dims{1, 1} && patches.bytes(kTypicalImages) <= kCached;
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

  const auto step_of = [&](const Product& product, const SummedRows& depth, std::size_t index = 0) {
    return epilogue.complete(product_step(product, depth, index, epilogue, lowering), node, index);
  };
  const std::int64_t count = image.dim(0).size();
  if (op.computes() == Convolution::kernel) {
    Product product{{1, patches.size(), count * patches.per_image(), filters},
                    node->inputs,
                    true,
                    false,
                    patches.per_image()};
    for (std::size_t at = 0; !as_they_lie && at < node->inputs.size(); at += 2) {
      Step extract = extract_step(patches, node->inputs[at]);
      product.factors[at] = extract.outputs[0];
      lowering.add(std::move(extract));
    }
    for (std::size_t index = 0; index < images.results.size(); ++index)
      lowering.add(step_of(product, images, index));
    return true;
  }
  const bool forward = op.computes() == Convolution::result;
  const std::int64_t rows = (as_they_lie ? count : chunk_of(patches, count)) * patches.per_image();
  const Product product = forward
                              ? Product{{1, rows, patches.size(), filters}, {image, kernel}}
                              : Product{{1, rows, filters, patches.size()}, {result, kernel}, false, true};
  const Step step = step_of(product, SummedRows::whole(product.sizes.k));
  lowering.add(as_they_lie ? step
                           : in_chunks(step, patches, result, forward, static_cast<bool>(epilogue.addend)));
  return true;
}

}  // namespace lockstep::detail::inline libaccel::cpu

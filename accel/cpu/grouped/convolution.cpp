// Depthwise and grouped convolutions, in all three roles.

#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/grouped/bands.h"
#include "cpu/halves.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// Writes the [tap, read, 16] of one block of written channels.
template <class T>
void pack_block(const GroupedBands& bands, const View& kernel, bool is_transposed, std::int64_t block,
                float* to) {
  const std::int64_t filters = kernel.dims[3];
  const std::int64_t lanes = std::min(kBlockLanes, bands.channels() - block * kBlockLanes);
  const std::int64_t members = bands.read() * (bands.pairs_channels() ? 2 : 1);
  const std::int64_t step = is_transposed ? 1 : filters;
  std::array<std::int64_t, kBlockLanes> columns{};
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    const std::int64_t channel = block * kBlockLanes + lane;
    columns[lane] =
        is_transposed ? channel % bands.written() * filters + channel / bands.written() * members : channel;
  }
  for (std::int64_t tap = 0; tap < kernel.dims[0] * kernel.dims[1]; ++tap) {
    const T* from = kernel.as<T>() + tap * kernel.dims[2] * filters;
    for (std::int64_t read = 0; read < bands.read(); ++read, to += kBlockLanes) {
      if (bands.pairs_channels()) {
        for (std::int64_t at = 0; at < 2 * kBlockLanes; ++at)
          reinterpret_cast<T*>(to)[at] = from[columns[at / 2] + at % 2 * step];
      } else {
        for (std::int64_t lane = 0; lane < kBlockLanes; ++lane) to[lane] = from[columns[lane]];
      }
      from += bands.pairs_channels() ? 2 * step : step;
    }
  }
}

Step grouped_weights_step(const GroupedBands& bands, const Tensor& kernel, bool is_transposed, int threads) {
  const std::int64_t blocks = bands.padded_channels() / kBlockLanes;
  const std::int64_t floats = kernel.dim(0).size() * kernel.dim(1).size() * bands.read() * kBlockLanes;
  const auto pack = kernel.dtype() == DType::bfloat16 ? pack_block<BFloat16> : pack_block<float>;
  return {.name = "pack",
          .implementation = "C++",
          .inputs = {kernel},
          .outputs = {private_buffer(blocks * floats * sizeof(float))},
          .kernel = [=](const KernelArgs& args) {
            parallel_ranges(blocks, threads_for(blocks * floats, threads),
                            [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                              for (std::int64_t block = begin; block < end; ++block)
                                pack(bands, args.inputs[0], is_transposed, block,
                                     args.outputs[0].as<float>() + block * floats);
                            });
          }};
}

/// Writes a band's results, whose channels are padded to whole blocks.
void store_band(const GroupedBands& bands, const Excerpt& own, float* results, const View& output,
                const EpilogueArgs& epilogue_args) {
  const std::int64_t channels = bands.channels();
  const std::int64_t first = (own.image * output.dims[1] + own.first_row) * own.columns * channels;
  const std::int64_t pixels = own.rows * own.columns;
  const SourceBlock block = channels == bands.padded_channels()
                                ? SourceBlock{results, 1, pixels * channels, 0}
                                : SourceBlock{results, pixels, channels, bands.padded_channels()};
  if (output.dtype == DType::float32) {
    copy_block(block, output.as<float>() + first, channels);
    if (epilogue_args.has_work())
      epilogue_args.apply(output.as<float>(), {first, pixels, channels, 0, channels});
    return;
  }
  if (block.rows > 1) copy_block(block, results, channels);  // closes the gaps
  to_half({results, static_cast<std::size_t>(pixels * channels)}, output.dtype, output.data + 2 * first);
}

/// The part `index` of `count` equal ones.
std::span<const std::byte> share_of(std::span<const std::byte> bytes, std::size_t index, std::size_t count) {
  return bytes.subspan(bytes.size() / count * index, bytes.size() / count);
}

Step grouped_step(const GroupedBands& bands, const StoredProduct& stored, const Epilogue& epilogue,
                  Lowering& lowering) {
  const bool is_transposed = stored.product->op_as<Convolution>()->computes() == Convolution::image;
  const Tensor& kernel = stored.inputs[is_transposed ? 0 : 1];
  const Tensor weights =
      lowering.derive(kernel, cat("blocks ", bands.read(), ' ', bands.written(), ' ', is_transposed),
                      [&] { return grouped_weights_step(bands, kernel, is_transposed, lowering.threads()); });
  const std::int64_t tasks = stored.outputs[0].dim(0).size() * bands.per_image();
  const std::int64_t floats = bands.source_floats() + bands.own_floats();
  const auto parts =
      static_cast<int>(std::min<std::int64_t>(threads_for(tasks * floats, lowering.threads()), tasks));
  const std::int64_t taps = kernel.dim(0).size() * kernel.dim(1).size();
  const Tensor& pixels = stored.inputs[is_transposed ? 1 : 0];
  Dims paired_dims = dims_of(pixels.shape());
  paired_dims.back() /= 2;
  return {.inputs = {pixels, weights},
          .kernel =
              [=, phases = bands.phases()](const KernelArgs& args) {
                parallel_tasks(tasks, parts, [&](int part, std::int64_t band) {
                  float* const source = reinterpret_cast<float*>(args.scratch) + part * floats;
                  float* const results = source + bands.source_floats();
                  copy_to_blocks(bands.pairs_channels()
                                     ? View{DType::float32, paired_dims, args.inputs[0].data}
                                     : args.inputs[0],
                                 bands.source_of(band), source, bands.block_step());
                  const auto next = bytes_of(args.inputs[0], bands.source_of(std::min(band + 1, tasks - 1)));
                  const auto written = bytes_of(args.outputs[0], bands.pixels_of(band));
                  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
                    BlockWindows windows = bands.windows(phases[phase], band, source);
                    windows.upcoming = {share_of(next, phase, phases.size()),
                                        share_of(written, phase, phases.size())};
                    convolve_blocks(windows, args.inputs[1].as<float>(), taps, results);
                  }
                  store_band(bands, bands.pixels_of(band), results, args.outputs[0],
                             bind_epilogue(epilogue, args));
                });
              },
          .scratch_bytes = parts * floats * sizeof(float)};
}

/// Inputs: the image and the result's cotangent of each source.
class GroupedGradient {
 public:
  GroupedGradient(GroupedBands bands, const SumOrder& order, std::int64_t floats, int threads)
      : bands_(std::move(bands)),
        phase_(bands_.phases().front()),
        floats_(floats),
        split_(order, threads, floats) {
    for (const Subtree& subtree : split_.subtrees())
      height_ = std::max(height_, stack_height(subtree.addends));
  }

  std::size_t scratch_bytes() const {
    return (split_.parts() * part_floats() + split_.scratch_floats()) * sizeof(float);
  }

  void operator()(const KernelArgs& args) {
    const auto scratch = [&](int part) {
      return reinterpret_cast<float*>(args.scratch) + part * part_floats();
    };
    split_.run(args.outputs[0].as<float>(), scratch(split_.parts()),
               [&](int part, std::size_t index, float* sum) {
                 const auto sum_at = [&](int level) {
                   return level == 0 ? sum : scratch(part) + (level - 1) * split_.stride();
                 };
                 int level = 0;
                 for (const Addend& addend : split_.subtrees()[index].addends) {
                   std::fill_n(sum_at(level), floats_, 0);
                   for (std::int64_t band = addend.range.begin; band < addend.range.end; ++band)
                     add_band(args.inputs.subspan(std::size_t{2} * addend.source, 2), band, sum_at(height_),
                              sum_at(level));
                   for (int merge = 0; merge < addend.merges; ++merge, --level)
                     add_block({sum_at(level), 1, floats_, 0}, sum_at(level - 1), 0);
                   ++level;
                 }
               });
  }

 private:
  std::int64_t part_floats() const {
    return (height_ - 1) * split_.stride() + bands_.source_floats() + bands_.own_floats();
  }

  void add_band(std::span<const View> operands, std::int64_t band, float* source, float* sum) const {
    float* const cotangents = source + bands_.source_floats();
    copy_to_blocks(operands[0], bands_.source_of(band), source, bands_.block_step());
    copy_to_blocks(operands[1], bands_.pixels_of(band), cotangents, bands_.own_block_step());
    BlockWindows windows = bands_.windows(phase_, band, source);
    if (band + 1 < operands[0].dims[0] * bands_.per_image())
      windows.upcoming = {bytes_of(operands[0], bands_.source_of(band + 1)),
                          bytes_of(operands[1], bands_.pixels_of(band + 1))};
    add_kernel_gradient(windows, cotangents, bands_.own_block_step(), sum);
  }

  GroupedBands bands_;
  GroupedBands::Phase phase_;
  std::int64_t floats_;
  SplitSum split_;
  int height_ = 1;
};

}  // namespace

bool suits_grouped_kernels(const Node& convolution) {
  const Convolution& op = *op_within<Convolution>(convolution);
  return op.groups > 1 && GroupedBands(convolution, false).is_suitable(op);
}

void lower_grouped(const StoredProduct& stored, const Epilogue& epilogue, Lowering& lowering) {
  const Node& node = *stored.product;
  const GroupedBands bands(node, stored.is_bfloat16() && has_bfloat16());
  const auto add = [&](Step step, std::size_t result) {
    step.name = node.op->name();
    step.implementation = cat("groups on Highway ", simd_name());
    lowering.add(stored.complete(std::move(step), epilogue, result));
  };
  if (op_within<Convolution>(node)->computes() != Convolution::kernel)
    return add(grouped_step(bands, stored, epilogue, lowering), 0);

  constexpr std::int64_t kRunPixels =
      2048;  // to pay for a kernel of its own, and yet leave threads their share
  const SummedRows images = SummedRows::of(node, node.inputs[0].dim(0).size());
  const Excerpt band = bands.pixels_of(0);
  const Runs runs{bands.per_image(), ceil_div(kRunPixels, band.rows * band.columns)};
  for (std::size_t result = 0; result < images.results.size(); ++result) {
    const GroupedGradient kernel(bands, images.order(result, runs),
                                 element_count(dims_of(node.types[0].shape)), lowering.threads());
    add({.inputs = stored.inputs, .kernel = kernel, .scratch_bytes = kernel.scratch_bytes()}, result);
  }
}

}  // namespace lockstep::detail::inline libaccel::cpu

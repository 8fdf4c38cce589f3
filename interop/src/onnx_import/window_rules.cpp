// Convolutions and pooling, over one to three axes.

#include <algorithm>
#include <cmath>

#include "lockstep/detail/ops/pooling.h"
#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

constexpr std::int64_t kLongestSide = 1 << 20;

/// A window's way along one axis.
struct Track {
  std::int64_t size = 1, kernel = 1, stride = 1, dilation = 1, before = 0, after = 0;
  std::int64_t count = 1;  ///< of the window's places

  std::int64_t reach() const { return (kernel - 1) * dilation + 1; }
  /// The cells past the axis that the last window covers.
  std::int64_t overhang() const {
    return std::max<std::int64_t>((count - 1) * stride + reach() - before - size, 0);
  }
  bool pads_as_same() const { return count == ceil_div(size, stride) && before == (before + overhang()) / 2; }
};
using Tracks = std::vector<Track>;

Dims window_list(const Call& call, const char* name, std::size_t length, std::int64_t least) {
  Dims list = call.has_attribute(name) ? call.get<Dims>(name) : Dims(length, least);
  if (list.size() != length || std::ranges::min(list) < least || std::ranges::max(list) > kLongestSide)
    reject("found the ", name, ' ', list, " for an input of ", call[0].shape());
  return list;
}

void place_windows(Track& track, const Call& call) {
  const auto& rule = call.get<std::string>("auto_pad");
  if (rule.starts_with("SAME")) {
    const std::int64_t missing = std::max<std::int64_t>(
        (ceil_div(track.size, track.stride) - 1) * track.stride + track.reach() - track.size, 0);
    track.before = rule == "SAME_UPPER" ? missing / 2 : missing - missing / 2;
    track.after = missing - track.before;
  }
  const bool rounds_up = call.flag("ceil_mode") && rule == "NOTSET";
  const std::int64_t room =
      track.before + track.size + track.after - track.reach() + (rounds_up ? track.stride - 1 : 0);
  if (room < 0 || track.size < 1) reject("its window does not fit in ", call[0].shape());
  track.count = room / track.stride + 1;
  if (rounds_up && (track.count - 1) * track.stride >= track.before + track.size) --track.count;
}

/// A sequence gets a first track, on which it is an image of one row.
Tracks tracks_of(const Call& call, const Dims& kernel) {
  const Shape shape = call[0].shape();
  const std::size_t axes = kernel.size();
  if (axes < 1 || axes > 3 || shape.size() != axes + 2 || std::ranges::min(kernel) < 1 ||
      std::ranges::max(kernel) > kLongestSide)
    reject("a window of ", kernel, " does not go with an input of ", shape);
  const Dims strides = window_list(call, "strides", axes, 1),
             dilations = window_list(call, "dilations", axes, 1),
             pads = window_list(call, "pads", 2 * axes, 0);
  Tracks tracks(axes == 1 ? 1 : 0);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    tracks.push_back({shape[axis + 2].size(), kernel[axis], strides[axis], dilations[axis], pads[axis],
                      pads[axis + axes]});
    if (tracks.back().size > kLongestSide) reject("an input of ", shape, " is too large");
    if (call.op != "ConvTranspose") place_windows(tracks.back(), call);
  }
  return tracks;
}

Tensor images_of(const Value& x) {
  const Tensor last = x.as(channels_last(x.rank()));
  return x.rank() == 3 ? expand_dims(last, 1) : last;
}

Value from_images(const Call& call, const Tensor& images) {
  return {call[0].rank() == 3 ? squeeze(images, {1}) : images, channels_last(call[0].rank())};
}

/// From [a, b, window...] to [window..., b, a].
Tensor kernel_of(const Value& weights) {
  Axes order = first_axes(weights.rank());
  std::swap(order[0], order[1]);
  std::rotate(order.begin(), order.begin() + 2, order.end());
  return weights.rank() == 3 ? expand_dims(weights.as(order), 0) : weights.as(order);
}

Dims window_of_weights(const Value& weights) {
  const Dims dims = dims_of(weights.shape());
  return {dims.begin() + std::min<std::int64_t>(weights.rank(), 2), dims.end()};
}

Tensor convolved(Tensor x, const Tensor& kernel, const Tracks& t, std::int64_t groups) {
  const Padding padding = std::ranges::all_of(t, &Track::pads_as_same) ? Padding::same : Padding::valid;
  for (std::int64_t axis = 1; const Track& track : t) {
    if (padding == Padding::valid) x = pad(x, axis++, track.before, track.overhang());
  }
  if (t.size() == 2)
    return conv2d(x, kernel, {{t[0].stride, t[1].stride}, padding, {t[0].dilation, t[1].dilation}, groups});
  constexpr std::int64_t kDeepestKernel = 64;  // each plane of it is a convolution of its own
  if (t[0].kernel > kDeepestKernel) reject("its kernel is more than ", kDeepestKernel, " deep");
  return conv3d(x, kernel,
                {{t[0].stride, t[1].stride, t[2].stride},
                 padding,
                 {t[0].dilation, t[1].dilation, t[2].dilation},
                 groups});
}

Value with_channel_bias(const Call& call, const Tensor& images) {
  return from_images(call, call.has(2) ? images + call[2].as({0}) : images);
}

Value convolution(const Call& call) {
  const Tracks tracks = tracks_of(call, window_of_weights(call[1]));
  return with_channel_bias(call,
                           convolved(images_of(call[0]), kernel_of(call[1]), tracks, call.get("group")));
}

Value transposed_convolution(const Call& call) {
  const Dims window = window_of_weights(call[1]);
  const Tracks t = tracks_of(call, window);
  if (t.size() != 2) reject("it is over three axes");
  Dims extra = window_list(call, "output_padding", window.size(), 0);
  extra.insert(extra.begin(), 2 - extra.size(), 0);
  Tensor y = conv2d_transpose(
      images_of(call[0]), kernel_of(call[1]),
      {{t[0].stride, t[1].stride}, Padding::valid, {t[0].dilation, t[1].dilation}, call.get("group"), 0});
  for (const int axis : {0, 1}) y = with_margins(y, axis + 1, -t[axis].before, extra[axis] - t[axis].after);
  return with_channel_bias(call, y);
}

/// Pools one axis after another, by joining a slice for each tap. It serves where our kernels do not.
Tensor pooled_by_slices(Tensor x, const Tracks& tracks, double padding,
                        const std::function<Tensor(const Tensor&, const Tensor&)>& join) {
  constexpr std::int64_t kMostTaps = 64;
  for (std::int64_t axis = 0; const Track& track : tracks) {
    if (track.kernel > kMostTaps) reject("its window is more than ", kMostTaps, " long");
    const Tensor wide = with_margins(x, ++axis, track.before, track.overhang(), padding);
    for (std::int64_t tap = 0; tap < track.kernel; ++tap) {
      const std::int64_t first = tap * track.dilation;
      const Tensor cells =
          strided_slice(wide, axis, {first, first + (track.count - 1) * track.stride + 1, track.stride});
      x = tap == 0 ? cells : join(x, cells);
    }
  }
  return x;
}

Value max_pooling(const Call& call) {
  const Tracks tracks = tracks_of(call, call.get<Dims>("kernel_shape"));
  const Tensor x = images_of(call[0]);
  const auto is_plain = [](const Track& track) {
    return track.dilation == 1 && std::max(track.before, track.overhang()) < track.kernel;
  };
  if (tracks.size() != 2 || !std::ranges::all_of(tracks, is_plain))
    return from_images(call, pooled_by_slices(x, tracks, -HUGE_VAL, maximum));
  const auto both = [&](std::int64_t Track::* field) { return Dims{tracks[0].*field, tracks[1].*field}; };
  return from_images(call, max_pool(x, {both(&Track::size), both(&Track::kernel), both(&Track::count),
                                        both(&Track::stride), both(&Track::dilation), both(&Track::before)}));
}

/// For each window along a track, one over the number of its cells that count.
Array cell_shares(const Track& track, bool counts_padding, std::int64_t later_axes) {
  // Cells past the padding never count in PyTorch, which has no dilation here. In ONNX's reference they do.
  if (counts_padding && track.overhang() > track.after && track.dilation > 1)
    reject("with dilations, ceil_mode and count_include_pad together, runtimes differ in their results");
  Dims dims(later_axes + 1, 1);
  dims.front() = track.count;
  Array shares(DType::float64, dims);
  const std::int64_t low = counts_padding ? -track.before : 0,
                     high = track.size + (counts_padding ? track.after : 0);
  for (std::int64_t at = 0; at < track.count; ++at) {
    const auto taps_below = [&, start = at * track.stride - track.before](std::int64_t end) {
      return std::min(ceil_div(std::max<std::int64_t>(end - start, 0), track.dilation), track.kernel);
    };
    shares.set(at, 1 / static_cast<double>(taps_below(high) - taps_below(low)));
  }
  return shares;
}

Value average_pooling(const Call& call) {
  const Tracks tracks = tracks_of(call, call.get<Dims>("kernel_shape"));
  const Tensor x = images_of(call[0]);
  const Tensor sums =
      tracks.size() == 2 ? convolved(x, full({tracks[0].kernel, tracks[1].kernel, 1, x.dim(3)}, 1, x.dtype()),
                                     tracks, x.dim(3).size())
                         : pooled_by_slices(x, tracks, 0, std::plus());
  Tensor shares = constant(1, x.dtype());
  for (std::int64_t later_axes = std::ssize(tracks); const Track& track : tracks)
    shares =
        shares * constant(cell_shares(track, call.flag("count_include_pad"), later_axes--).cast(x.dtype()));
  return from_images(call, sums * shares);
}

}  // namespace

Rules window_rules() {
  return {{"Conv", convolution,
           "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides"},
          {"ConvTranspose", transposed_convolution,
           "auto_pad=NOTSET|VALID dilations group kernel_shape output_padding pads strides"},
          {"MaxPool", max_pooling,
           "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations kernel_shape pads strides"},
          {"AveragePool", average_pooling,
           "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode count_include_pad dilations kernel_shape "
           "pads strides"}};
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

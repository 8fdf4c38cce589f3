#include <algorithm>
#include <cmath>

#include "lockstep/detail/ops/along_axis.h"
#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

/// How one axis is resized.
class Stretch {
 public:
  Stretch(const Call& call, std::int64_t length, std::int64_t size, double scale)
      : call_(call),
        mode_(call.get<std::string>("mode")),
        coordinates_(text("coordinate_transformation_mode", "asymmetric")),
        length_(length),
        size_(size),
        scale_(scale) {
    constexpr std::int64_t kLongest = 1 << 16;
    if (length < 1 || size < 1 || size > kLongest) reject("cannot resize an axis of ", length, " to ", size);
  }

  /// Whether resize() gives the same, with its faster kernel.
  bool is_ours() const {
    const bool is_exact = scale_ * static_cast<double>(length_) == static_cast<double>(size_);
    if (mode_ == "linear") return is_exact && coordinates_.ends_with("half_pixel") && size_ > 1;
    for (std::int64_t at = 0; at < size_; ++at) {
      if (mode_ != "nearest" || nearest(at) != (2 * at + 1) * length_ / (2 * size_)) return false;
    }
    return true;
  }

  Tensor applied(const Tensor& x, std::int64_t axis) const {
    const std::int64_t taps = mode_ == "nearest" ? 1 : mode_ == "linear" ? 2 : 4;
    Dims dims(x.rank() - axis, 1);
    dims.front() = size_;
    Tensor total;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      Dims positions(size_);
      Array weights(x.dtype(), dims);
      for (std::int64_t at = 0; at < size_; ++at) {
        const std::int64_t cell =
            taps == 1 ? nearest(at) : std::llround(std::floor(source(at))) + tap + 1 - taps / 2;
        positions[at] = std::clamp<std::int64_t>(cell, 0, length_ - 1);
        weights.set(at, weight(std::abs(static_cast<double>(cell) - source(at))));
      }
      const Tensor cells = take(x, constant(Array({size_}, positions)), axis);
      if (taps == 1) return cells;
      if (!is_floating(x.dtype())) reject("it mixes integers");
      total = total ? total + cells * constant(weights) : cells * constant(weights);
    }
    return total;
  }

 private:
  /// Early versions lack the attribute, and act as `before`.
  std::string text(const char* name, const char* before) const {
    return call_.has_attribute(name) ? call_.get<std::string>(name) : before;
  }

  double source(std::int64_t position) const {
    const auto at = static_cast<double>(position);
    if (coordinates_ == "asymmetric") return at / scale_;
    if (size_ == 1 && coordinates_ != "half_pixel") return 0;
    if (coordinates_ != "align_corners") return (at + 0.5) / scale_ - 0.5;
    return at * static_cast<double>(length_ - 1) / static_cast<double>(size_ - 1);
  }

  std::int64_t nearest(std::int64_t position) const {
    const std::string rule = text("nearest_mode", "floor");
    const double at = source(position);
    const double whole = rule == "floor"               ? std::floor(at + 1e-9)
                         : rule == "ceil"              ? std::ceil(at - 1e-9)
                         : rule == "round_prefer_ceil" ? std::floor(at + 0.5 + 1e-9)
                                                       : std::ceil(at - 0.5 - 1e-9);
    return std::clamp<std::int64_t>(std::llround(whole), 0, length_ - 1);
  }

  double weight(double distance) const {
    if (mode_ != "cubic") return 1 - distance;
    const double slope = call_.get<double>("cubic_coeff_a");
    if (distance < 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
    return (((distance - 5) * distance + 8) * distance - 4) * slope;
  }

  const Call& call_;
  std::string mode_, coordinates_;
  std::int64_t length_, size_;
  double scale_;
};

/// The new size and the scale of each axis that changes, by its place in the stored tensor.
std::map<std::int64_t, std::pair<std::int64_t, double>> new_sizes(const Call& call) {
  const Value& x = call[0];
  const Axes axes = call.has_attribute("axes") ? call.get<Dims>("axes") : first_axes(x.rank());
  const Shape sizes = call.has(3) ? call.sizes_at(3) : Shape();
  const Array scales = sizes.empty() ? call.constant_at(call.version < 11 ? 1 : 2) : Array();
  if (std::max(std::ssize(sizes), scales.size()) != std::ssize(axes))
    reject("expected a size or scale for each of the axes ", axes);
  std::map<std::int64_t, std::pair<std::int64_t, double>> changes;
  for (std::int64_t at = 0; at < std::ssize(axes); ++at) {
    const Dim own = x.stored.dim(x.place(axes[at]));
    if (sizes.empty() ? scales.at(at) == 1
                      : sizes[at] == own || sizes[at] == Dim(own.at_batch(call.fixed_batch)))
      continue;
    const auto length = static_cast<double>(own.size());
    const double scale = sizes.empty() ? scales.at(at) : static_cast<double>(sizes[at].size()) / length;
    // Runtimes multiply in float32, and so reach 7 from 10 times 0.7.
    const std::int64_t size =
        sizes.empty() ? convert<std::int64_t>(static_cast<float>(length * scale)) : sizes[at].size();
    const bool aligns_corners = call.has_attribute("coordinate_transformation_mode") &&
                                call.get<std::string>("coordinate_transformation_mode") == "align_corners";
    if (aligns_corners && std::abs(length * scale - static_cast<double>(size)) > 1e-3)
      reject("with align_corners and a scale that gives no whole size, runtimes differ in their results");
    changes[x.place(axes[at])] = {size, scale};
  }
  return changes;
}

Value resized(const Call& call) {
  const auto changes = new_sizes(call);
  Tensor x = call[0].stored;
  bool is_ours = x.rank() == 4;
  std::map<std::int64_t, Stretch> stretches;
  for (const auto& [axis, change] : changes) {
    const Stretch& stretch =
        stretches.try_emplace(axis, call, x.dim(axis).size(), change.first, change.second).first->second;
    is_ours = is_ours && (axis == 1 || axis == 2) && stretch.is_ours();
  }
  if (is_ours) {
    const auto size = [&](std::int64_t axis) {
      return changes.contains(axis) ? changes.at(axis).first : x.dim(axis).size();
    };
    const bool is_linear = call.get<std::string>("mode") == "linear";
    return call[0].like(
        resize(x, {size(1), size(2)}, {is_linear ? Interpolation::bilinear : Interpolation::nearest}));
  }
  for (const auto& [axis, stretch] : stretches) x = stretch.applied(x, axis);
  return call[0].like(x);
}

Value sampled(const Call& call) {
  const bool is_nearest = call.get<std::string>("mode") == "nearest";
  return {grid_sample(call[0].as(channels_last(4)), call[1].plain(),
                      {is_nearest ? Interpolation::nearest : Interpolation::bilinear,
                       call.get<std::string>("padding_mode") == "zeros" ? Border::zeros : Border::edge,
                       call.flag("align_corners")}),
          channels_last(4)};
}

}  // namespace

Rules resize_rules() {
  return {{"Resize", resized,
           "axes cubic_coeff_a extrapolation_value mode=nearest|linear|cubic "
           "coordinate_transformation_mode=half_pixel|pytorch_half_pixel|align_corners|asymmetric "
           "nearest_mode=floor|ceil|round_prefer_floor|round_prefer_ceil"},
          {"Upsample", resized, "mode=nearest|linear"},
          {"GridSample", sampled, "align_corners mode=linear|bilinear|nearest padding_mode=zeros|border"}};
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

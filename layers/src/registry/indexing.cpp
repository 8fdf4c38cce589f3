#include "registry/indexing.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "lockstep/detail/setting.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline liblayers {
namespace {

Tensor at_position(const Tensor& x, std::int64_t axis, std::int64_t position) {
  const std::int64_t size = x.dim(axis).size();
  if (position < -size || position >= size)
    reject("axis ", axis, " of ", x.shape(), " has no position ", position);
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(slice(x, axis, position < 0 ? position + size : position, 1), shape);
}

/// The elements from 0 on that are `step` apart.
Tensor strided(const Tensor& x, std::int64_t axis, std::int64_t step) {
  const std::int64_t size = x.dim(axis).size();
  if (step == 1 || size == 0) return x;
  step = std::min(step, size);
  Shape blocks = x.shape();
  blocks[axis] = ceil_div(size, step);
  blocks.insert(blocks.begin() + axis + 1, step);
  return at_position(reshape(pad(x, axis, 0, blocks[axis].size() * step - size), blocks), axis + 1, 0);
}

Tensor in_range(const Tensor& x, std::int64_t axis, std::string_view range) {
  std::vector<std::optional<std::int64_t>> bounds;
  for (const auto bound : std::views::split(range, ':'))
    bounds.push_back(bound.empty() ? std::nullopt
                                   : std::optional(Setting::scalar({bound.begin(), bound.end()}).integer()));
  const std::int64_t step =
      bounds.size() == 3 ? std::max<std::int64_t>(bounds[2].value_or(1), -(1LL << 62)) : 1;
  if (bounds.size() > 3 || step == 0) reject("expected a range as start:stop:step, found '", range, "'");
  if (!bounds[0] && !bounds[1] && step == 1) return x;
  // A backward range is a forward one of the flipped axis.
  const std::int64_t size = x.dim(axis).size();
  const auto place = [&](std::optional<std::int64_t> bound, std::int64_t fallback) {
    if (!bound) return fallback;
    const std::int64_t position = std::clamp<std::int64_t>(*bound < 0 ? *bound + size : *bound, -1, size);
    return std::clamp<std::int64_t>(step < 0 ? size - 1 - position : position, 0, size);
  };
  const std::int64_t start = place(bounds[0], 0);
  const std::int64_t count = std::max<std::int64_t>(place(bounds[1], size) - start, 0);
  return strided(slice(step < 0 ? flip(x, axis) : x, axis, start, count), axis, std::abs(step));
}

}  // namespace

Tensor indexed(Tensor x, const std::vector<std::string>& parts) {
  const std::int64_t named =
      std::ssize(parts) - std::ranges::count(parts, "...") - std::ranges::count(parts, "new");
  const std::int64_t others = x.rank() - named;
  if (others < 0 || std::ranges::count(parts, "...") > 1)
    reject("cannot index ", x.shape(), " by [", join(parts), ']');
  std::int64_t axis = 0;
  for (const std::string& part : parts) {
    if (part == "...") {
      axis += others;
    } else if (part == "new") {
      x = expand_dims(x, axis++);
    } else if (part.find(':') != std::string::npos) {
      x = in_range(x, axis++, part);
    } else {
      x = at_position(x, axis, Setting::scalar(part).integer());
    }
  }
  return x;
}

}  // namespace lockstep::detail::inline liblayers

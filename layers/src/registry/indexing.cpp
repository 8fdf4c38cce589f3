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
  return squeeze(slice(x, axis, position < 0 ? position + size : position, 1), {axis});
}

Tensor in_range(const Tensor& x, std::int64_t axis, std::string_view range) {
  std::vector<std::optional<std::int64_t>> bounds;
  for (const auto bound : std::views::split(range, ':'))
    bounds.push_back(bound.empty() ? std::nullopt
                                   : std::optional(Setting::scalar({bound.begin(), bound.end()}).integer()));
  const std::int64_t step = bounds.size() == 3 ? bounds[2].value_or(1) : 1;
  if (bounds.size() > 3 || step == 0) reject("expected a range as start:stop:step, found '", range, "'");
  return strided_slice(x, axis, {bounds[0], bounds[1], step});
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

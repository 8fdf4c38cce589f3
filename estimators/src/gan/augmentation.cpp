#include "lockstep/detail/node.h"
#include "lockstep/detail/text.h"
#include "lockstep/gan_losses.h"
#include "lockstep/ops.h"
#include "lockstep/summary.h"

namespace lockstep::gan {
namespace {

/// One number in [0, 1) for each image, as [batch, 1, 1].
Tensor draw(const Scope& scope, const Tensor& images) {
  return random_uniform(scope.random(), {images.dim(0), 1, 1}, images.dtype());
}

/// The same, for a whole number below `count`.
Tensor draw_below(const Scope& scope, const Tensor& images, std::int64_t count) {
  return cast(cast(draw(scope, images) * static_cast<double>(count), DType::int32), images.dtype());
}

Tensor positions(const Dims& dims, DType dtype) {
  return constant(Array(dims, detail::first_axes(element_count(dims))).cast(dtype));
}

Tensor recolour(const Scope& scope, const Tensor& images) {
  const auto amount = [&] { return expand_dims(draw(scope, images), 3); };
  const Tensor lit = images + (amount() - 0.5);
  const Tensor grey = mean(lit, {3}, true);
  const Tensor saturated = (lit - grey) * (amount() * 2) + grey;
  const Tensor level = mean(grey, {1, 2}, true);
  return (saturated - level) * (amount() + 0.5) + level;
}

/// Each image has a shift of its own, so it is multiplied by a matrix with ones on one diagonal.
Tensor shift_rows(const Scope& scope, const Tensor& images) {
  const std::int64_t rows = images.dim(1).size();
  const std::int64_t reach = (rows + 4) / 8;
  const Tensor shift = draw_below(scope, images, 2 * reach + 1) - static_cast<double>(reach);
  const Tensor diagonals = positions({rows, 1}, images.dtype()) - positions({1, rows}, images.dtype());
  const Tensor matrices = cast(equal(diagonals, shift), images.dtype());
  return reshape(matmul(matrices, reshape(images, {images.dim(0), rows, -1})), images.shape());
}

Tensor translate(const Scope& scope, const Tensor& images) {
  const Axes swapped = {0, 2, 1, 3};
  return transpose(shift_rows(scope, transpose(shift_rows(scope, images), swapped)), swapped);
}

Tensor cut_out(const Scope& scope, const Tensor& images) {
  // One inside a band of half the side, about a random centre.
  const auto band = [&](const Dims& dims) {
    const std::int64_t side = element_count(dims);
    const Tensor distance = abs(positions(dims, images.dtype()) + 0.25 - draw_below(scope, images, side + 1));
    return cast(less(distance, static_cast<double>(side) / 4), images.dtype());
  };
  const Tensor rows = band({images.dim(1).size(), 1});
  const Tensor columns = band({1, images.dim(2).size()});
  return images * expand_dims(1 - rows * columns, 3);
}

Variable state(const Scope& scope, const char* name) {
  return scope.in("augmentation", Reuse::automatic).variable(name, {}, DType::float32, {.trainable = false});
}

}  // namespace

Tensor augment(const Scope& scope, const Tensor& images, const Augmentation& augmentation,
               const Tensor& chance) {
  if (!augmentation.color && !augmentation.translation && !augmentation.cutout) return images;
  if (images.rank() != 4)
    detail::reject("augmentation takes pictures of [batch, height, width, channels], found ", images.shape());
  const Scope own = scope.in("augmentation");
  const detail::OriginGuard origin({.layer = own.path()});
  Tensor result = images;
  for (const auto& [is_on, change] : {std::pair{augmentation.color, &recolour},
                                      {augmentation.translation, &translate},
                                      {augmentation.cutout, &cut_out}}) {
    if (!is_on) continue;
    const Tensor changed = change(own, result);
    result = chance ? select(less(expand_dims(draw(own, images), 3), cast(chance, images.dtype())), changed,
                             result)
                    : changed;
  }
  return result;
}

Tensor AdaptiveAugmentation::chance(const Scope& scope) { return state(scope, "chance").value(); }

void AdaptiveAugmentation::adapt(const Scope& scope, Loss loss, const Tensor& real,
                                 const Tensor& fake) const {
  constexpr double kSmoothedSteps = 4;
  if (!(target > 0 && target < 1) || images < 1)
    detail::reject("expected a target in (0, 1) and 1 or more images, found ", target, " and ", images);
  const bool has_boundary = !compares_with_real(loss) && loss != Loss::wasserstein;
  const Tensor margins = has_boundary ? real - (loss == Loss::least_squares ? 0.5 : 0) : real - fake;
  const Variable signs = state(scope, "mean_sign"), own = state(scope, "chance");
  signs.assign(signs.value() + (mean(cast(sign(margins), DType::float32)) - signs.value()) / kSmoothedSteps);
  add_summary(scope.in("augmentation"), "chance", Summary::scalar(own.value()));
  const Tensor pace = element_count({real.dim(0)}, DType::float32) / static_cast<double>(images);
  own.assign(clip(own.value() + sign(signs.value() - target) * pace, 0, 1));
}

}  // namespace lockstep::gan

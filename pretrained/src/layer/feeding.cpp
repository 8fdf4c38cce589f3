#include "layer/feeding.h"

#include <algorithm>

#include "lockstep/detail/images.h"
#include "lockstep/detail/input_needs.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libpretrained {
namespace {

bool counts_colours(std::int64_t size) { return size == 1 || size == 3; }

bool holds_pictures(const Tensor& x) {
  return x.rank() > 2 && is_image(dims_of({x.shape().begin() + 1, x.shape().end()}));
}

}  // namespace

Tensor fed_pictures(const Scope& scope, Tensor x, const Setting& pictures, const Dims& size) {
  if (!holds_pictures(x))
    reject("the network takes pictures, as [batch, height, width, channels], but found ", x.shape());
  if (pictures) need_pixels(scope, x, InputNeeds::Pixels::unit);
  x = cast(x.rank() == 3 ? expand_dims(x, -1) : x, scope.float_type());
  const auto wanted = [&](std::int64_t axis) {
    return size[axis - 1] < 0 ? x.dim(axis).size() : size[axis - 1];
  };
  const bool is_bicubic = pictures["fit"] && pictures["fit"]["filter"].text() == "bicubic";
  x = resize(x, {wanted(1), wanted(2)},
             {is_bicubic ? Interpolation::bicubic : Interpolation::bilinear, true});
  if (x.dim(3) == Dim(1)) x = broadcast_to(x, {x.dim(0), x.dim(1), x.dim(2), wanted(3)});
  if (!pictures) return x;
  const auto by_channel = [&](const char* key) {
    const std::vector<double> values = pictures[key].numbers();
    return constant(Array({std::ssize(values)}, values).cast(x.dtype()));
  };
  const double scale = pictures["scale"].number();
  return (x - by_channel("mean") / scale) * (scale / by_channel("std"));
}

Masked fed_text(const Scope& scope, const Tensor& x, const Setting& text) {
  const std::int64_t limit = text["limit"].integer();
  const Tensor ids =
      need_tokens(scope, x, text["tokenizer"].text(), std::min(x.shape().back().factor(), limit));
  if (ids.dim(1).size() > limit)
    reject("the network takes at most ", limit, " tokens, but found ", ids.dim(1));
  // Only the last ids are padding: a text may spell that token out.
  const Tensor is_text = cast(not_equal(ids, text["padding_id"].number()), scope.float_type());
  return {ids, greater(cumsum(is_text, 1, true), 0)};
}

bool takes_channels_first(const Import& file) {
  if (!file.is_onnx() || file.inputs().empty()) return false;
  const Dims& dims = file.inputs().front().dims;
  return dims.size() == 3 && (counts_colours(dims[0]) || !counts_colours(dims[2]));
}

std::optional<Dims> picture_size(const Import& file) {
  if (file.inputs().size() != 1 || file.inputs().front().dims.size() != 3) return std::nullopt;
  Dims size = file.inputs().front().dims;
  if (takes_channels_first(file)) std::ranges::rotate(size, size.begin() + 1);
  return counts_colours(size[2]) || size[2] < 0 ? std::optional(size) : std::nullopt;
}

std::pair<Tensors, Tensor> fed_to_file(const Scope& scope, const Import& file, const Setting& description,
                                       Tensors given) {
  if (description["text"] && given.size() == 1) {
    const auto [ids, mask] = fed_text(scope, given.front(), description["text"]);
    given.clear();
    for (const ImportedModel::Input& input : file.inputs()) {
      if (input.name != "input_ids" && input.name != "attention_mask" && input.name != "token_type_ids")
        reject("the network has the input '", input.name, "', which cannot be made from text");
      given.push_back(input.name == "input_ids"        ? ids
                      : input.name == "attention_mask" ? mask
                                                       : full(ids.shape(), 0, input.dtype));
    }
    return {given, mask};
  }
  for (const Tensor& x : given) {
    if (file.is_trained()) need_pixels(scope, x, InputNeeds::Pixels::stated);
  }
  if (const std::optional<Dims> size = picture_size(file);
      size && given.size() == 1 && holds_pictures(given.front())) {
    const Tensor pictures = fed_pictures(scope, given.front(), description["pictures"], *size);
    given = {takes_channels_first(file) ? transpose(pictures, {0, 3, 1, 2}) : pictures};
    if (!is_floating(file.inputs().front().dtype))
      given = {cast(round(given.front()), file.inputs().front().dtype)};
  }
  return {given, {}};
}

}  // namespace lockstep::detail::inline libpretrained

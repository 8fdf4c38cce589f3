// Layers that bring images to one size.

#include "lockstep/random.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

Size2d size_to_make(const LayerCall& call, const Tensor& images) {
  require_rank(images, 4, "[batch, height, width, channels]");
  return {call["height"].integer(), call["width"].integer()};
}

bool holds(const Tensor& images, Size2d size) {
  return images.dim(1).size() >= size.height && images.dim(2).size() >= size.width;
}

Tensor centre_of(const Tensor& images, Size2d size) {
  const Tensor rows = slice(images, 1, (images.dim(1).size() - size.height) / 2, size.height);
  return slice(rows, 2, (images.dim(2).size() - size.width) / 2, size.width);
}

/// The largest centre that has the aspect ratio of `size`.
Tensor in_aspect_ratio(const Tensor& images, Size2d size) {
  const std::int64_t height = images.dim(1).size(), width = images.dim(2).size();
  return centre_of(images, {std::clamp<std::int64_t>(width * size.height / size.width, 1, height),
                            std::clamp<std::int64_t>(height * size.width / size.height, 1, width)});
}

Tensor centre_cropped(const Tensor& images, Size2d size) {
  return holds(images, size) ? centre_of(images, size) : resize(in_aspect_ratio(images, size), size);
}

Tensor randomly_cropped(const Scope& scope, Tensor images, Size2d size) {
  for (const std::int64_t axis : {1, 2}) {
    const std::int64_t kept = axis == 1 ? size.height : size.width;
    const Tensor first =
        random_integers(scope.random(), {images.dim(0), 1, 1, 1}, 0, images.dim(axis).size() - kept + 1);
    images = take_along_axis(
        images, first + reshape(arange(kept), axis == 1 ? Shape{kept, 1, 1} : Shape{kept, 1}), axis);
  }
  return images;
}

LayerOutputs random_crop(const LayerCall& call) {
  return LayerCall::without_mask(call.run([&](const Scope& own) {
    Tensor x = cast(call.input(), own.float_type());
    const Size2d size = size_to_make(call, x);
    if (own.training() && holds(x, size)) return randomly_cropped(own, x, size);
    const std::string otherwise = own.training() ? "resize" : call["outside_training"].text();
    if (otherwise == "keep") return x;
    return otherwise == "resize" ? resize(in_aspect_ratio(x, size), size) : centre_cropped(x, size);
  }));
}

LayerOutputs resizing(const LayerCall& call) {
  return LayerCall::without_mask(call.apply([&](const Tensor& x) {
    const Size2d size = size_to_make(call, x);
    return resize(call["crop_to_aspect_ratio"].boolean() ? in_aspect_ratio(x, size) : x, size,
                  {interpolation_of(call["interpolation"]), call["antialias"].boolean()});
  }));
}

schema::Fields with_size(schema::Fields fields) {
  const Schema side = positive().at_most(1 << 24);
  fields.insert(fields.begin(), {schema::required("height", side, "The new height."),
                                 schema::required("width", side, "The new width.")});
  return fields;
}

}  // namespace

LayerTypes crop_layers() {
  using schema::defaulted;
  return {
      {{"resizing",
        with_size(
            {defaulted("interpolation", schema::choice({"nearest", "bilinear", "bicubic"}), "bilinear",
                       "As in PyTorch."),
             switch_field("antialias", false, "Whether shrinking averages over all the pixels covered."),
             switch_field("crop_to_aspect_ratio", false, "Whether to crop first, and not to stretch.")})},
       resizing},
      {{"center_crop", with_size({})},
       [](const LayerCall& call) {
         return LayerCall::without_mask(
             call.apply([&](const Tensor& x) { return centre_cropped(x, size_to_make(call, x)); }));
       }},
      {{"random_crop", with_size({defaulted(
                           "outside_training", schema::choice({"center", "resize", "keep"}), "center",
                           "Whether it then crops the centre, resizes the image, or leaves it as it is.")})},
       random_crop}};
}

}  // namespace lockstep::detail::inline liblayers

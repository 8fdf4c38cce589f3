#include "lockstep/layers/augmentation.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

layers::Interval interval_of(const Setting& setting) {
  if (!setting.is_list()) return setting.number();
  return {setting.items()[0].number(), setting.items()[1].number()};
}

/// Keras's words, in which `reflect` repeats the outer pixel.
Border fill_of(const LayerCall& call) {
  const std::string mode = call["fill_mode"].text();
  return mode == "constant"  ? Border::zeros
         : mode == "nearest" ? Border::edge
         : mode == "wrap"    ? Border::wrap
                             : Border::symmetric;
}

LayerOutputs random_flip(const LayerCall& call) {
  const std::string mode = call["mode"].text();
  return LayerCall::without_mask(
      layers::random_flip(call.scope, call.input(), {mode != "vertical", mode != "horizontal", call.name()}));
}

LayerOutputs random_translation(const LayerCall& call) {
  return LayerCall::without_mask(
      layers::random_translation(call.scope, call.input(),
                                 {interval_of(call["height_factor"]), interval_of(call["width_factor"]),
                                  fill_of(call), interpolation_of(call["interpolation"]), call.name()}));
}

LayerOutputs random_rotation(const LayerCall& call) {
  return LayerCall::without_mask(layers::random_rotation(
      call.scope, call.input(),
      {interval_of(call["factor"]), fill_of(call), interpolation_of(call["interpolation"]), call.name()}));
}

LayerOutputs random_zoom(const LayerCall& call) {
  const auto width = call["width_factor"] ? std::optional(interval_of(call["width_factor"])) : std::nullopt;
  return LayerCall::without_mask(
      layers::random_zoom(call.scope, call.input(),
                          {interval_of(call["height_factor"]), width, fill_of(call),
                           interpolation_of(call["interpolation"]), call.name()}));
}

template <class Options>
LayerOutputs recoloured(Tensor (*layer)(const Scope&, const Tensor&, const Options&), const LayerCall& call) {
  return LayerCall::without_mask(
      layer(call.scope, call.input(),
            {interval_of(call["factor"]), interval_of(call["value_range"]), call.name()}));
}

schema::Fields only_in_training(schema::Fields fields) {
  for (schema::Field& field : fields) field = field.affects(schema::Effect::training);
  return fields;
}

schema::Fields warp_fields(schema::Fields fields) {
  fields.insert(fields.end(),
                {schema::defaulted("fill_mode", schema::choice({"constant", "nearest", "reflect", "wrap"}),
                                   "reflect", "What lies outside the image, as in Keras."),
                 schema::defaulted("interpolation", schema::choice({"nearest", "bilinear"}), "bilinear",
                                   "How points between pixels are read.")});
  return only_in_training(std::move(fields));
}

}  // namespace

LayerTypes augmentation_layers() {
  using schema::required;
  const Schema range = schema::either({not_negative(), schema::list(schema::number()).sized(2, 2)});
  const schema::Field value_range =
      schema::defaulted("value_range", schema::list(schema::number()).sized(2, 2), "[0, 1]",
                        "Black and white, to which the result is clipped.");
  return {
      {{"random_brightness",
        only_in_training(
            {required("factor", range, "What is added, as a share of the range."), value_range})},
       std::bind_front(recoloured<layers::RandomBrightnessOptions>, layers::random_brightness)},
      {{"random_contrast",
        only_in_training({required("factor", range, "The share by which the contrast grows."), value_range})},
       std::bind_front(recoloured<layers::RandomContrastOptions>, layers::random_contrast)},
      {{"random_flip", only_in_training({schema::defaulted(
                           "mode", schema::choice({"horizontal", "vertical", "horizontal_and_vertical"}),
                           "horizontal_and_vertical", "The directions.")})},
       random_flip},
      {{"random_translation",
        warp_fields({required("height_factor", range, "The shift down, as a share of the height."),
                     required("width_factor", range, "The shift right, as a share of the width.")})},
       random_translation},
      {{"random_rotation",
        warp_fields({required("factor", range, "The share of a whole turn, anticlockwise.")})},
       random_rotation},
      {{"random_zoom",
        warp_fields({required("height_factor", range, "A positive one zooms out."),
                     schema::optional("width_factor", range, "The default is the height's own draw.")})},
       random_zoom},
  };
}

}  // namespace lockstep::detail::inline liblayers

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {

void LayerCall::require_inputs(std::size_t least, std::size_t most) const {
  if (inputs.size() >= least && inputs.size() <= most) return;
  const std::string wanted = most == 1       ? "one input"
                             : least == most ? cat(most, " inputs")
                                             : cat(least, " or ", most, " inputs");
  reject("a '", settings["type"].text(), "' layer takes ", wanted, ", found ", inputs.size());
}

const Tensor& LayerCall::input() const {
  require_inputs(1, 1);
  return inputs.front().tensor;
}

Tensor LayerCall::apply(const std::function<Tensor(const Tensor&)>& function) const {
  return rearrange([&](const Tensor& x) { return function(cast(x, scope.float_type())); });
}

Tensor LayerCall::rearrange(const std::function<Tensor(const Tensor&)>& function) const {
  return run([&, &x = input()](const Scope& /*own*/) { return function(x); });
}

Tensor LayerCall::run(const std::function<Tensor(const Scope&)>& build) const {
  return layer(scope, settings["type"].text(), name(), build);
}

const LayerTypes& layer_types() {
  static const LayerTypes types = [] {
    LayerTypes all;
    for (const auto family : {basic_layers, activation_layers, convolution_layers, pooling_layers,
                              reshaping_layers, crop_layers, product_layers, category_layers, merging_layers,
                              normalization_layers, attention_layers, transformer_layers, recurrent_layers,
                              conditioning_layers, augmentation_layers, operation_layers, plugin_layers}) {
      for (LayerType& type : family()) all.push_back(std::move(type));
    }
    return all;
  }();
  return types;
}

Schema sizes(std::size_t axes) {
  const Schema size = positive().at_most(1 << 20);
  return schema::either({size, schema::list(size).sized(axes, axes)});
}

Dims sizes(const Setting& setting, std::size_t axes) {
  return setting.is_list() ? setting.integers() : Dims(axes, setting.integer());
}

Padding padding_of(const Setting& setting) { return enum_of<Padding>(setting, {"valid", "same", "causal"}); }

Interpolation interpolation_of(const Setting& setting) {
  return enum_of<Interpolation>(setting, {"nearest", "bilinear", "bicubic"});
}

schema::Field activation_field(const char* name, const char* fallback) {
  return schema::defaulted(name, activation_schema(), fallback, "An activation.");
}

schema::Field rate_field(const char* name, const char* doc) {
  return schema::defaulted(name, below_one(), "0", doc).affects(schema::Effect::training);
}

schema::Fields with_weight(schema::Fields fields, std::string_view weight, const char* initializer) {
  static const Schema initializers = initializer_schema();
  static const Schema regularizers = regularizer_schema();
  fields.push_back(
      schema::defaulted(cat(weight, "_initializer"), initializers, initializer, "Its first value.")
          .affects(schema::Effect::training));
  fields.push_back(schema::optional(cat(weight, "_regularizer"), regularizers, "Its penalty in the loss.")
                       .affects(schema::Effect::training));
  return fields;
}

schema::Fields with_bias(schema::Fields fields) {
  fields.push_back(switch_field("use_bias", true, "Whether to add a bias."));
  return with_weight(std::move(fields), "bias", "zeros");
}

Tensor numbers(const Setting& setting, DType dtype) {
  if (!setting.is_list()) return constant(setting.number(), dtype);
  Array values(dtype, {std::ssize(setting.items())});
  for (std::int64_t at = 0; const Setting& item : setting.items()) values.set(at++, item.number());
  return constant(std::move(values));
}

}  // namespace lockstep::detail::inline liblayers

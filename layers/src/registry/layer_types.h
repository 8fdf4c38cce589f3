// The registry of layer types. Each entry has a schema of its arguments and a builder that reads them.
#pragma once

#include <algorithm>
#include <functional>

#include "arguments.h"
#include "layers/layer.h"
#include "lockstep/activation.h"
#include "lockstep/detail/layer_graph.h"
#include "lockstep/detail/registries.h"

namespace lockstep::detail::inline liblayers {

using LayerOutputs = std::vector<Masked>;

/// A name, or one of the activation layers that have arguments and no weights.
Schema activation_schema();
Activation make_activation(const Setting& settings);

/// One use of a layer, as its builder sees it.
struct LayerCall {
  Scope scope;       ///< the parent of the layer's own scope
  Setting settings;  ///< checked, and with a `name`
  std::vector<Masked> inputs;
  Tensors initial_state;
  Tensor attention_mask;
  Dialect dialect;

  Setting operator[](std::string_view key) const { return settings[key]; }
  std::string name() const { return settings["name"].text(); }
  Activation activation(std::string_view key = "activation") const { return make_activation(settings[key]); }
  /// `weight` is what the key starts with, as in "kernel".
  Initializer initializer(std::string_view weight) const {
    return make_initializer(settings[cat(weight, "_initializer")]);
  }
  Regularizer regularizer(std::string_view weight) const {
    return make_regularizer(settings[cat(weight, "_regularizer")]);
  }

  void require_inputs(std::size_t least, std::size_t most) const;
  /// The only input. Rejects a call with several.
  const Tensor& input() const;
  const Tensor& mask() const { return inputs.front().mask; }

  /// Runs a function of the one input, cast to the float type, as the layer.
  Tensor apply(const std::function<Tensor(const Tensor&)>& function) const;
  /// As apply(), but without the cast, for a function that only moves elements.
  Tensor rearrange(const std::function<Tensor(const Tensor&)>& function) const;
  /// Runs any other code as the layer.
  Tensor run(const std::function<Tensor(const Scope&)>& build) const;

  LayerOutputs with_mask(const Tensor& output) const { return {{output, mask()}}; }
  static LayerOutputs without_mask(const Tensor& output) { return {{output}}; }
};

struct LayerType {
  schema::Variant schema;
  std::function<LayerOutputs(const LayerCall&)> build;
};
using LayerTypes = std::vector<LayerType>;

LayerTypes activation_layers();
LayerTypes attention_layers();
LayerTypes augmentation_layers();
LayerTypes basic_layers();
LayerTypes category_layers();
LayerTypes conditioning_layers();
LayerTypes convolution_layers();
LayerTypes crop_layers();
LayerTypes merging_layers();
LayerTypes normalization_layers();
LayerTypes operation_layers();
LayerTypes plugin_layers();
LayerTypes pooling_layers();
LayerTypes product_layers();
LayerTypes recurrent_layers();
LayerTypes reshaping_layers();
LayerTypes transformer_layers();
/// The layer types of all families.
const LayerTypes& layer_types();

using schema::one_or_more;
using schema::positive;
/// One size for all `axes`, or a list of one for each.
Schema sizes(std::size_t axes);
Dims sizes(const Setting& setting, std::size_t axes);
/// The same, as a number for a sequence, a Size2d for an image or a Size3d for a volume.
template <class Size>
Size window_size(const Setting& setting) {
  const Dims given = setting.integers();
  if constexpr (std::is_integral_v<Size>) {
    return given.front();
  } else if constexpr (std::is_same_v<Size, Size3d>) {
    return {given.front(), given[given.size() / 2], given.back()};
  } else {
    return {given.front(), given.back()};
  }
}
/// The enumerator at the setting's place among `names`, which are the choices of its schema.
template <class Enum>
Enum enum_of(const Setting& setting, const std::vector<std::string>& names) {
  return static_cast<Enum>(std::ranges::find(names, setting.text()) - names.begin());
}
Padding padding_of(const Setting& setting);
Interpolation interpolation_of(const Setting& setting);
schema::Field activation_field(const char* name = "activation", const char* fallback = "linear");
schema::Field rate_field(const char* name, const char* doc);
/// `fields`, with the initializer and the regularizer of a weight.
schema::Fields with_weight(schema::Fields fields, std::string_view weight, const char* initializer);
/// `fields`, with `use_bias` and the bias as a weight.
schema::Fields with_bias(schema::Fields fields);

/// A number or a list of them, as a scalar or a vector.
Tensor numbers(const Setting& setting, DType dtype);

}  // namespace lockstep::detail::inline liblayers

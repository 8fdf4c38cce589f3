#include "arguments.h"
#include "lockstep/layers/basic.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

Activation relu_of(const Setting& settings) {
  ReluOptions options{.negative_slope = settings["negative_slope"].number(),
                      .threshold = settings["threshold"].number()};
  if (settings["max_value"]) options.max_value = settings["max_value"].number();
  return general_relu(options);
}

const Registry<Activation>& adjustable_activations() {
  static const Registry<Activation> types = {
      {{"relu",
        {schema::optional("max_value", not_negative(), "The largest result."),
         amount("negative_slope", 0, "The slope below the threshold."),
         amount("threshold", 0, "Where the input starts to pass.")}},
       relu_of},
      {{"thresholded_relu", {amount("theta", 1, "Where the input starts to pass.")}},
       [](const Setting& settings) { return general_relu({.threshold = settings["theta"].number()}); }},
      {{"leaky_relu", {amount("negative_slope", 0.3, "The slope below zero.")}},
       [](const Setting& settings) { return leaky_relu(settings["negative_slope"].number()); }},
      {{"elu", {real("alpha", 1, "The depth of the negative side.")}},
       [](const Setting& settings) { return elu(settings["alpha"].number()); }},
  };
  return types;
}

LayerOutputs softmax_layer(const LayerCall& call) {
  const std::int64_t axis = call["axis"].integers().front();
  return call.with_mask(call.apply([&](const Tensor& x) {
    if (!call.mask()) return softmax(x, axis);
    // A mask of steps says nothing of the features within one. Any other broadcasts, as in Keras.
    const bool of_steps = call.mask().rank() < x.rank() && call.mask().dim(0) == x.dim(0);
    if (of_steps && resolve_axis(axis, x.shape()) >= call.mask().rank()) return softmax(x, axis);
    const Tensor mask = of_steps ? aligned_mask(call.mask(), x) : cast(call.mask(), DType::boolean);
    return select(mask, softmax(select(mask, x, -1e9), axis), 0);
  }));
}

LayerOutputs prelu(const LayerCall& call) {
  return call.with_mask(layers::prelu(
      call.scope, call.input(),
      {call.initializer("alpha"), call.regularizer("alpha"), call["shared_axes"].integers(), call.name()}));
}

}  // namespace

Schema activation_schema() {
  static const Schema either =
      schema::either({schema::choice(activation_names()),
                      schema::tagged("type", schema::variants_of(adjustable_activations()))});
  return either;
}

Activation make_activation(const Setting& settings) {
  return settings.is_map() ? schema::entry_named(adjustable_activations(), settings["type"]).make(settings)
                           : Activation(settings.text());
}

LayerTypes activation_layers() {
  LayerTypes types = {
      {{"activation", {schema::required("activation", activation_schema(), "The function.")}},
       [](const LayerCall& call) { return call.with_mask(call.apply(call.activation())); }},
      {{"softmax",
        {schema::defaulted("axis",
                           schema::either({schema::integer(), schema::list(schema::integer()).sized(1, 1)}),
                           "-1", "The axis that sums to one.")}},
       softmax_layer},
      {{"prelu", with_weight({schema::optional("shared_axes", one_or_more(positive()),
                                               "Along these, elements have the same slope.")},
                             "alpha", "zeros")},
       prelu},
  };
  for (const RegistryEntry<Activation>& activation : adjustable_activations())
    types.push_back({activation.schema, [](const LayerCall& call) {
                       return call.with_mask(call.apply(make_activation(call.settings)));
                     }});
  return types;
}

}  // namespace lockstep::detail::inline liblayers

#include "lockstep/layers/basic.h"
#include "registry/layer_types.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;

LayerType element_wise(schema::Variant schema, Activation (*make)(const LayerCall&)) {
  return {std::move(schema), [make](const LayerCall& call) { return call.with_mask(call.apply(make(call))); }};
}

Activation relu_of(const LayerCall& call) {
  ReluOptions options{.negative_slope = call["negative_slope"].number(), .threshold = call["threshold"].number()};
  if (call["max_value"]) options.max_value = call["max_value"].number();
  return general_relu(options);
}

LayerOutputs softmax_layer(const LayerCall& call) {
  const std::int64_t axis = call["axis"].integers().front();
  return call.with_mask(call.apply([&](const Tensor& x) {
    // As in Keras, this layer broadcasts its mask from the last axis.
    const Tensor mask = call.mask() ? cast(call.mask(), DType::boolean) : Tensor();
    return mask ? select(mask, softmax(select(mask, x, -1e9), axis), 0) : softmax(x, axis);
  }));
}

LayerOutputs prelu(const LayerCall& call) {
  return call.with_mask(layers::prelu(call.scope, call.input(),
                                      {call.initializer("alpha"), call.regularizer("alpha"), call["shared_axes"].integers(), call.name()}));
}

}  // namespace

LayerTypes activation_layers() {
  const Schema amount = schema::number().at_least(0);
  return {
      element_wise({"activation", {schema::required("activation", schema::choice(activation_names()), "The function.")}},
                   [](const LayerCall& call) { return call.activation(); }),
      element_wise({"relu",
                    {schema::optional("max_value", amount, "The largest result."),
                     defaulted("negative_slope", amount, "0", "The slope below the threshold."),
                     defaulted("threshold", amount, "0", "Where the input starts to pass.")}},
                   relu_of),
      element_wise({"thresholded_relu", {defaulted("theta", amount, "1", "Where the input starts to pass.")}},
                   [](const LayerCall& call) { return general_relu({.threshold = call["theta"].number()}); }),
      element_wise({"leaky_relu", {defaulted("negative_slope", amount, "0.3", "The slope below zero.")}},
                   [](const LayerCall& call) { return leaky_relu(call["negative_slope"].number()); }),
      element_wise({"elu", {defaulted("alpha", schema::number(), "1", "The depth of the negative side.")}},
                   [](const LayerCall& call) { return elu(call["alpha"].number()); }),
      {{"softmax", {defaulted("axis", schema::either({schema::integer(), schema::list(schema::integer()).sized(1, 1)}), "-1", "The axis that sums to one.")}},
       softmax_layer},
      {{"prelu", with_weight({schema::optional("shared_axes", one_or_more(positive()), "Along these, elements have the same slope.")}, "alpha", "zeros")},
       prelu},
  };
}

}  // namespace lockstep::detail

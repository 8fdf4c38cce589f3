#include "lockstep/layers/conditioning.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

using schema::defaulted;

const std::vector<std::string>& statistics_names() {
  static const std::vector<std::string> names = {"batch", "group", "instance", "layer"};
  return names;
}

LayerOutputs modulated_conv2d(const LayerCall& call) {
  call.require_inputs(2, 2);
  return LayerCall::without_mask(
      layers::modulated_conv2d(call.scope, call.inputs[0].tensor, call.inputs[1].tensor,
                               {.filters = call["filters"].integer(),
                                .kernel_size = window_size<Size2d>(call["kernel_size"]),
                                .padding = padding_of(call["padding"]),
                                .demodulate = call["demodulate"].boolean(),
                                .activation = call.activation(),
                                .use_bias = call["use_bias"].boolean(),
                                .kernel_initializer = call.initializer("kernel"),
                                .bias_initializer = call.initializer("bias"),
                                .kernel_regularizer = call.regularizer("kernel"),
                                .bias_regularizer = call.regularizer("bias"),
                                .name = call.name()}));
}

LayerOutputs conditional_normalization(const LayerCall& call) {
  call.require_inputs(2, 2);
  const auto statistics = enum_of<layers::Statistics>(call["statistics"], statistics_names());
  if (call.mask() && statistics != layers::Statistics::layer)
    call["statistics"].reject("only layer statistics go with a mask");
  return call.with_mask(
      layers::conditional_norm(call.scope, call.inputs[0].tensor, call.inputs[1].tensor,
                               {statistics, call["groups"].integer(), call["momentum"].number(),
                                call["epsilon"].number(), call.name()}));
}

LayerOutputs minibatch_stddev(const LayerCall& call) {
  return LayerCall::without_mask(
      call.apply([&](const Tensor& x) { return layers::minibatch_stddev(x, call["group_size"].integer()); }));
}

}  // namespace

LayerTypes conditioning_layers() {
  return {
      {{"modulated_conv2d",
        with_bias(
            with_weight({schema::required("filters", positive(), "The output's channels."),
                         schema::required("kernel_size", sizes(2), "The window's size."),
                         defaulted("padding", schema::choice({"valid", "same"}), "same", "As in Keras."),
                         switch_field("demodulate", true, "Whether each example's filters get a norm of 1."),
                         activation_field()},
                        "kernel", "glorot_uniform"))},
       modulated_conv2d},
      {{"conditional_normalization",
        {defaulted("statistics", schema::choice(statistics_names()), "batch",
                   "What the mean and variance cover."),
         defaulted("groups", schema::integer(), "32", "For group statistics."),
         defaulted("momentum", schema::number().at_least(0).at_most(1), "0.99", "For batch statistics.")
             .affects(schema::Effect::training),
         defaulted("epsilon", schema::number().above(0), "0.001", "Added to the variance.")}},
       conditional_normalization},
      {{"minibatch_stddev", {defaulted("group_size", positive(), "4", "The consecutive rows of a group.")}},
       minibatch_stddev},
  };
}

}  // namespace lockstep::detail::inline liblayers

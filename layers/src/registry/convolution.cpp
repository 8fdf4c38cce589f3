#include "lockstep/layers/convolution.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

using schema::defaulted;

schema::Fields window_fields(std::size_t axes, std::vector<std::string> paddings, schema::Fields fields) {
  fields.insert(fields.end(),
                {schema::required("kernel_size", sizes(axes), "The window's size."),
                 defaulted("strides", sizes(axes), "1", "The window's steps."),
                 defaulted("padding", schema::choice(std::move(paddings)), "valid", "As in Keras."),
                 defaulted("dilation_rate", sizes(axes), "1", "The spacing of the window's taps."),
                 activation_field()});
  return with_bias(std::move(fields));
}

/// What every convolution's options have.
template <class Options>
Options common_options(const LayerCall& call) {
  const auto size = [&](const char* key) { return window_size<decltype(Options::kernel_size)>(call[key]); };
  Options options{.kernel_size = size("kernel_size"),
                  .strides = size("strides"),
                  .padding = padding_of(call["padding"]),
                  .dilation_rate = size("dilation_rate"),
                  .activation = call.activation(),
                  .use_bias = call["use_bias"].boolean(),
                  .bias_initializer = call.initializer("bias"),
                  .bias_regularizer = call.regularizer("bias"),
                  .name = call.name()};
  if constexpr (requires { options.filters; }) options.filters = call["filters"].integer();
  if constexpr (requires { options.groups; }) {
    options.groups = call["groups"].integer();
    if (call["output_padding"]) options.output_padding = size("output_padding");
    options.kernel_initializer = call.initializer("kernel");
    options.kernel_regularizer = call.regularizer("kernel");
  } else {
    options.depth_multiplier = call["depth_multiplier"].integer();
    options.depthwise_initializer = call.initializer("depthwise");
    options.depthwise_regularizer = call.regularizer("depthwise");
  }
  if constexpr (requires { options.pointwise_initializer; }) {
    options.pointwise_initializer = call.initializer("pointwise");
    options.pointwise_regularizer = call.regularizer("pointwise");
  }
  return options;
}

template <class Options>
LayerType convolution(const char* name, schema::Fields fields,
                      Tensor (*layer)(const Scope&, const Tensor&, const Options&)) {
  return {{name, std::move(fields)}, [layer](const LayerCall& call) {
            return LayerCall::without_mask(layer(call.scope, call.input(), common_options<Options>(call)));
          }};
}

}  // namespace

LayerTypes convolution_layers() {
  const std::vector<std::string> paddings = {"valid", "same"};
  const schema::Field filters = schema::required("filters", positive(), "The output's channels.");
  const schema::Fields dense = with_weight(
      {filters,
       defaulted("groups", positive(), "1", "Each group of filters reads its own group of channels.")},
      "kernel", "glorot_uniform");
  const auto transposed = [&](std::size_t axes) {
    const Schema extra = schema::integer().at_least(0);
    schema::Fields fields = dense;
    fields.push_back(schema::optional("output_padding",
                                      schema::either({extra, schema::list(extra).sized(axes, axes)}),
                                      "Added to the output's size; less than the stride."));
    return window_fields(axes, paddings, fields);
  };
  const schema::Fields depthwise = with_weight(
      {defaulted("depth_multiplier", positive(), "1", "The channels that each input channel becomes.")},
      "depthwise", "glorot_uniform");
  schema::Fields separable = with_weight(depthwise, "pointwise", "glorot_uniform");
  separable.insert(separable.begin(), filters);
  return {
      convolution("conv1d", window_fields(1, {"valid", "same", "causal"}, dense), layers::conv1d),
      convolution("conv2d", window_fields(2, paddings, dense), layers::conv2d),
      convolution("conv3d", window_fields(3, paddings, dense), layers::conv3d),
      convolution("conv1d_transpose", transposed(1), layers::conv1d_transpose),
      convolution("conv2d_transpose", transposed(2), layers::conv2d_transpose),
      convolution("depthwise_conv2d", window_fields(2, paddings, depthwise), layers::depthwise_conv2d),
      convolution("separable_conv2d", window_fields(2, paddings, separable), layers::separable_conv2d),
  };
}

}  // namespace lockstep::detail::inline liblayers

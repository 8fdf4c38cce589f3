#include "lockstep/layers/basic.h"

#include "lockstep/initializers.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

using schema::required;

LayerOutputs dense(const LayerCall& call) {
  return call.with_mask(layers::dense(call.scope, call.input(),
                                      {.units = call["units"].integer(),
                                       .activation = call.activation(),
                                       .use_bias = call["use_bias"].boolean(),
                                       .kernel_initializer = call.initializer("kernel"),
                                       .bias_initializer = call.initializer("bias"),
                                       .kernel_regularizer = call.regularizer("kernel"),
                                       .bias_regularizer = call.regularizer("bias"),
                                       .name = call.name()}));
}

LayerOutputs embedding(const LayerCall& call) {
  const Tensor vectors = layers::embedding(call.scope, call.input(),
                                           {.input_dim = call["input_dim"].integer(),
                                            .output_dim = call["output_dim"].integer(),
                                            .embeddings_initializer = call.initializer("embeddings"),
                                            .embeddings_regularizer = call.regularizer("embeddings"),
                                            .name = call.name()});
  return {{vectors, call["mask_zero"].boolean() ? cast(call.input(), DType::boolean) : Tensor()}};
}

LayerOutputs masking(const LayerCall& call) {
  Tensor mask;
  const Tensor output = call.apply([&](const Tensor& x) {
    channels_of(x);
    const Tensor differing = select(equal(x, call["mask_value"].number()), 0, full({}, 1, x.dtype()));
    mask = greater(sum(differing, {-1}), 0);
    return select(aligned_mask(mask, x), x, 0);
  });
  return {{output, mask}};
}

LayerOutputs dropout_along(const LayerCall& call, Axes shared_axes) {
  return call.with_mask(layers::dropout(call.scope, call.input(),
                                        {call["rate"].number(), std::move(shared_axes), call.name()}));
}

LayerOutputs dropout(const LayerCall& call) {
  const Dims noise = call["noise_shape"].integers();
  const Shape& shape = call.input().shape();
  Axes shared_axes;
  for (std::int64_t axis = -std::ssize(noise); const std::int64_t size : noise) {
    if (noise.size() > shape.size() || (size > 1 && call.input().dim(axis) != Dim(size)))
      call["noise_shape"].reject(noise, " does not broadcast to the input's ", shape);
    if (size == 1) shared_axes.push_back(axis);
    ++axis;
  }
  return dropout_along(call, shared_axes);
}

LayerOutputs gaussian_noise(const LayerCall& call) {
  return call.with_mask(call.run([&](const Scope& own) {
    const Tensor x = cast(call.input(), own.float_type());
    return own.training() ? x + random_normal(own.random(), x.shape(), x.dtype()) * call["stddev"].number()
                          : x;
  }));
}

LayerOutputs layer_scale(const LayerCall& call) {
  return LayerCall::without_mask(call.run([&](const Scope& own) {
    const Tensor x = cast(call.input(), own.float_type());
    return x * own.variable("gamma", {channels_of(x)}, {initializers::constant(call["init_values"].number())})
                   .value();
  }));
}

}  // namespace

LayerTypes basic_layers() {
  const schema::Field rate =
      required("rate", below_one(), "The share that training drops.").affects(schema::Effect::training);
  return {
      {{"dense", with_bias(with_weight({required("units", positive(), "The size of the output's last axis."),
                                        activation_field()},
                                       "kernel", "glorot_uniform"))},
       dense},
      {{"embedding", with_weight({required("input_dim", positive(), "The number of ids."),
                                  required("output_dim", positive(), "The size of a vector."),
                                  switch_field("mask_zero", false, "Whether the id 0 is padding.")},
                                 "embeddings", "random_uniform")},
       embedding},
      {{"masking",
        {schema::defaulted("mask_value", schema::number(), "0",
                           "A step whose features all equal this is padding.")}},
       masking},
      {{"identity", {}},
       [](const LayerCall& call) { return call.with_mask(call.rearrange(std::identity())); }},
      {{"dropout",
        {rate, schema::optional("noise_shape", schema::list(schema::integer().at_least(-1)),
                                "With the batch axis: 1 where elements are dropped together, and else -1.")
                   .affects(schema::Effect::training)}},
       dropout},
      {{"spatial_dropout1d", {rate}}, [](const LayerCall& call) { return dropout_along(call, {1}); }},
      {{"spatial_dropout2d", {rate}}, [](const LayerCall& call) { return dropout_along(call, {1, 2}); }},
      {{"gaussian_noise",
        {required("stddev", not_negative(), "Of the noise that training adds.")
             .affects(schema::Effect::training)}},
       gaussian_noise},
      {{"layer_scale",
        {required("init_values", schema::number(), "The first value of each channel's factor.")
             .affects(schema::Effect::training)}},
       layer_scale},
  };
}

}  // namespace lockstep::detail::inline liblayers

#include "lockstep/layers/normalization.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

using schema::defaulted;

schema::Fields with_affine(schema::Fields fields) {
  fields.insert(fields.end(),
                {defaulted("epsilon", schema::number().above(0), "0.001", "Added to the variance."),
                 switch_field("center", true, "Whether to learn beta."),
                 switch_field("scale", true, "Whether to learn gamma.")});
  return with_weight(with_weight(std::move(fields), "beta", "zeros"), "gamma", "ones");
}

template <class Options>
Options affine_options(const LayerCall& call) {
  return {.epsilon = call["epsilon"].number(),
          .center = call["center"].boolean(),
          .scale = call["scale"].boolean(),
          .beta_initializer = call.initializer("beta"),
          .gamma_initializer = call.initializer("gamma"),
          .beta_regularizer = call.regularizer("beta"),
          .gamma_regularizer = call.regularizer("gamma"),
          .name = call.name()};
}

LayerOutputs batch_normalization(const LayerCall& call) {
  auto options = affine_options<layers::BatchNormOptions>(call);
  options.axis = call["axis"].integers().front();
  options.momentum = call["momentum"].number();
  if (call["num_virtual_batches"]) options.num_virtual_batches = call["num_virtual_batches"].integer();
  if (call["virtual_batch_size"]) options.virtual_batch_size = call["virtual_batch_size"].integer();
  if (!call.dialect.batch_norm_ignores_mask) options.mask = call.mask();
  return call.with_mask(layers::batch_norm(call.scope, call.input(), options));
}

LayerOutputs group_normalization(const LayerCall& call) {
  auto options = affine_options<layers::GroupNormOptions>(call);
  options.groups = call["groups"].integer();
  options.axis = call["axis"].integers().front();
  if (!call.dialect.group_norm_ignores_mask) options.mask = call.mask();
  return call.with_mask(layers::group_norm(call.scope, call.input(), options));
}

LayerOutputs instance_normalization(const LayerCall& call) {
  auto options = affine_options<layers::InstanceNormOptions>(call);
  options.axis = call["axis"].integers().front();
  options.mask = call.mask();
  return call.with_mask(layers::instance_norm(call.scope, call.input(), options));
}

LayerOutputs virtual_batch_normalization(const LayerCall& call) {
  auto options = affine_options<layers::VirtualBatchNormOptions>(call);
  options.axis = call["axis"].integers().front();
  options.batch_axis = call["batch_axis"].integer();
  if (call.mask()) reject("virtual batch norm does not go with a mask; group and layer norm do");
  return {{layers::virtual_batch_norm(call.scope, call.input(), options)}};
}

LayerOutputs reference_batch(const LayerCall& call) {
  return call.with_mask(
      layers::reference_batch(call.scope, call.input(), {call["size"].integer(), call.name()}));
}

LayerOutputs layer_normalization(const LayerCall& call) {
  auto options = affine_options<layers::LayerNormOptions>(call);
  options.axis = call["axis"].integers();
  return call.with_mask(layers::layer_norm(call.scope, call.input(), options));
}

LayerOutputs rms_normalization(const LayerCall& call) {
  return call.with_mask(layers::rms_norm(
      call.scope, call.input(),
      {call["epsilon"].number(), call.initializer("scale"), call.regularizer("scale"), call.name()}));
}

LayerOutputs rescaling(const LayerCall& call) {
  return call.with_mask(call.apply([&](const Tensor& x) {
    return layers::rescaling(x, numbers(call["scale"], x.dtype()), numbers(call["offset"], x.dtype()));
  }));
}

LayerOutputs normalization(const LayerCall& call) {
  return call.with_mask(call.run([&](const Scope& own) {
    const Tensor x = cast(call.input(), own.float_type());
    Shape shape;
    Shape aligned(x.rank(), 1);
    for (const std::int64_t axis : resolve_axes(call["axis"].integers(), x.shape()))
      aligned[axis] = shape.emplace_back(x.dim(axis).size());
    const auto statistic = [&](const char* name) {
      // A Keras layer that was adapted to data has them as weights.
      if (!call[name] && Trace::of(own).has_preset())
        return reshape(own.variable(name, shape, {.trainable = false}).value(), aligned);
      if (!call[name]) reject("expected a mean and a variance, found no ", name);
      const Tensor given = numbers(call[name], x.dtype());
      return given.rank() == 0 || given.dim(0) == Dim(1) ? given : reshape(given, aligned);
    };
    const Tensor mean = statistic("mean");
    const Tensor variance = statistic("variance");
    return call["invert"].boolean() ? mean + x * maximum(sqrt(variance), 1e-7)
                                    : layers::normalization(x, mean, variance);
  }));
}

}  // namespace

LayerTypes normalization_layers() {
  const Schema one_axis = schema::either({schema::integer(), schema::list(schema::integer()).sized(1, 1)});
  const Schema values = one_or_more(schema::number());
  const schema::Field channels =
      defaulted("axis", one_axis, "-1", "The axis that has statistics of its own.");
  return {
      {{"batch_normalization",
        with_affine(
            {channels,
             defaulted("momentum", schema::number().at_least(0).at_most(1), "0.99",
                       "Decay of the moving statistics.")
                 .affects(schema::Effect::training),
             schema::optional("num_virtual_batches", positive(),
                              "Splits the global batch into this many, each with statistics of its own.")
                 .affects(schema::Effect::training),
             schema::optional("virtual_batch_size", positive(), "The same, by the rows of each.")
                 .affects(schema::Effect::training)})},
       batch_normalization},
      {{"group_normalization",
        with_affine(
            {defaulted("groups", schema::integer(), "32", "Of channels; -1 gives each its own."), channels})},
       group_normalization},
      {{"instance_normalization", with_affine({channels})}, instance_normalization},
      {{"virtual_batch_normalization", with_affine({channels, defaulted("batch_axis", schema::integer(), "0",
                                                                        "The axis of the examples.")})},
       virtual_batch_normalization},
      {{"reference_batch",
        {defaulted("size", positive(), "64", "The examples to keep for virtual batch norm.")}},
       reference_batch},
      {{"layer_normalization", with_affine({defaulted("axis", one_or_more(schema::integer()), "-1",
                                                      "The axes to normalise over.")})},
       layer_normalization},
      {{"rms_normalization", with_weight({defaulted("epsilon", schema::number().above(0), "0.000001",
                                                    "Added to the mean square.")},
                                         "scale", "ones")},
       rms_normalization},
      {{"rescaling",
        {schema::required("scale", values, "The factor, or one for each channel."),
         defaulted("offset", values, "0", "Added after it.")}},
       rescaling},
      {{"normalization",
        {defaulted("axis", schema::either({schema::integer(), schema::list(schema::integer())}), "-1",
                   "The axes that have statistics of their own."),
         schema::optional("mean", values, "One number, or all in row-major order."),
         schema::optional("variance", one_or_more(schema::number().at_least(0)), "The same."),
         switch_field("invert", false, "Whether to undo the normalisation.")}},
       normalization},
  };
}

}  // namespace lockstep::detail::inline liblayers

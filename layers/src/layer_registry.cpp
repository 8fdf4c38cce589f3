#include "layer_registry.h"

#include <numeric>

#include "layer.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;
using schema::required;

/// One layer's settings and inputs, as its builder reads them.
struct Call {
  const Scope& scope;
  const Setting& settings;
  const Tensors& inputs;

  Setting operator[](std::string_view key) const { return settings[key]; }
  std::string name() const { return settings["name"].text(); }

  const Tensor& input() const {
    if (inputs.size() != 1)
      reject("a '", settings["type"].text(), "' layer takes one input, found ", inputs.size());
    return inputs.front();
  }

  /// For a layer without variables, which is a function of its inputs alone.
  Tensor plain(const std::function<Tensor(const Tensors&)>& function) const {
    return layer(scope, settings["type"].text(), name(), [&](const Scope& own) {
      Tensors floats;
      for (const Tensor& x : inputs) floats.push_back(cast(x, own.float_type()));
      return function(floats);
    });
  }

  Tensor unary(const std::function<Tensor(const Tensor&)>& function) const {
    input();
    return plain([&](const Tensors& x) { return function(x.front()); });
  }
};

struct LayerType {
  schema::Variant schema;
  Tensor (*build)(const Call&);
};

Schema positive() { return schema::integer().at_least(1); }
Schema size_2d() { return schema::either({positive(), schema::list(positive()).sized(2, 2)}); }

Size2d size_2d(const Setting& setting) {
  const Dims sizes = setting.integers();
  return {sizes.front(), sizes.back()};
}

schema::Fields with_bias_and_activation(schema::Fields fields) {
  fields.push_back(defaulted("activation", schema::choice(activation_names()), "linear", "Applied last."));
  fields.push_back(defaulted("use_bias", schema::boolean(), "true", "Whether to add a bias."));
  return fields;
}

schema::Fields convolution_fields() {
  return with_bias_and_activation({
      required("filters", positive(), "The output's channels."),
      required("kernel_size", size_2d(), "The window's height and width."),
      defaulted("strides", size_2d(), "1", "The window's steps."),
      defaulted("padding", schema::choice({"valid", "same"}), "valid", "As in Keras."),
      defaulted("dilation_rate", size_2d(), "1", "The spacing of the window's taps."),
  });
}

layers::Conv2dOptions convolution_options(const Call& call) {
  return {.filters = call["filters"].integer(),
          .kernel_size = size_2d(call["kernel_size"]),
          .strides = size_2d(call["strides"]),
          .padding = call["padding"].text() == "same" ? Padding::same : Padding::valid,
          .dilation_rate = size_2d(call["dilation_rate"]),
          .activation = call["activation"].text(),
          .use_bias = call["use_bias"].boolean(),
          .name = call.name()};
}

Tensor reshape_examples(const Tensor& x, const Dims& target) {
  Shape shape = shape_of(target);
  shape.insert(shape.begin(), x.dim(0));
  return reshape(x, shape);
}

Tensor add_all(const Tensors& terms) {
  for (const Tensor& term : terms) {
    if (term.rank() != terms.front().rank())
      reject("cannot add ", terms.front().shape(), " and ", term.shape());
  }
  return std::accumulate(terms.begin() + 1, terms.end(), terms.front());
}

const std::vector<LayerType>& layer_types() {
  const layers::BatchNormOptions norm;
  static const std::vector<LayerType> types = {
      {{"activation", {required("activation", schema::choice(activation_names()), "The function.")}},
       [](const Call& call) { return call.unary(Activation(call["activation"].text())); }},
      {{"add", {}}, [](const Call& call) { return call.plain(add_all); }},
      {{"batch_normalization",
        {defaulted("axis", schema::integer(), cat(norm.axis), "The axis that has statistics of its own."),
         defaulted("momentum", schema::number().at_least(0).at_most(1), cat(norm.momentum),
                   "Decay of the moving statistics."),
         defaulted("epsilon", schema::number().above(0), cat(norm.epsilon), "Added to the variance."),
         defaulted("center", schema::boolean(), "true", "Whether to learn beta."),
         defaulted("scale", schema::boolean(), "true", "Whether to learn gamma.")}},
       [](const Call& call) {
         return layers::batch_norm(call.scope, call.input(),
                                   {.axis = call["axis"].integer(),
                                    .momentum = call["momentum"].number(),
                                    .epsilon = call["epsilon"].number(),
                                    .center = call["center"].boolean(),
                                    .scale = call["scale"].boolean(),
                                    .name = call.name()});
       }},
      {{"concatenate", {defaulted("axis", schema::integer(), "-1", "The axis to join along.")}},
       [](const Call& call) {
         return call.plain([&](const Tensors& parts) { return concat(parts, call["axis"].integer()); });
       }},
      {{"conv2d", convolution_fields()},
       [](const Call& call) { return layers::conv2d(call.scope, call.input(), convolution_options(call)); }},
      {{"conv2d_transpose", convolution_fields()},
       [](const Call& call) {
         return layers::conv2d_transpose(call.scope, call.input(), convolution_options(call));
       }},
      {{"dense",
        with_bias_and_activation({required("units", positive(), "The size of the output's last axis.")})},
       [](const Call& call) {
         return layers::dense(call.scope, call.input(),
                              {.units = call["units"].integer(),
                               .activation = call["activation"].text(),
                               .use_bias = call["use_bias"].boolean(),
                               .name = call.name()});
       }},
      {{"dropout",
        {required("rate", schema::number().at_least(0).below(1), "The share that training drops.")}},
       [](const Call& call) {
         return layers::dropout(call.scope, call.input(), {call["rate"].number(), call.name()});
       }},
      {{"embedding",
        {required("input_dim", positive(), "The number of ids."),
         required("output_dim", positive(), "The size of a vector.")}},
       [](const Call& call) {
         return layers::embedding(call.scope, call.input(),
                                  {.input_dim = call["input_dim"].integer(),
                                   .output_dim = call["output_dim"].integer(),
                                   .name = call.name()});
       }},
      {{"flatten", {}}, [](const Call& call) { return call.unary(layers::flatten); }},
      {{"leaky_relu",
        {defaulted("negative_slope", schema::number().at_least(0), "0.3", "The slope below zero.")}},
       [](const Call& call) { return call.unary(leaky_relu(call["negative_slope"].number())); }},
      {{"reshape",
        {required("target_shape", schema::list(schema::integer().at_least(-1)),
                  "Without the batch; one size may be -1.")}},
       [](const Call& call) {
         return call.unary(
             [&](const Tensor& x) { return reshape_examples(x, call["target_shape"].integers()); });
       }},
  };
  return types;
}

}  // namespace

Schema layer_schema() {
  return schema::tagged(
      "type", schema::variants_of(layer_types()),
      {schema::optional("name", schema::text(),
                        "Its scope. The default is its type, numbered from the second on."),
       schema::optional("inputs", schema::either({schema::text(), schema::list(schema::text()).sized(1)}),
                        "The layers or features that it takes. The default is the layer before it.")});
}

Tensor build_layer(const Scope& scope, const Setting& settings, const Tensors& inputs) {
  return schema::entry_named(layer_types(), settings["type"]).build({scope, settings, inputs});
}

}  // namespace lockstep::detail

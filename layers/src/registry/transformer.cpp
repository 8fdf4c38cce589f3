#include "lockstep/layers/transformer.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

using schema::defaulted;

LayerOutputs learned_positions(const LayerCall& call) {
  return call.with_mask(layers::learned_positions(
      call.scope, call.input(),
      {call["max_length"] ? call["max_length"].integer() : 0, call.initializer("embeddings"),
       call.regularizer("embeddings"), call.name()}));
}

LayerOutputs rotary_positions(const LayerCall& call) {
  return call.with_mask(
      call.apply([&](const Tensor& x) { return layers::rotary_positions(x, call["base"].number()); }));
}

LayerOutputs tied_embedding(const LayerCall& call) {
  return call.with_mask(
      layers::tied_embedding(call.scope, call.input(), {call["embedding"].text(), call.name()}));
}

LayerOutputs transformer_block(const LayerCall& call) {
  return call.with_mask(layers::transformer_block(
      call.scope, call.input(),
      {.num_heads = call["num_heads"].integer(),
       .hidden_units = call["hidden_units"] ? call["hidden_units"].integer() : 0,
       .activation = call.activation(),
       .dropout = call["dropout"].number(),
       .use_causal_mask = call["use_causal_mask"].boolean(),
       .rotary = call["rotary"].boolean(),
       .norm = call["norm"].text() == "rms" ? layers::BlockNorm::rms : layers::BlockNorm::layer,
       .norm_first = call["norm_first"].boolean(),
       .epsilon = call["epsilon"].number(),
       .use_bias = call["use_bias"].boolean(),
       .kernel_initializer = call.initializer("kernel"),
       .kernel_regularizer = call.regularizer("kernel"),
       .mask = call.mask(),
       .name = call.name()}));
}

}  // namespace

LayerTypes transformer_layers() {
  return {
      {{"learned_positions", with_weight({schema::optional("max_length", positive(),
                                                           "The most steps. The default is the input's.")},
                                         "embeddings", "random_uniform")},
       learned_positions},
      {{"rotary_positions",
        {defaulted("base", schema::number().above(0), "10000", "Sets the slowest turn.")}},
       rotary_positions},
      {{"tied_embedding",
        {defaulted("embedding", schema::text(), "embedding", "The name of an earlier embedding.")}},
       tied_embedding},
      {{"transformer_block",
        with_weight(
            {schema::required("num_heads", positive(), "The number of heads, which divides the features."),
             schema::optional("hidden_units", positive(), "The default is four times the features."),
             activation_field("activation", "gelu"),
             rate_field("dropout", "Of the attention weights, and of each part's output."),
             switch_field("use_causal_mask", false, "Whether a step sees no later one."),
             switch_field("rotary", false, "Whether queries and keys get rotary positions."),
             defaulted("norm", schema::choice({"layer", "rms"}), "layer", "The kind of normalization."),
             switch_field("norm_first", true, "Whether a norm comes before each part, or else after."),
             defaulted("epsilon", schema::number().above(0), "0.00001", "Of the norms."),
             switch_field("use_bias", true, "Whether the projections and layer norms add a bias.")},
            "kernel", "glorot_uniform")},
       transformer_block},
  };
}

}  // namespace lockstep::detail::inline liblayers

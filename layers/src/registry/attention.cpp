#include "lockstep/layers/attention.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

layers::AttentionInputs inputs_of(const LayerCall& call) {
  call.require_inputs(2, 3);
  return {.query = call.inputs[0].tensor,
          .value = call.inputs[1].tensor,
          .key = call.inputs.back().tensor,
          .query_mask = call.inputs[0].mask,
          .value_mask = call.inputs[1].mask,
          .attention_mask = call.attention_mask};
}

LayerOutputs outputs_of(const LayerCall& call, const layers::Attended& attended) {
  LayerOutputs outputs = call.with_mask(attended.output);
  if (call["return_attention_scores"].boolean()) outputs.push_back({attended.scores});
  return outputs;
}

LayerOutputs attention(const LayerCall& call) {
  const layers::ScoreMode mode =
      call["score_mode"].text() == "dot" ? layers::ScoreMode::dot : layers::ScoreMode::concat;
  return outputs_of(call, layers::attention(call.scope, inputs_of(call),
                                            {call["use_scale"].boolean(), mode, call["dropout"].number(),
                                             call["use_causal_mask"].boolean(), call.name()}));
}

LayerOutputs multi_head_attention(const LayerCall& call) {
  layers::AttentionInputs inputs = inputs_of(call);
  inputs.value_mask = intersect_masks(inputs.value_mask, call.inputs.back().mask);
  // Only in these cases does Keras go through its softmax layer, which gives zero where it is masked.
  const bool uses_softmax_layer = call["dropout"].number() > 0 || call["return_attention_scores"].boolean();
  return outputs_of(
      call, layers::multi_head_attention(
                call.scope, inputs,
                {.num_heads = call["num_heads"].integer(),
                 .key_dim = call["key_dim"].integer(),
                 .value_dim = call["value_dim"] ? call["value_dim"].integer() : 0,
                 .dropout = call["dropout"].number(),
                 .use_bias = call["use_bias"].boolean(),
                 .output_shape = call["output_shape"].integers(),
                 .use_causal_mask = call["use_causal_mask"].boolean(),
                 .rotary = call["rotary"].boolean(),
                 .blind_queries_average = call.dialect.masked_queries_always_average || !uses_softmax_layer,
                 .kernel_initializer = call.initializer("kernel"),
                 .bias_initializer = call.initializer("bias"),
                 .kernel_regularizer = call.regularizer("kernel"),
                 .bias_regularizer = call.regularizer("bias"),
                 .name = call.name()}));
}

schema::Fields with_attention_fields(schema::Fields fields) {
  fields.insert(
      fields.end(),
      {rate_field("dropout", "Of the scores."),
       switch_field("use_causal_mask", false, "Whether a query sees no later value."),
       switch_field("return_attention_scores", false, "Whether the scores are a second output."),
       schema::optional("attention_mask", schema::text(), "A value that is true where a query may look.")});
  return fields;
}

}  // namespace

LayerTypes attention_layers() {
  return {
      {{"attention",
        with_attention_fields(
            {switch_field("use_scale", false, "Whether to learn a factor of the scores."),
             schema::defaulted("score_mode", schema::choice({"dot", "concat"}), "dot", "As in Keras.")})},
       attention},
      {{"multi_head_attention",
        with_bias(with_weight(
            with_attention_fields(
                {schema::required("num_heads", positive(), "The number of heads."),
                 schema::required("key_dim", positive(), "The size of a head's queries and keys."),
                 schema::optional("value_dim", positive(), "That of its values. The default is key_dim."),
                 switch_field("rotary", false, "Whether queries and keys get rotary positions."),
                 schema::optional("output_shape", one_or_more(positive()),
                                  "The default is the query's features.")}),
            "kernel", "glorot_uniform"))},
       multi_head_attention},
  };
}

}  // namespace lockstep::detail::inline liblayers

#include "layers/recurrent.h"

#include <algorithm>

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

struct RecurrentType {
  schema::Variant schema;
  layers::RecurrentLayer layer;
};

const std::vector<RecurrentType>& recurrent_types() {
  const auto fields = [](schema::Fields own) {
    own.insert(own.begin(), {schema::required("units", positive(), "The size of the state."),
                             activation_field("activation", "tanh")});
    own.insert(own.end(),
               {rate_field("dropout", "Of the input."), rate_field("recurrent_dropout", "Of the state."),
                switch_field("return_sequences", false, "Whether to give every step's output, or the last."),
                switch_field("return_state", false, "Whether the last states are further outputs."),
                switch_field("go_backwards", false, "Whether to start at the end."),
                switch_field("zero_output_for_mask", false,
                             "Whether a masked step gives zero, or the output before it.")});
    return with_bias(
        with_weight(with_weight(std::move(own), "kernel", "glorot_uniform"), "recurrent", "orthogonal"));
  };
  const schema::Field gates = activation_field("recurrent_activation", "sigmoid");
  static const std::vector<RecurrentType> types = {
      {{"simple_rnn", fields({})}, layers::simple_rnn},
      {{"lstm", fields({gates, switch_field("unit_forget_bias", true,
                                            "Whether the forget gate starts with a bias of one.")})},
       layers::lstm},
      {{"gru",
        fields({gates, switch_field("reset_after", true, "Whether the reset gate acts after the product.")})},
       layers::gru},
  };
  return types;
}

/// `call` gives the mask and the initial state, and `settings` the rest.
Direction direction_of(LayerCall call, const Setting& settings) {
  const bool hides_mask =
      call.dialect.initial_state_disables_mask && !call.initial_state.empty() && !call["mask"];
  call.settings = settings;
  layers::RecurrentOptions options{.units = call["units"].integer(),
                                   .activation = call.activation(),
                                   .use_bias = call["use_bias"].boolean(),
                                   .kernel_initializer = call.initializer("kernel"),
                                   .recurrent_initializer = call.initializer("recurrent"),
                                   .bias_initializer = call.initializer("bias"),
                                   .kernel_regularizer = call.regularizer("kernel"),
                                   .recurrent_regularizer = call.regularizer("recurrent"),
                                   .bias_regularizer = call.regularizer("bias"),
                                   .dropout = call["dropout"].number(),
                                   .recurrent_dropout = call["recurrent_dropout"].number(),
                                   .return_sequences = call["return_sequences"].boolean(),
                                   .go_backwards = call["go_backwards"].boolean(),
                                   .zero_output_for_mask = call["zero_output_for_mask"].boolean(),
                                   .initial_state = call.initial_state,
                                   .mask = hides_mask ? Tensor() : call.mask()};
  if (call["recurrent_activation"]) options.recurrent_activation = call.activation("recurrent_activation");
  if (call["unit_forget_bias"]) options.unit_forget_bias = call["unit_forget_bias"].boolean();
  if (call["reset_after"]) options.reset_after = call["reset_after"].boolean();
  return {schema::entry_named(recurrent_types(), call["type"]).layer, std::move(options)};
}

LayerOutputs outputs_of(const LayerCall& call, const Setting& settings, const Tensors& outputs,
                        const Tensors& state) {
  const bool keeps_mask = settings["return_sequences"].boolean() && !call.dialect.sequence_layers_drop_mask;
  LayerOutputs all;
  for (const Tensor& output : outputs) all.push_back({output, keeps_mask ? call.mask() : Tensor()});
  for (const Tensor& last : settings["return_state"].boolean() ? state : Tensors()) all.push_back({last});
  return all;
}

LayerOutputs one_way(const LayerCall& call) {
  Direction direction = direction_of(call, call.settings);
  direction.options.name = call.name();
  const layers::Recurrence result = direction.layer(call.scope, call.input(), direction.options);
  return outputs_of(call, call.settings, {result.output}, result.state);
}

constexpr std::array kMergeModes = {"concat", "sum", "mul", "ave", "none"};  // in MergeMode's order

LayerOutputs bidirectional(const LayerCall& call) {
  const Setting forward = call["layer"];
  Direction backward = direction_of(call, call["backward_layer"] ? call["backward_layer"] : forward);
  if (!call["backward_layer"]) backward.options.go_backwards = !backward.options.go_backwards;
  const std::string mode = call["merge_mode"].text();
  BidirectionalOutputs both;
  const Tensor merged = call.run([&](const Scope& own) {
    both = run_bidirectional(own, call.input(), direction_of(call, forward), backward);
    const auto index = std::ranges::find(kMergeModes, mode) - kMergeModes.begin();
    return mode == "none" ? both.output : merge_directions(both, static_cast<layers::MergeMode>(index));
  });
  return outputs_of(call, forward, mode == "none" ? Tensors{merged, both.backward_output} : Tensors{merged},
                    both.state);
}

}  // namespace

LayerTypes recurrent_layers() {
  const schema::Field initial_state =
      schema::optional("initial_state", one_or_more(schema::text()), "Values by name. The default is zeros.");
  LayerTypes types;
  for (const RecurrentType& type : recurrent_types()) {
    types.push_back({type.schema, one_way});
    types.back().schema.fields.push_back(initial_state);
  }
  const Schema wrapped = schema::tagged("type", schema::variants_of(recurrent_types()));
  types.push_back(
      {{"bidirectional",
        {schema::required("layer", wrapped, "The forward layer."),
         schema::optional("backward_layer", wrapped, "The default is the forward one, going the other way."),
         schema::defaulted("merge_mode", schema::choice({kMergeModes.begin(), kMergeModes.end()}), "concat",
                           "With none, there are two outputs."),
         initial_state}},
       bidirectional});
  return types;
}

}  // namespace lockstep::detail::inline liblayers

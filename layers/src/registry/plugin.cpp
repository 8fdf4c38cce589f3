#include "lockstep/detail/plugin_ops.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

LayerOutputs plugin_layer(const LayerCall& call) {
  Attributes attributes;
  const Setting given = call["attributes"];
  for (const auto& [name, value] : given.entries()) attributes.put(name, value.text());
  if (call["dtype"]) attributes.put(kPluginDtype, call["dtype"].text());
  Tensors inputs;
  for (const Masked& input : call.inputs) inputs.push_back(input.tensor);
  LayerOutputs outputs;
  call.run([&](const Scope& /*own*/) {
    for (const Tensor& y : detail::apply(load_op(cat(kPluginPrefix, call["op"].text()), attributes), inputs))
      outputs.push_back({y});
    return outputs.front().tensor;
  });
  return outputs;
}

}  // namespace

LayerTypes plugin_layers() {
  using schema::optional;
  return {
      {{"plugin",
        {schema::required("op", schema::text(), "An op of one of the job's `plugins`."),
         optional("attributes", schema::map_of(schema::text()), "The op's attributes, by name."),
         optional("dtype", schema::choice({"float32", "float64", "int32", "int64", "uint8", "bool"}),
                  "The inputs are cast to it, and the results back to the first's type if that is real.")}},
       plugin_layer}};
}

}  // namespace lockstep::detail::inline liblayers

#include <algorithm>

#include "layer_registry.h"

namespace lockstep::detail {
namespace {

std::vector<std::string> names_of(const std::vector<LayerValue>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const LayerValue& value : values) names.push_back(value.name);
  return names;
}

bool is_taken(const std::vector<LayerValue>& values, const std::string& name) {
  return std::ranges::find(values, name, &LayerValue::name) != values.end();
}

std::string name_for(const Setting& layer, const std::vector<LayerValue>& values) {
  if (const Setting given = layer["name"]) {
    if (is_taken(values, given.text())) given.reject("the name '", given.text(), "' is already taken");
    return given.text();
  }
  std::string name = layer["type"].text();
  for (int count = 1; is_taken(values, name); ++count) name = cat(layer["type"].text(), '_', count);
  return name;
}

}  // namespace

Tensor find_value(const std::vector<LayerValue>& values, const Setting& name) {
  const auto found = std::ranges::find(values, name.text(), &LayerValue::name);
  if (found == values.end()) {
    name.reject("there is no feature or earlier layer '", name.text(), "'; ",
                suggest(name.text(), names_of(values)));
  }
  return found->tensor;
}

std::vector<LayerValue> build_layers(const Scope& scope, const Setting& layers,
                                     std::vector<LayerValue> features) {
  if (const Setting& first = layers.items().front(); features.size() != 1 && !first["inputs"]) {
    first.reject("the first layer must name its inputs, since the features are: ", join(names_of(features)));
  }
  std::vector<LayerValue> values = std::move(features);
  for (Setting layer : layers.items()) {
    const Setting names = layer["inputs"];
    Tensors inputs;
    if (names.is_list()) {
      for (const Setting& name : names.items()) inputs.push_back(find_value(values, name));
    } else {
      inputs.push_back(names ? find_value(values, names) : values.back().tensor);
    }
    const std::string name = name_for(layer, values);
    layer.set("name", Setting::scalar(name));
    values.push_back({name, located(layer.where(), [&] { return build_layer(scope, layer, inputs); })});
  }
  return values;
}

}  // namespace lockstep::detail

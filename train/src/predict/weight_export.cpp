#include "predict/weight_export.h"

#include <algorithm>

#include "execution/tracing.h"
#include "lockstep/detail/backbone.h"
#include "lockstep/detail/json.h"
#include "lockstep/detail/keras_export.h"
#include "lockstep/detail/yaml.h"
#include "lockstep/evaluate.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libtrain {
namespace {

/// From each variable's own name to the stored one that predictions read, which may be its average's.
std::map<std::string, std::string> served_names(const SavedModel& model) {
  std::map<std::string, std::string> names;
  for (const auto& [name, type] : variables_read(model.graph)) {
    const auto is_within = [&](const LayerRecord& layer) { return is_within_scope(name, layer.path); };
    const std::size_t prefix = std::string_view("averaged/").size();
    const bool is_average = (name.starts_with("averaged/") || name.starts_with("averaged_")) &&
                            std::ranges::none_of(model.layers, is_within);
    names[name.substr(is_average ? prefix : 0)] = name;
  }
  return names;
}

Setting stored_networks(const SavedModel& model) {
  return model.imported_network.empty() ? Setting()
                                        : parse_yaml(model.imported_network, "the stored network", {});
}

/// What the original file of the `index`th of `count` such layers has before the names of its modules.
Setting prefixes_of(const SavedModel& model, std::size_t index, std::size_t count) {
  std::vector<Setting> networks = stored_networks(model)[kPretrainedLayer].items();
  std::erase_if(networks,
                [](const Setting& network) { return !network["architecture"] && !network["onnx"]; });
  return networks.size() == count ? networks[index]["prefixes"] : Setting();
}

void export_for_pytorch(const std::filesystem::path& file, const SavedModel& model,
                        const VariableStore& variables, const std::string& layer) {
  std::vector<std::string> pretrained;
  for (const LayerRecord& record : model.layers) {
    if (record.type == kPretrainedLayer) pretrained.push_back(record.path);
  }
  if (std::ranges::count(pretrained, layer) == 0) {
    reject("'", layer, "' is no pretrained layer with weights of PyTorch or ONNX; of those, the model has ",
           pretrained.empty() ? "none" : join(pretrained));
  }
  const Setting prefixes =
      prefixes_of(model, std::ranges::find(pretrained, layer) - pretrained.begin(), pretrained.size());
  TensorTypes types;
  std::map<std::string, std::pair<std::string, Axes>> sources;
  for (const auto& [name, stored] : served_names(model)) {
    if (!is_within_scope(name, layer)) continue;
    const TensorType& type = variables.type(stored);
    const TorchWeight there(name.substr(layer.size() + 1), std::ssize(type.shape));
    const std::string original =
        text_or_empty(prefixes[there.name.substr(0, there.name.find('.'))]) + there.name;
    types[original] = type_of(transpose(full(type.shape, 0, type.dtype), there.order));
    sources[original] = {stored, there.order};
  }
  const auto read = [&](const std::string& name) {
    const auto& [stored, order] = sources.at(name);
    return std::ranges::is_sorted(order) ? variables.read(stored)
                                         : evaluate(transpose(constant(variables.read(stored)), order));
  };
  write_safetensors(file, types, read, {{"format", "pt"}});
}

}  // namespace

void export_safetensors(const std::filesystem::path& file, const SavedModel& model,
                        const VariableStore& variables, const std::string& layer) {
  if (!layer.empty()) return export_for_pytorch(file, model, variables, layer);
  const std::map<std::string, std::string> names = served_names(model);
  TensorTypes types;
  for (const auto& [name, stored] : names) types[name] = variables.type(stored);
  write_weights(file, model, types, [&](const std::string& name) { return variables.read(names.at(name)); });
}

void export_keras(const std::filesystem::path& file, const SavedModel& model,
                  const VariableStore& variables) {
  const std::map<std::string, std::string> names = served_names(model);
  write_keras_archive(file, stored_networks(model), [&](const std::string& name) {
    if (!names.contains(name)) reject(file, ": it needs '", name, "', which these predictions do not read");
    return variables.read(names.at(name));
  });
}

}  // namespace lockstep::detail::inline libtrain

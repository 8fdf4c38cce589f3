#include "types/pretrained_layers.h"

#include <algorithm>

#include "lockstep/detail/json.h"
#include "lockstep/detail/yaml.h"

namespace lockstep::detail::inline libjobs {
namespace {

/// Adds each key that names a pretrained network, at any depth.
void add_models(const Setting& owner, std::vector<Setting>& models) {
  if (owner.is_list()) {
    for (const Setting& item : owner.items()) add_models(item, models);
  }
  if (!owner.is_map()) return;
  if (text_or_empty(owner["type"]) == kPretrainedLayer) models.push_back(owner["model"]);
  for (const char* key : {"text_encoder", "backbone", "perceptual_network"}) {
    if (owner[key]) models.push_back(owner[key]);
  }
  for (const char* key : {"layer", "layers", "generator", "discriminator", "loss_terms"})
    add_models(owner[key], models);
}

Backbone::Pointer opened(const Setting& model) {
  return located(model.where(), [&] { return Backbone::open(model.text()); });
}

/// The network that was trained, after a check that the job still means it. A name on the hub is taken on
/// trust.
Backbone::Pointer stored_network(const Setting& model, Setting trained, bool trains) {
  const std::filesystem::path path = model.text();
  const std::string name = path.is_absolute() ? path.filename().string() : model.text();
  if (std::error_code ignored; trained["name"].text() != name ||
                               (trains && path.is_absolute() && std::filesystem::exists(path, ignored)))
    require_same_import(model, opened(model)->description(), trained);
  trained.set("name", Setting::scalar(name));
  return std::make_shared<const Backbone>(std::move(trained));
}

}  // namespace

PretrainedLayers::PretrainedLayers(const Setting& estimator, const std::optional<SavedModel>& stored,
                                   bool trains, Communicator& communicator) {
  std::vector<Setting> models;
  add_models(estimator, models);
  if (models.empty()) return;
  const Setting trained =
      stored && !stored->imported_network.empty()
          ? parse_yaml(stored->imported_network, "the stored network", {})[kPretrainedLayer]
          : Setting();
  for (const Setting& model : models) {
    // The stored list has an entry for each layer, so that two that come to name one model are both checked.
    const std::size_t index = networks_.size();
    networks_.emplace_back(model.text(), Backbone::shared(communicator, [&] {
                             return index < trained.items().size()
                                        ? stored_network(model, trained.items()[index], trains)
                                        : opened(model);
                           }));
  }
}

std::string PretrainedLayers::description() const {
  std::vector<Setting> all;
  all.reserve(networks_.size());
  for (const auto& [model, network] : networks_) all.push_back(network->description());
  return to_yaml(Setting::map({{kPretrainedLayer, Setting::list(std::move(all))}}));
}

std::optional<data::ImageOptions> PretrainedLayers::pictures() const {
  for (const auto& [model, network] : networks_) {
    if (const auto own = network->pictures()) return own;
  }
  return std::nullopt;
}

const Backbone::Pointer& PretrainedLayers::backbone(const Setting& model) const {
  return std::ranges::find(networks_, model.text(), [](const auto& entry) { return entry.first; })->second;
}

PretrainedBuilder PretrainedLayers::builder(Freezing& freezing) const {
  return [all = *this, &freezing](const Scope& own, const Setting& layer, const Tensors& inputs) {
    using Pooling = PretrainedOptions::Pooling;
    const std::map<std::string, Pooling> poolings = {
        {"none", Pooling::none}, {"mean", Pooling::mean}, {"max", Pooling::max}, {"first", Pooling::first}};
    const auto pooling =
        layer["pooling"] ? std::optional(poolings.at(layer["pooling"].text())) : std::nullopt;
    return all.backbone(layer["model"])->build(own, inputs, layer["output"].texts(), pooling, freezing);
  };
}

}  // namespace lockstep::detail::inline libjobs

#include "describing/describe.h"

#include <algorithm>

#include "describing/preprocessing.h"
#include "lockstep/detail/backbone.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/json.h"
#include "lockstep/detail/yaml.h"
#include "networks/architectures.h"

namespace lockstep::detail::inline libpretrained {
namespace {

namespace fs = std::filesystem;

/// Without the prefix that a model with a head gives to its body, and with today's names for a layer norm's.
std::string module_name(std::string name, const std::string& model_type) {
  for (const std::string& prefix : {model_type + '.', std::string("roberta.")}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  for (const auto& [early, now] :
       {std::pair<std::string_view, const char*>(".gamma", ".weight"), {".beta", ".bias"}}) {
    if (name.ends_with(early)) name.replace(name.size() - early.size(), early.size(), now);
  }
  return name;
}

/// Only numbers and words can change the network; labels and notes would make a resume refuse the same one.
Setting plain_config(const Setting& config) {
  Setting kept = Setting::map();
  for (const auto& [key, value] : config.entries()) {
    if (value && !value.is_map() && !key.starts_with('_') && key != "transformers_version" &&
        !key.starts_with("label_"))
      kept.set(key, value);
  }
  return kept;
}

/// The folder that has all the weights, or empty if the model has none as safetensors.
std::optional<fs::path> safetensors_folder(ModelFiles& files) {
  if (const auto file = files.find(kHubWeights)) return file->parent_path();
  const auto index = files.find(kHubWeightIndex);
  if (!index) return std::nullopt;
  for (const std::string& shard : shards_in(*index)) files.require(shard);
  return index->parent_path();
}

void add_weights(const fs::path& folder, const Setting& config, OpenedModel& opened) {
  const WeightSource source = open_weights(folder);
  std::map<std::string, std::string> stored_names;
  std::vector<Setting::Entry> shapes;
  Setting prefixes = Setting::map();  // of the outermost modules, for an export under the same names
  for (const auto& [name, type] : source.types) {
    const std::string own = module_name(name, text_or_empty(config["model_type"]));
    if (!is_floating(type.dtype) || !stored_names.emplace(own, name).second) continue;
    const std::string module = own.substr(0, own.find('.'));
    if (!name.starts_with(module)) prefixes.set(module, Setting::scalar(name.substr(0, name.find('.') + 1)));
    std::vector<std::string> sizes;
    for (const Dim size : type.shape) sizes.push_back(cat(size));
    shapes.emplace_back(own, Setting::list_of(sizes));
  }
  opened.description.set("config", plain_config(config));
  opened.description.set("tensors", Setting::map(std::move(shapes)));
  opened.description.set("prefixes", prefixes);
  opened.description.set("weights_checksum", Setting::scalar(cat(source.checksum())));
  opened.weights = [stored_names, read = source.read](const std::string& name) {
    return read(stored_names.at(name));
  };
}

/// An ONNX model of the hub has the files that describe its input beside it.
OpenedModel open_file(const fs::path& file, ModelFiles& beside) {
  const ImportPtr import = open_import(file);
  OpenedModel opened{import->description(), import};
  opened.description.erase("archive");
  if (!import->is_onnx()) return opened;
  const Setting config = beside.settings("config.json");
  if (std::ranges::count(import->inputs(), "input_ids", &ImportedModel::Input::name) > 0) {
    opened.description.set("text", describe_text(beside, config));
  } else if (config["pretrained_cfg"] || beside.find("preprocessor_config.json")) {
    opened.description.set("pictures", describe_pictures(beside, config));
  }
  return opened;
}

/// Weights without a config.json say nothing of their network. Those of the FID are known by their 1,008
/// classes, where other Inceptions have 1,000.
OpenedModel open_fid_weights(const fs::path& file) {
  OpenedModel opened{parse_yaml(
      "pictures: {height: 299, width: 299, scale: 1, mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5]}", "", {})};
  opened.description.set("architecture", Setting::scalar(kFidInception));
  add_weights(file, Setting::map(), opened);
  if (const Setting classifier = opened.description["tensors"]["fc.weight"];
      !classifier || classifier.integers() != Dims{1008, 2048}) {
    reject(file,
           ": these are not the weights of the standard FID's Inception, whose fc.weight is [1008, 2048]; "
           "for another network, give the folder that has its config.json");
  }
  return opened;
}

OpenedModel open_files(ModelFiles& files) {
  files.require("config.json");
  const Setting config = files.settings("config.json");
  OpenedModel opened{Setting::map()};
  std::string refusal;
  try {
    const Architecture& architecture = architecture_for(config);
    opened.description.set("architecture", Setting::scalar(architecture.name));
    opened.description.set(architecture.takes_text ? "text" : "pictures",
                           (architecture.takes_text ? describe_text : describe_pictures)(files, config));
  } catch (const UnknownArchitecture& error) {
    refusal = error.what();
  }
  if (const auto folder = refusal.empty() ? safetensors_folder(files) : std::nullopt) {
    add_weights(*folder, config, opened);
    return opened;
  }
  for (const char* name : {"onnx/model.onnx", "model.onnx"}) {
    const auto file = files.find(name);
    if (!file) continue;
    for (const char* ending : {"_data", ".data"})
      files.find(cat(name, ending));  // where exporters put large weights
    return open_file(*file, files);
  }
  if (!refusal.empty()) reject(refusal, ". For another network, give an .onnx file of it");
  reject(
      "it has neither model.safetensors nor onnx/model.onnx. A pytorch_model.bin is never opened, since a "
      "pickle can run "
      "code; load it in Transformers and call save_pretrained(), which writes safetensors");
}

}  // namespace

OpenedModel open_model(const std::string& model) {
  const fs::path path = model;
  std::error_code ignored;
  const bool is_local = model.starts_with('/');
  if (is_local && !fs::exists(path, ignored))
    reject(path, ": there is no such file or folder; a name on Hugging Face has the form OWNER/NAME");
  OpenedModel opened;
  if (is_local && extension_of(path) == ".safetensors") {
    opened = open_fid_weights(path);
  } else if (is_local && !fs::is_directory(path, ignored)) {
    const fs::path folder = path.parent_path();
    const bool is_nested = folder.filename() == "onnx" && !fs::exists(folder / "config.json", ignored);
    ModelFiles beside(is_nested ? folder.parent_path() : folder);
    opened = open_file(path, beside);
  } else {
    ModelFiles files(model);
    opened = located(model, [&] { return open_files(files); });
  }
  opened.description.set("name", Setting::scalar(is_local ? path.filename().string() : model));
  return opened;
}

}  // namespace lockstep::detail::inline libpretrained

#include <absl/strings/escaping.h>

#include <set>

#include "formats.h"
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/json.h"

namespace lockstep::detail::inline libinterop {
namespace {

namespace fs = std::filesystem;

/// Its value is a checkpoint's manifest.pb without the variables, in Base64.
constexpr const char* kModelKey = "lockstep.model";

WeightSource checkpoint_weights(const fs::path& path) {
  const auto checkpoint = std::make_shared<Checkpoint>(Checkpoint::at(path));
  WeightSource source{.origin = checkpoint->folder(),
                      .read = [checkpoint](const std::string& name) { return checkpoint->read(name); },
                      .read_piece = [checkpoint](const auto&... piece) { checkpoint->read(piece...); },
                      .model = checkpoint->manifest().model,
                      .checksum = [checkpoint] { return checkpoint->manifest().file_crc32; }};
  for (const auto& [name, variable] : checkpoint->manifest().variables) source.types[name] = variable.type;
  return source;
}

WeightSource safetensors_weights(const fs::path& origin, const std::vector<fs::path>& files) {
  WeightSource source{.origin = origin};
  std::map<std::string, std::shared_ptr<const SafetensorsFile>> holders;
  for (const fs::path& path : files) {
    const auto file = std::make_shared<const SafetensorsFile>(path);
    for (const auto& [name, type] : file->types()) {
      if (!holders.emplace(name, file).second)
        reject(path, ": another shard has the tensor '", name, "' too");
      source.types[name] = type;
    }
    for (const auto& [name, dtype] : file->unreadable())
      reject(path, ": the tensor '", name, "' is of ", dtype, ", a type that Lockstep lacks");
    if (const auto model = file->metadata().find(kModelKey); model != file->metadata().end()) {
      std::string manifest;
      absl::Base64Unescape(model->second, &manifest);  // the manifest has a checksum of its own
      source.model = located(path.string(), [&] { return decode_manifest(manifest).model; });
    }
  }
  source.read = [holders](const std::string& name) { return holders.at(name)->read(name); };
  source.read_piece = [holders](const std::string& name, const auto&... piece) {
    holders.at(name)->read(name, piece...);
  };
  return source;
}

WeightSource weights_by_form(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path / kHubWeights, ignored))
    return safetensors_weights(path / kHubWeights, {path / kHubWeights});
  if (fs::exists(path / kHubWeightIndex, ignored)) {
    std::vector<fs::path> shards;
    for (const std::string& name : shards_in(path / kHubWeightIndex)) shards.push_back(path / name);
    return safetensors_weights(path, shards);
  }
  if (const fs::path pickle = path / "pytorch_model.bin"; fs::exists(pickle, ignored)) refuse_pickle(pickle);
  if (fs::is_directory(path, ignored) || !is_foreign_model(path)) return checkpoint_weights(path);
  refuse_pickle(path);
  if (extension_of(path) == ".onnx") return onnx_weights(path);
  if (extension_of(path) != ".safetensors") return keras_weights(path);
  const bool is_of_checkpoint =
      path.filename() == "variables.safetensors" && fs::exists(path.parent_path() / "manifest.pb", ignored);
  return is_of_checkpoint ? checkpoint_weights(fs::absolute(path).parent_path())
                          : safetensors_weights(path, {path});
}

}  // namespace

WeightSource open_weights(const fs::path& path) {
  WeightSource source = weights_by_form(path);
  if (source.checksum) return source;
  source.checksum = [types = source.types, read = source.read] {
    std::uint32_t sum = 0;
    for (const auto& [name, type] : types) sum = checksum(checksum(sum, name), read(name).bytes());
    return sum;
  };
  return source;
}

void write_weights(const fs::path& file, const SavedModel& model, const TensorTypes& types,
                   const TensorReader& read) {
  write_safetensors(file, types, read, {{kModelKey, absl::Base64Escape(encode(Manifest{.model = model}))}});
}

std::vector<std::string> shards_in(const fs::path& index) {
  const std::string text = read_file(index);
  return located(index.string(), [&] {
    const Setting places = parse_json(text)["weight_map"];
    std::set<std::string> names;
    for (const auto& [tensor, shard] : places.entries()) {
      if (fs::path(shard.text()).filename() != shard.text() || !shard.text().ends_with(".safetensors"))
        reject("found the shard '", shard.text(),
               "', expected the name of a .safetensors file in the same folder");
      names.insert(shard.text());
    }
    return std::vector(names.begin(), names.end());
  });
}

}  // namespace lockstep::detail::inline libinterop

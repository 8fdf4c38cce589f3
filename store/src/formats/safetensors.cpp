#include "lockstep/detail/safetensors.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/safetensors_types.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/sha256.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {

Manifest write_safetensors(const std::filesystem::path& file, const TensorTypes& types,
                           const TensorReader& read, const Metadata& metadata) {
  // The widest elements go first, which aligns every variable without gaps.
  std::vector<std::string> names;
  for (const auto& [name, type] : types) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return size_of(types.at(name).dtype); });
  nlohmann::json index = nlohmann::json::object();
  if (!metadata.empty()) index["__metadata__"] = metadata;
  std::size_t end = 0;
  for (const std::string& name : names) {
    const TensorType& type = types.at(name);
    index[name] = {{"dtype", std::ranges::find(kSafetensorsTypes, type.dtype, &SafetensorsType::dtype)->name},
                   {"shape", dims_of(type.shape)},
                   {"data_offsets", {end, end + byte_size(type)}}};
    end += byte_size(type);
  }
  std::string header = index.dump();
  header.resize(ceil_div(std::ssize(header), 8) * 8, ' ');
  const std::uint64_t header_bytes = header.size();

  Manifest manifest;
  Sha256 hash;
  write_file(file, [&](FileWriter& writer) {
    const auto append_bytes = [&](std::span<const std::byte> bytes) {
      writer.write(bytes);
      hash.add(bytes);
      manifest.file_bytes += bytes.size();
      manifest.file_crc32 = checksum(manifest.file_crc32, bytes);
    };
    append_bytes(std::as_bytes(std::span(&header_bytes, 1)));
    append_bytes(std::as_bytes(std::span(header)));
    for (const std::string& name : names) {
      const Array value = read(name);
      if (!is_finite(value)) throw NotFinite(name);
      manifest.variables[name] = {types.at(name), manifest.file_bytes};
      append_bytes(value.bytes());
    }
  });
  manifest.hash = hash.finish();
  return manifest;
}

Manifest write_safetensors(const std::filesystem::path& file, const VariableStore& variables) {
  TensorTypes types;
  for (const std::string& name : variables.names()) types[name] = variables.type(name);
  return write_safetensors(file, types, [&](const std::string& name) { return variables.read(name); });
}

}  // namespace lockstep::detail::inline libstore

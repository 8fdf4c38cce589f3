#include "lockstep/detail/safetensors.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/safetensors_types.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {

SafetensorsDraft::SafetensorsDraft(const std::filesystem::path& file, const TensorTypes& types,
                                   const Metadata& metadata)
    : file_(file) {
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
    tensors_[name] = {type, end};
    end += byte_size(type);
  }
  std::string header = index.dump();
  header.resize(ceil_div(std::ssize(header), 8) * 8, ' ');
  const std::uint64_t header_bytes = header.size();
  file_.write(std::as_bytes(std::span(&header_bytes, 1)));
  file_.write(header);
  for (auto& [name, tensor] : tensors_) tensor.offset += file_.position();
}

void SafetensorsDraft::write(const std::string& name, std::int64_t offset, std::span<const std::byte> bytes) {
  const Manifest::Variable& tensor = tensors_.at(name);
  if (!is_finite(tensor.type.dtype, bytes)) throw NotFinite(name);
  file_.seek(static_cast<std::int64_t>(tensor.offset) + offset);
  file_.write(bytes);
}

void write_safetensors(const std::filesystem::path& file, const TensorTypes& types, const TensorReader& read,
                       const Metadata& metadata) {
  SafetensorsDraft draft(file, types, metadata);
  for (const auto& [name, type] : types) draft.write(name, 0, read(name).bytes());
  draft.commit();
}

}  // namespace lockstep::detail::inline libstore

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "formats/safetensors_types.h"
#include "lockstep/detail/safetensors.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

constexpr std::uint64_t kLongestIndex = 100'000'000;  // the format's own limit

std::vector<std::uint64_t> counts_in(const nlohmann::json& list) {
  if (!list.is_array() || !std::ranges::all_of(list, &nlohmann::json::is_number_unsigned))
    reject("expected its shape and offsets as lists of whole numbers");
  return list;
}

/// Empty axes aside, a size is at most the tensor's bytes, so nothing overflows.
TensorType type_of_size(DType dtype, const std::vector<std::uint64_t>& sizes, std::uint64_t bytes) {
  constexpr double kMostElements = 0x1p50;
  double elements = 1;
  for (const std::uint64_t size : sizes) elements *= static_cast<double>(std::max<std::uint64_t>(size, 1));
  if (elements > kMostElements) reject("its shape is too large");
  TensorType type{dtype, shape_of(Dims(sizes.begin(), sizes.end()))};
  if (byte_size(type) != bytes) reject("it is declared as ", type, ", but has ", bytes, " bytes");
  return type;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path)
    : file_(std::make_unique<InputFile>(path)) {
  located(path.string(), [&] {
    std::uint64_t length = 0;
    const auto size = static_cast<std::uint64_t>(file_->size());
    if (size <= sizeof length) reject("it is empty or cut short");
    std::memcpy(&length, file_->read(0, sizeof length).data(), sizeof length);
    if (length > std::min(size - sizeof length, kLongestIndex))
      reject("it is cut short, or is no safetensors file: it declares an index of ", length, " bytes");
    try {
      read_index(file_->read(sizeof length, static_cast<std::int64_t>(length)), sizeof length + length);
    } catch (const nlohmann::json::exception& error) {
      reject("its index is damaged: ", std::string_view(error.what()).substr(0, 200));
    }
  });
}

void SafetensorsFile::read_index(std::string_view text, std::uint64_t start) {
  const auto index = nlohmann::json::parse(text);
  if (!index.is_object()) reject("its index is no JSON object");
  std::vector<std::vector<std::uint64_t>> ranges;
  for (const auto& [name, entry] : index.items()) {
    if (name == "__metadata__") {
      if (!entry.is_null()) metadata_ = entry;
      continue;
    }
    located(cat("the tensor '", name, '\''), [&] {
      const std::vector<std::uint64_t>& range = ranges.emplace_back(counts_in(entry.at("data_offsets")));
      if (range.size() != 2 || range[0] > range[1]) reject("its data_offsets are no range");
      const std::string dtype = entry.at("dtype");
      const auto* known = std::ranges::find(kSafetensorsTypes, dtype, &SafetensorsType::name);
      if (known == kSafetensorsTypes.end()) {
        unreadable_[name] = dtype;
      } else {
        types_[name] = type_of_size(known->dtype, counts_in(entry.at("shape")), range[1] - range[0]);
        offsets_[name] = start + range[0];
      }
    });
  }
  std::ranges::sort(ranges);
  std::uint64_t end = 0;
  for (const std::vector<std::uint64_t>& range : ranges) {
    if (range[0] != std::exchange(end, range[1]))
      reject("its tensors overlap or leave a gap, at byte ", range[0]);
  }
  if (const std::uint64_t held = file_->size() - start; end != held)
    reject("it is cut short or damaged: it declares ", end, " bytes of tensors, but has ", held);
}

Array SafetensorsFile::read(const std::string& name) const {
  const TensorType& type = types_.at(name);
  Array value(type.dtype, dims_of(type.shape));
  read(name, 0, value.bytes());
  return value;
}

void SafetensorsFile::read(const std::string& name, std::int64_t offset, std::span<std::byte> bytes) const {
  file_->read(static_cast<std::int64_t>(offsets_.at(name)) + offset, bytes);
  if (types_.at(name).dtype == DType::boolean) {
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
}

}  // namespace lockstep::detail::inline libstore

// Weights by name, whatever holds them.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "lockstep/detail/safetensors.h"

namespace lockstep::detail::inline libinterop {

struct WeightSource {
  std::filesystem::path origin;  ///< for messages
  TensorTypes types;
  TensorReader read;
  /// Null if the format gives only whole tensors.
  PieceReader read_piece = {};
  /// How the model that they belong to reads its data, if Lockstep wrote them.
  std::optional<SavedModel> model = {};
  /// It stays the same for as long as the weights do.
  std::function<std::uint32_t()> checksum = {};
};

/// Opens a model directory, a checkpoint, or a .lockstep, .safetensors, Keras or .onnx file. A folder may
/// also hold Hugging Face's model.safetensors, or its shards.
WeightSource open_weights(const std::filesystem::path& path);

/// Writes a .safetensors file from which open_weights() gets the model too.
void write_weights(const std::filesystem::path& file, const SavedModel& model, const TensorTypes& types,
                   const TensorReader& read);

inline constexpr const char* kHubWeights = "model.safetensors";
inline constexpr const char* kHubWeightIndex = "model.safetensors.index.json";
/// The files that an index of shards lists. Rejects one outside the index's own folder.
std::vector<std::string> shards_in(const std::filesystem::path& index);

/// Rejects a pickle, with the way to convert it. Loading one would run the code in it.
void refuse_pickle(const std::filesystem::path& file);

}  // namespace lockstep::detail::inline libinterop

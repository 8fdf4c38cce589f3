// The stored formats in memory. Decoding throws InputError on damage, and NewerFormat on a later version.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/batches.h"
#include "lockstep/detail/input_encoding.h"
#include "lockstep/detail/trace.h"
#include "lockstep/error.h"

namespace lockstep::detail::inline libstore {

/// The file is whole, but a later Lockstep wrote it.
class NewerFormat : public InputError {
 public:
  using InputError::InputError;
};

/// What the evaluations during training have shown: which checkpoint is best, and how near early stopping is.
struct EarlyStoppingState {
  struct Score {
    std::int64_t step = 0;
    double value = 0;
  };

  std::string metric;  ///< empty if none is monitored
  bool maximize = false;
  std::int64_t rows = 0;                  ///< the row count of the evaluation data
  std::optional<Score> best;              ///< the best checkpoint, if the run keeps one
  std::optional<Score> last_improvement;  ///< the latest gain that counted for early stopping
  std::int64_t evaluations_without_improvement = 0;
  std::string data_checksum = {};  ///< of the evaluation data; empty before version 3
};

/// How far training has come.
struct Progress {
  std::int64_t step = 0;
  DataPosition position;
  std::int64_t rows = 0;  ///< the row count of the training data
  EarlyStoppingState early_stopping;
  std::string record = {};  ///< an encoded RunRecord; empty before version 3
  std::int64_t grain = 0;   ///< as RunConfig::grain; 0 before version 3
};

struct SavedModel {
  /// All features of the training data, whether or not the graph reads them, and its labels. Before version 3
  /// it has only those labels that are encoded.
  std::vector<ModelInput> inputs;
  Graph graph = Graph();
  std::vector<std::string> output_names;
  std::vector<LayerRecord> layers;
  std::vector<std::string> class_names;
  std::map<std::string, std::vector<std::string>> head_class_names;
  /// How the training table was read, if the data was one. Its `labels` include those that heads name.
  std::shared_ptr<const data::CsvOptions> csv = {};
  std::string imported_network = {};  ///< as RunConfig::imported_network
};

struct Manifest {
  struct Variable {
    TensorType type;
    std::uint64_t offset = 0;
  };

  Progress progress;
  SavedModel model;
  std::map<std::string, Variable> variables;
  std::uint64_t file_bytes = 0;
  std::uint32_t file_crc32 = 0;
  std::string hash = {};  ///< the file's SHA-256; empty before version 3
};

std::string encode(const Manifest& manifest);
Manifest decode_manifest(std::string_view bytes);
/// Reads only the hash, so it needs none of the model's plug-ins.
std::string hash_in_manifest(std::string_view bytes);
/// Serializes an input. Inputs that encode the same data as the same numbers give equal bytes.
std::string encode(const ModelInput& input);

/// Continues a CRC-32, which starts at 0.
std::uint32_t checksum(std::uint32_t so_far, std::span<const std::byte> bytes);
inline std::uint32_t checksum(std::uint32_t so_far, std::string_view text) {
  return checksum(so_far, std::as_bytes(std::span(text)));
}

}  // namespace lockstep::detail::inline libstore

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/compiler_config.h"
#include "lockstep/dataset.h"

namespace lockstep {

class Communicator;

/// First values for a new model's variables, from a trained one. A run that resumes ignores it.
struct WarmStart {
  /// A model directory, a checkpoint, or a .lockstep, .safetensors, Keras or .onnx file. Empty for none.
  std::filesystem::path path = {};
  /// Regular expressions, each matched from the start of a variable's name. The default is every variable
  /// but the optimizer's.
  std::vector<std::string> variables = {};
  std::map<std::string, std::string> renamed = {};  ///< from a variable or scope here to its name there
};

/// How large gradients travel between hosts. `bf16` halves the traffic, and keeps three digits of each.
enum class Compression : std::uint8_t { none, bf16 };

struct RunConfig {
  std::filesystem::path model_dir = {};  ///< only rank 0 needs to see it
  std::int64_t seed = 0;
  std::string device = "cpu";  ///< `lockstep devices` lists the others
  std::int64_t log_every = 100;
  std::int64_t checkpoint_every = 1000;
  std::int64_t keep_checkpoints = 3;
  bool quiet = false;  ///< no progress on stderr; warnings still appear
  /// The ranks that share the work. The default is world().
  std::shared_ptr<Communicator> communicator = {};
  CompilerConfig compiler = {};
  WarmStart warm_start_from = {};
  /// While training, SIGINT, SIGTERM and SIGUSR1 stop all ranks after the same step, with a checkpoint. The
  /// program's own handlers are still called, and are put back afterwards.
  bool stop_on_signals = true;
  /// The seconds that a rank waits for the others, after which it reports what it waited for and ends the
  /// process. It holds for the whole process; the default is LOCKSTEP_DEADLINE, or else 600.
  std::optional<double> deadline = {};
  Compression compression = Compression::none;
  /// Times every kernel of training, for profile.txt and profile.json in the model directory.
  bool profile = false;
  Precision precision = Precision::float32;
  /// The values of black and white that the model takes. A new model stores it, and a Predictor needs it only
  /// for a model that does not know its own.
  std::optional<data::PixelRange> input_range = {};
  /// Set by a job that starts from others' networks: those without their weights, which each checkpoint then
  /// holds.
  std::string imported_network = {};
  /// The number of words or tokens to which a new model cuts or pads a text. The default is 1.5 times that of
  /// the longest training text, but from 32 to 1,024.
  std::optional<std::int64_t> max_words = {};
  /// The rows of a batch that are summed together, and that stay on one rank. It fixes the order of every sum
  /// over the batch. The default is that of the checkpoint, or else an eighth of the batch but at most 32.
  std::optional<std::int64_t> grain = {};
  /// The most that each process keeps of what frozen layers make of its rows, in MiB. It changes no result.
  std::int64_t frozen_cache_megabytes = 512;
};

}  // namespace lockstep

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace lockstep {

class Communicator;

/// Switches for looking into the compiler. None changes a result beyond rounding.
struct CompilerConfig {
  bool simplify = true;
  bool fuse = true;
  bool reuse_memory = true;
  std::filesystem::path dump_dir = {};  ///< if set, the result of each pass is written there
};

struct RunConfig {
  std::filesystem::path model_dir = {};  ///< only rank 0 needs to see it
  std::int64_t seed = 0;
  std::string device = "cpu";  ///< or "reference"
  std::int64_t log_every = 100;
  std::int64_t checkpoint_every = 1000;
  std::int64_t keep_checkpoints = 3;
  bool quiet = false;  ///< no progress on stderr; warnings still appear
  /// The ranks that share the work. The default is world().
  std::shared_ptr<Communicator> communicator = {};
  CompilerConfig compiler = {};
};

}  // namespace lockstep

#pragma once

#include <functional>
#include <optional>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/frozen_features.h"
#include "lockstep/detail/program.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/run_config.h"

namespace lockstep::detail::inline libtrain {

using VariableTypes = std::map<std::string, TensorType>;

/// This rank's device and variables, and its way to the model directory, which rank 0 alone reads.
/// All ranks call every method that is not a plain accessor.
class Session {
 public:
  explicit Session(const RunConfig& config);

  const RunConfig& config() const { return config_; }
  Communicator& communicator() const { return *communicator_; }
  const Target& target() const { return target_; }
  const std::shared_ptr<VariableStore>& variables() const { return variables_; }
  /// The other devices that the step runs on.
  const std::vector<Backend*>& shards() const { return shards_; }
  /// Runs every layer on the device of the run, whatever its scope says.
  void ignore_device_scopes() { target_.open_shard = nullptr; }
  /// Takes the grain of the config, or else that of the open checkpoint, or else the default for `batch`.
  std::int64_t fix_grain(std::int64_t batch);
  bool is_first() const { return target_.rank.index == 0; }
  bool is_logging_rank() const { return is_first() && !config_.quiet; }
  /// Logs progress on rank 0, unless the run is quiet. One rank may call it alone.
  template <class... Parts>
  void log(const Parts&... parts) const {
    if (is_logging_rank()) log_info(parts...);
  }
  /// Runs `work` on rank 0. Its error is thrown on all.
  void on_first_rank(const std::function<void()>& work) const;

  using Finder = std::optional<Checkpoint> (*)(const std::filesystem::path& model_dir);
  /// Finds a whole checkpoint, and keeps it open for restore().
  std::optional<Manifest> open_checkpoint(Finder find = Checkpoint::newest);
  /// The same for the one that a trained model serves, which is its best if it keeps one.
  Manifest require_checkpoint();

  /// Decides where the variables of `step` live, before they are loaded: in the host's shared memory if their
  /// updates are shared out, and spread over the ranks if they are partitioned.
  void set_layout(const Graph& step);
  enum class Others : std::uint8_t { ignore, refuse };
  /// Loads these variables from the open checkpoint, after checking every name and shape.
  void restore(const VariableTypes& wanted, Others others);
  /// Gives the variables their first values, for the first time or again.
  void initialize(const Graph& initialization);
  /// Sets all variables back to the newest checkpoint, which must be that of `step`.
  void reload(std::int64_t step);
  /// Promises that no variable changes once a graph has read it, so that plans may derive from each once.
  void fix_variables() { target_.fixed.variables = true; }
  /// Promises that from now on only `step` changes variables, so that what the others make of a row can be
  /// kept.
  void keep_frozen_features(const Graph& step);
  /// Null before that promise.
  FrozenFeatures* frozen_features() const { return frozen_features_.get(); }

 private:
  /// Left until variables need memory, so that a step can be explained without its device.
  void connect_device();
  /// Sets all variables from the open checkpoint, and closes it.
  void read_checkpoint();

  RunConfig config_;
  std::shared_ptr<Communicator> communicator_;  ///< the config's, and then the device's
  std::vector<Backend*> shards_;
  bool connected_ = false, has_values_ = false;
  Target target_;
  std::shared_ptr<VariableStore> variables_;
  std::optional<Checkpoint> checkpoint_;  ///< on rank 0
  std::shared_ptr<FrozenFeatures> frozen_features_;
};

/// The config with its communicator filled in.
RunConfig with_communicator(RunConfig config);

}  // namespace lockstep::detail::inline libtrain

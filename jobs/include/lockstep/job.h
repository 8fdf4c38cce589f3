#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lockstep/explanation.h"
#include "lockstep/frame.h"
#include "lockstep/hooks.h"
#include "lockstep/metrics.h"
#include "lockstep/predictor.h"
#include "lockstep/run_config.h"

namespace lockstep {

namespace detail::inline libbase {
class Setting;
}

/// An estimator, its data and its run, as a YAML file describes them.
class Job {
 public:
  /// The data of a section with `format: frame` or `format: dataset`. The job shuffles and batches it.
  using Data = std::variant<std::monostate, data::Frame, Dataset>;

  /// What a program has, and a file cannot hold.
  struct Parts {
    std::shared_ptr<Communicator> communicator = {};  ///< the default is world()
    Data train_data = {}, eval_data = {};
    ModelFn model_fn = {};  ///< for `estimator.type: model_fn`
    std::vector<std::shared_ptr<Hook>> hooks = {};
    bool quiet = false;  ///< as RunConfig::quiet
  };

  /// `path` is a job file, or a model directory, which stands for the job stored in it. Each override is a
  /// `key=value`. The default communicator is world().
  explicit Job(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
               std::shared_ptr<Communicator> communicator = {});
  Job(const std::filesystem::path& path, const std::vector<std::string>& overrides, Parts parts);
  /// The text of a job file. Its paths are relative to the working directory.
  static Job from_yaml(std::string_view yaml, Parts parts);

  /// `fresh` moves an existing model directory aside, to NAME.old-N, and starts at step 0.
  enum class Start : std::uint8_t { resume, fresh };

  /// Starts or resumes. Returns the final evaluation, unless there is no data for one or a signal came.
  std::optional<Metrics> train(Start start = Start::resume) const;
  /// `with_importance` adds Estimator::importance(), as "importance/COLUMN".
  Metrics evaluate(bool with_importance = false) const;
  Explanation explain(const ExplainOptions& options = {}) const;
  /// As Estimator::predictor(). It reads no data.
  Predictor predictor() const;

 private:
  explicit Job(Parts parts);

  std::filesystem::path path_;
  std::shared_ptr<const Parts> parts_;
  std::shared_ptr<const detail::Setting> settings_;
};

}  // namespace lockstep

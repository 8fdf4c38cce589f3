#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "job/estimator_types.h"
#include "job/run_keeper.h"
#include "job/status_keeper.h"
#include "storage/formats.h"

namespace lockstep::detail {

enum class Use : std::uint8_t { train, evaluate, explain };

/// A job with the data that one use of it needs, opened and checked on every rank.
class OpenJob {
 public:
  OpenJob(Setting job, const std::shared_ptr<Communicator>& communicator, Use use);

  /// `seconds_used` have already passed of train.max_time.
  std::optional<Metrics> train(const std::shared_ptr<StatusKeeper>& status, double seconds_used) const;
  Metrics evaluate() const;
  Explanation explain(const ExplainOptions& options) const;

 private:
  bool evaluates_on_training_data(Use use) const;
  void open_data(Use use);
  Dataset prepared(const Dataset& dataset) const;
  void open_training_data(const data::ImageOptions& pictures);
  HeldRows held_rows(Communicator& communicator, Use use);

  Setting job_;
  const EstimatorType& type_;
  std::shared_ptr<RunKeeper> keeper_ = std::make_shared<RunKeeper>();
  std::optional<SavedModel> stored_;
  std::optional<Dataset> train_as_read_, train_, eval_;
  std::optional<Estimator> estimator_;
};

}  // namespace lockstep::detail

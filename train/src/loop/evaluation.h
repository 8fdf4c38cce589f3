#pragma once

#include "execution/tracing.h"
#include "lockstep/detail/model_data.h"
#include "lockstep/detail/session.h"

namespace lockstep::detail::inline libtrain {

/// A model function, traced and checked for one data set.
class Evaluation {
 public:
  /// `features` are those that the model was trained on.
  Evaluation(const ModelFn& model_fn, const Dataset& dataset, const std::vector<ModelInput>& features);
  /// The same, but the model takes the size of the data set's rows if it can.
  static Evaluation at_size_of(const ModelFn& model_fn, const Dataset& dataset,
                               const std::vector<ModelInput>& features);

  const Notes& notes() const { return notes_; }
  /// Reads this rank's rows, so that a fault in them shows before training rather than after it.
  void read_through(Rank rank) const;
  /// Evaluates the open checkpoint of a session that has no variables yet.
  Metrics run(Session& session, std::int64_t step) const;
  /// Evaluates the session's variables as they are.
  Metrics measure(const Session& session, std::int64_t step) const;
  /// Of the metrics that are one number.
  std::vector<std::string> metric_names() const;

 private:
  ModelData data_;
  EvalGraph traced_;
  Notes notes_;
};

}  // namespace lockstep::detail::inline libtrain

#pragma once

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/sources.h"
#include "lockstep/predictor.h"

namespace lockstep::detail::inline libtrain {

/// The output of Predictor::write_predictions().
class PredictionWriter {
 public:
  virtual ~PredictionWriter() = default;
  /// `model` made the batch, and has the requested layers among its outputs.
  virtual void add(const SavedModel& model, Predictions batch) = 0;
  virtual void finish() = 0;
};

/// `rows` are those that are predicted.
std::unique_ptr<PredictionWriter> table_of_predictions(const std::filesystem::path& file, SourcePtr rows,
                                                       const WriteOptions& options);
std::unique_ptr<PredictionWriter> images_of_predictions(const std::filesystem::path& output, SourcePtr rows,
                                                        const WriteOptions& options);

}  // namespace lockstep::detail::inline libtrain

// What the hooks that draw a GAN's samples share.
#pragma once

#include <chrono>

#include "lockstep/detail/model_data.h"
#include "lockstep/detail/model_hook.h"
#include "lockstep/gan_estimator.h"

namespace lockstep::detail::inline libestimators {

class GridHook : public ModelHook {
 public:
  GridHook(Dataset dataset, SampleGridOptions options);

  void after_checkpoint(TrainContext& context) final { ending_ = context.ending(); }

 protected:
  /// Whether this step has a grid. All ranks call it once a step, and get one answer.
  bool is_due(const Session& session, std::int64_t step);
  /// On rank 0. `images` are in [0, 1].
  static void write_grid(const Session& session, std::int64_t step, const Array& images,
                         const std::vector<std::string>& labels);

  Dataset dataset_;
  SampleGridOptions options_;

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Ending ending_ = Ending::none;
  bool has_drawn_ = false;
};

/// The model's prediction `output` for all of `inputs`, with the variables as they are in training.
Array predict_rows(const Session& session, const SavedModel& model, const ModelData& inputs,
                   std::size_t output = 0);

}  // namespace lockstep::detail::inline libestimators

#pragma once

#include "lockstep/detail/temporary_folder.h"
#include "self_test/updates.h"
#include "self_test/workloads.h"

namespace lockstep::detail::inline libjobs {

struct Finding {
  bool passed;
  std::string text;
};

/// Trains a workload from one start, on a trusted device and then on others. All ranks take part, and only
/// rank 0's findings count.
class TrainingCheck {
 public:
  TrainingCheck(Workload workload, const std::string& trusted_device);

  /// One step must change each variable as on the trusted device. Several must give the same bits in CUDA
  /// graphs as one launch at a time.
  Finding run(const std::string& device, Precision precision);

 private:
  struct Outcome {
    Variables variables;  ///< on rank 0
    std::vector<double> losses;
  };

  Outcome train(RunConfig config, std::int64_t steps) const;

  Workload workload_;
  Dataset data_;
  TemporaryFolder start_;  ///< only that of rank 0 is used
  TrustedStep trusted_;
  std::vector<double> trusted_losses_;
};

/// The mean over `seconds`, after a few steps to warm up.
double seconds_of_step(const Workload& workload, const std::string& device, Precision precision,
                       double seconds);

}  // namespace lockstep::detail::inline libjobs

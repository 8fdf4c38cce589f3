#pragma once

#include <chrono>
#include <string>

#include "lockstep/hooks.h"

namespace lockstep::detail::inline libtrain {

std::string checkpoint_text(std::int64_t step, const std::string& hash);

/// Progress on stderr: a bar on a terminal, and elsewhere a plain line for a logged step now and then.
class ProgressReport final : public Hook {
 public:
  explicit ProgressReport(std::int64_t log_every);
  ProgressReport(const ProgressReport&) = delete;
  ProgressReport& operator=(const ProgressReport&) = delete;
  ~ProgressReport() override;

  void begin(TrainContext& context) override;
  void after_step(TrainContext& context) override;
  void after_evaluation(TrainContext& context, const Metrics& metrics) override;
  void after_checkpoint(TrainContext& context) override;
  bool waits_for_checkpoints() const override { return false; }
  void end(TrainContext& context) override;

 private:
  using Clock = std::chrono::steady_clock;

  void show(const TrainContext& context);
  void close_bar();

  std::int64_t log_every_;
  bool terminal_;
  bool bar_open_ = false;
  std::int64_t first_step_ = 0;
  Clock::time_point started_, shown_;
};

}  // namespace lockstep::detail::inline libtrain

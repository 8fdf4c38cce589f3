#pragma once

namespace lockstep::detail::inline libtrain {

/// While one of these lives, SIGINT, SIGTERM and SIGUSR1 are noted instead of ending the process, and a
/// second SIGINT ends it at once. The program's own handlers are still called, and are put back at the end.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  static bool received();
};

}  // namespace lockstep::detail::inline libtrain

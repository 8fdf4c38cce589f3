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
  /// For when the ranks have stopped on the first one's signal. The others' may still be on its way, so for a
  /// few seconds after the end, a signal that the program does not handle is taken for that.
  static void expect_late_signal();
};

}  // namespace lockstep::detail::inline libtrain

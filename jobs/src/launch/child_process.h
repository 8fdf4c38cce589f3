#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::detail::inline libjobs {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// A program in a session of its own, where the terminal's Ctrl-C does not reach it. It is ended with this
/// object, and with this process.
class ChildProcess {
 public:
  /// Those shown pass through this process, so that a closed stderr cannot end the child.
  enum class Errors : std::uint8_t { shown, captured };

  ChildProcess(std::vector<std::string> command, Errors errors);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Asks it to end, insists, and kills what it leaves behind in its session.
  ~ChildProcess();

  /// What it has written to stdout, after waiting up to `patience` for something.
  std::string read(std::chrono::milliseconds patience);
  /// Empty while it runs; 128 + N after signal N.
  std::optional<int> exit_code();
  void send(int signal);

 private:
  pid_t id_ = 0;
  int output_ = -1;  ///< these two until their end
  int errors_ = -1;
  std::optional<int> exit_code_;
};

}  // namespace lockstep::detail::inline libjobs

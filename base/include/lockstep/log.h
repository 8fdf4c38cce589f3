// Progress messages and warnings go to stderr, unless the program sets a handler.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace lockstep {

enum class LogLevel : std::uint8_t {
  info,     ///< progress, and what was assumed of the data; RunConfig::quiet turns it off
  warning,  ///< a possible problem that leaves the result correct
  error,    ///< the failure with which a command or run_main() ends
};

/// Receives one log message, without a "warning: " prefix or a final newline. Any thread may call the
/// handler, but only one at a time. The handler must not throw.
using LogHandler = std::function<void(LogLevel level, std::string_view message)>;

/// Sends this process's messages to `handler`, and returns the previous one. An empty handler stands for
/// stderr. With a handler, training logs its progress as lines and draws no bar.
LogHandler set_log_handler(LogHandler handler);

/// Receives the progress bar as a terminal would, with its carriage returns. It must not throw.
using ProgressHandler = std::function<void(std::string_view text)>;

/// Has training draw its bar through `handler`, wherever the messages go, and returns the previous one.
ProgressHandler set_progress_handler(ProgressHandler handler);

}  // namespace lockstep

// Progress messages and warnings. They go to stderr, unless the program gives a handler.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace lockstep {

enum class LogLevel : std::uint8_t {
  info,     ///< progress, and what was assumed of the data; RunConfig::quiet turns it off
  warning,  ///< something worth a look that leaves the result right
  error,    ///< the failure with which run_main() ends
};

/// Gets one message, without a "warning: " before it or a newline after it. It may be called from any thread,
/// but by one at a time, and must not throw.
using LogHandler = std::function<void(LogLevel level, std::string_view message)>;

/// Sends this process's messages to `handler`, and returns the previous one. An empty handler stands for
/// stderr. With a handler, training logs its progress as lines and draws no bar.
LogHandler set_log_handler(LogHandler handler);

}  // namespace lockstep

#include "lockstep/detail/log.h"

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <utility>

namespace lockstep {
namespace {

std::recursive_mutex log_mutex;  // a handler may call what logs
LogHandler log_handler;
ProgressHandler progress_handler;

}  // namespace

LogHandler set_log_handler(LogHandler handler) {
  const std::scoped_lock lock(log_mutex);
  return std::exchange(log_handler, std::move(handler));
}

ProgressHandler set_progress_handler(ProgressHandler handler) {
  const std::scoped_lock lock(log_mutex);
  return std::exchange(progress_handler, std::move(handler));
}

namespace detail::inline libbase {

void write_log(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(log_mutex);
  if (const LogHandler handler = log_handler)
    return handler(level, message);  // a copy, in case it replaces itself
  // One write, so that the lines of several ranks do not mix.
  std::fputs(cat(Note(std::string(message), level), '\n').c_str(), stderr);
}

bool can_draw_progress() {
  const std::scoped_lock lock(log_mutex);
  return progress_handler || (!log_handler && isatty(STDERR_FILENO) != 0);
}

void draw_progress(const std::string& text) {
  const std::scoped_lock lock(log_mutex);
  if (const ProgressHandler handler = progress_handler) return handler(text);
  std::fputs(text.c_str(), stderr);
}

std::string to_string(const Note& note) {
  if (note.level == LogLevel::info) return note.text;
  return (note.level == LogLevel::warning ? "warning: " : "error: ") + note.text;
}

}  // namespace detail::inline libbase
}  // namespace lockstep

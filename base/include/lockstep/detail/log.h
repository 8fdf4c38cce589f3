#pragma once

#include "lockstep/detail/text.h"
#include "lockstep/log.h"

namespace lockstep::detail::inline libbase {

void write_log(LogLevel level, std::string_view message);
/// Whether there is a terminal or a handler for a progress bar.
bool can_draw_progress();
void draw_progress(const std::string& text);

template <class... Parts>
void log_info(const Parts&... parts) {
  write_log(LogLevel::info, cat(parts...));
}

template <class... Parts>
void warn(const Parts&... parts) {
  write_log(LogLevel::warning, cat(parts...));
}

/// A message that is collected on every rank, so that one of them can log it.
struct Note {
  Note(std::string message, LogLevel severity = LogLevel::info) : text(std::move(message)), level(severity) {}
  bool operator==(const Note&) const = default;

  std::string text;
  LogLevel level;
};
using Notes = std::vector<Note>;

/// The note as stderr shows it.
std::string to_string(const Note& note);

}  // namespace lockstep::detail::inline libbase

#include "loop/progress_report.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "lockstep/detail/log.h"
#include "lockstep/metrics.h"

namespace lockstep::detail::inline libtrain {
namespace {

using namespace std::chrono_literals;

std::string duration_text(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (seconds < 9.95) return cat(std::round(seconds * 10) / 10, " s");
  if (whole < 60) return cat(whole, " s");
  if (whole < 3600) return cat(whole / 60, " min ", whole % 60, " s");
  return cat(whole / 3600, " h ", whole / 60 % 60, " min");
}

std::string rate_text(double per_second) {
  return cat(per_second < 100 ? rounded_text(per_second, 3) : cat(std::llround(per_second)), " steps/s");
}

std::string losses_text(const TrainContext& context) {
  std::vector<std::string> parts;
  for (const TrainContext::Loss& loss : context.losses())
    parts.push_back(cat(loss.name, ' ', rounded_text(loss.value, 4)));
  return join(parts, "  ");
}

const char* ending_text(Ending ending) {
  switch (ending) {
    case Ending::signal: return "stopped by a signal; run the job again to resume";
    case Ending::max_time: return "stopped at max_time; run the job again to resume";
    case Ending::hook: return "stopped at a hook's request";
    case Ending::early_stopping: return "stopped early, since the evaluations no longer improve";
    default: return nullptr;
  }
}

std::int64_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// A line that wrapped could not be drawn over, so the bar takes only the room that the text leaves.
std::string with_bar(const std::string& text, double done) {
  const std::int64_t width = terminal_width() - 1;
  const std::int64_t cells = std::clamp<std::int64_t>(width - std::ssize(text) - 8, 10, 30) / 5 * 5;
  const auto filled = static_cast<std::int64_t>(done * static_cast<double>(cells));
  return cat('[', std::string(filled, '#'), std::string(cells - filled, '.'), "] ", text).substr(0, width);
}

}  // namespace

std::string checkpoint_text(std::int64_t step, const std::string& hash) {
  return cat("checkpoint of step ", step, ": hash ", hash);
}

ProgressReport::ProgressReport(std::int64_t log_every)
    : log_every_(log_every), terminal_(can_draw_progress()) {}

ProgressReport::~ProgressReport() { close_bar(); }

void ProgressReport::begin(TrainContext& context) {
  first_step_ = context.step();
  started_ = Clock::now();
}

void ProgressReport::after_step(TrainContext& context) {
  if (!terminal_ && context.step() % log_every_ != 0) return;
  if (Clock::now() - shown_ >= (terminal_ ? 100ms : 1000ms)) show(context);
}

void ProgressReport::after_evaluation(TrainContext& context, const Metrics& metrics) {
  close_bar();
  std::string line = cat("evaluation at step ", context.step(), ':');
  for (const auto& [name, value] : metrics) {
    if (name != "global_step") line += cat("  ", name, ' ', rounded_text(value, 4));
  }
  log_info(line, metrics.feature_extractor.empty() ? "" : "  in the features of ", metrics.feature_extractor);
}

void ProgressReport::after_checkpoint(TrainContext& context) {
  if (bar_open_) draw_progress("\r\033[K");  // the next step draws it again, below
  bar_open_ = false;
  log_info(checkpoint_text(context.checkpoint_step(), context.checkpoint_hash()));
}

void ProgressReport::end(TrainContext& context) {
  if (terminal_ && context.step() > first_step_) show(context);
  close_bar();
  const double seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  log_info("reached step ", context.step(), " in ", duration_text(seconds), "  ",
           context.step() > first_step_ ? losses_text(context) : "");
  if (const char* text = ending_text(context.ending())) log_info(text);
}

void ProgressReport::show(const TrainContext& context) {
  shown_ = Clock::now();
  const double rate = static_cast<double>(context.step() - first_step_) /
                      std::chrono::duration<double>(shown_ - started_).count();
  const double left = static_cast<double>(context.last_step() - context.step()) / rate;
  const std::string text = cat(context.step(), '/', context.last_step(), "  ", rate_text(rate), "  ",
                               duration_text(left), " left  ", losses_text(context));
  if (!terminal_) {
    log_info("step ", text);
    return;
  }
  const double done = static_cast<double>(context.step()) / static_cast<double>(context.last_step());
  draw_progress(cat('\r', with_bar(text, done), "\033[K"));
  bar_open_ = true;
}

void ProgressReport::close_bar() {
  if (std::exchange(bar_open_, false)) draw_progress("\n");
}

}  // namespace lockstep::detail::inline libtrain

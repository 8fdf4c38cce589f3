#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

#include "lockstep/detail/metrics_log.h"

namespace lockstep::tensorboard {
class Event;
}

namespace lockstep::detail::inline libreports {

/// A folder of event files, which TensorBoard shows as one run. Each event is readable once it is added, and
/// their steps must not fall.
class EventWriter {
 public:
  /// Drops the events after `step`, and one that a kill left unfinished. New ones go to a new file.
  EventWriter(std::filesystem::path folder, std::int64_t step);

  void add_scalar(std::int64_t step, const std::string& tag, double value);
  void add_histogram(std::int64_t step, const std::string& tag, const Histogram& histogram);
  void add_png(std::int64_t step, const std::string& tag, const std::string& png);
  void sync();

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void start_file();
  void write(tensorboard::Event event, std::int64_t step);

  std::filesystem::path folder_, path_;
  std::int64_t number_ = 0;                              ///< in the name of the newest file
  std::int64_t first_step_, last_step_ = 0, bytes_ = 0;  ///< of that file
  std::unique_ptr<std::FILE, Closer> file_;
};

}  // namespace lockstep::detail::inline libreports

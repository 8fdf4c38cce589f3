#pragma once

#include <csignal>
#include <future>
#include <thread>

#include "support/command.h"
#include "support/scratch_dir.h"

namespace lockstep::test {

/// Throws if `condition` does not come true within a minute.
inline void await(std::string_view what, const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit)
      throw std::runtime_error("waited in vain for " + std::string(what));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// A command that runs while the test goes on, and is killed if it outlasts this object.
class Background {
 public:
  Background(std::vector<std::string> command, const std::filesystem::path& working_dir) {
    command.insert(command.begin(), {"sh", "-c", R"(echo $$ >"$0"; exec "$@")", dir_ / "process"});
    result_ = std::async(std::launch::async, run_command, command, 0, working_dir, std::chrono::minutes(2));
    await("the command to start",
          [&] { return static_cast<bool>(std::ifstream(dir_ / "process") >> process_); });
  }
  ~Background() { send(SIGKILL); }

  bool is_running() const { return result_.wait_for(std::chrono::seconds(0)) != std::future_status::ready; }
  void send(int signal) const {
    if (is_running()) kill(process_, signal);
  }
  std::int64_t bytes_written() const {
    std::string name;
    std::int64_t bytes = 0;
    for (std::ifstream counts("/proc/" + std::to_string(process_) + "/io"); name != "wchar:" && counts;)
      counts >> name >> bytes;
    return bytes;
  }
  const CommandResult& result() const { return result_.get(); }

  /// Throws if the command ends without making the file.
  void await_file(const std::filesystem::path& file) const {
    await(file.string(), [&] { return std::filesystem::exists(file) || !is_running(); });
    if (!std::filesystem::exists(file)) throw std::runtime_error("the command has ended: " + result().err);
  }

 private:
  ScratchDir dir_;
  std::shared_future<CommandResult> result_;
  pid_t process_ = 0;
};

/// The process of rank 0, which signs the lock of the model directory.
inline pid_t lock_holder(const std::filesystem::path& model_dir) {
  std::string host;
  pid_t process = 0;
  if (!(std::ifstream(model_dir / ".lock") >> host >> process))
    throw std::runtime_error("nobody holds the lock");
  return process;
}

}  // namespace lockstep::test

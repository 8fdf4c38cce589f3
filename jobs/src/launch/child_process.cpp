#include "launch/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libjobs {
namespace {

using namespace std::chrono_literals;

/// mpirun takes half a second to end its ranks.
constexpr auto kTimeToEnd = 1s;

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    fail("cannot make a pipe: ", std::generic_category().message(errno));
  return ends;
}

/// Runs in the child. A failure's errno goes to `report`, which a success closes.
[[noreturn]] void become(char* const* command, int output, int errors, int report) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  execvp(command[0], command);
  const int error = errno;
  _exit(write(report, &error, sizeof error) < 0 ? 126 : 127);
}

/// Reads from a pipe that is ready, and closes it at its end.
std::string take_from(int& pipe) {
  std::array<char, 1 << 16> buffer;
  const ssize_t count = read(pipe, buffer.data(), buffer.size());
  if (count == 0) close(std::exchange(pipe, -1));
  return count > 0 ? std::string(buffer.data(), count) : "";
}

/// mpirun gives each rank and each ssh a process group of its own, but they stay in its session.
void kill_session(pid_t session) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::string name = entry.path().filename();
    pid_t process = 0;
    std::from_chars(name.data(), name.data() + name.size(), process);
    if (process > 0 && getsid(process) == session) kill(process, SIGKILL);
  }
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> command, Errors errors) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  const std::array output = make_pipe();
  const std::array shown = make_pipe();
  const std::array report = make_pipe();
  id_ = fork();
  if (id_ == 0) become(words.data(), output[1], errors == Errors::shown ? shown[1] : output[1], report[1]);
  int error = errno;
  close(output[1]);
  close(shown[1]);
  close(report[1]);
  const bool started = id_ > 0 && ::read(report[0], &error, sizeof error) <= 0;
  close(report[0]);
  output_ = output[0];
  errors_ = shown[0];
  if (started) return;
  close(output_);
  close(errors_);
  if (id_ > 0) waitpid(id_, nullptr, 0);
  reject("cannot run ", command.front(), ": ", std::generic_category().message(error));
}

ChildProcess::~ChildProcess() {
  send(SIGTERM);
  send(SIGCONT);
  for (const auto limit = Clock::now() + kTimeToEnd; !exit_code() && Clock::now() < limit;) read(10ms);
  kill_session(id_);
  waitpid(id_, nullptr, 0);
  read(0ms);
  for (const int pipe : {output_, errors_}) {
    if (pipe >= 0) close(pipe);
  }
}

std::string ChildProcess::read(std::chrono::milliseconds patience) {
  if (output_ < 0) patience = std::min(patience, 5ms);  // it is about to exit
  std::array<pollfd, 2> pipes{{{.fd = output_, .events = POLLIN}, {.fd = errors_, .events = POLLIN}}};
  if (poll(pipes.data(), pipes.size(), static_cast<int>(patience.count())) <= 0) return "";
  if (pipes[1].revents != 0) {
    const std::string errors = take_from(errors_);
    std::fwrite(errors.data(), 1, errors.size(), stderr);
  }
  return pipes[0].revents != 0 ? take_from(output_) : "";
}

// The child stays a zombie until the destructor, so that its number, and its session's, is nobody else's.
std::optional<int> ChildProcess::exit_code() {
  siginfo_t ending = {};
  if (!exit_code_ && waitid(P_PID, id_, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 && ending.si_pid == id_)
    exit_code_ = ending.si_code == CLD_EXITED ? ending.si_status : 128 + ending.si_status;
  return exit_code_;
}

void ChildProcess::send(int signal) {
  if (!exit_code()) kill(id_, signal);
}

}  // namespace lockstep::detail::inline libjobs

#include "support/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <system_error>
#include <thread>

#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

pid_t spawn(std::vector<std::string>& args, const fs::path& working_dir, const fs::path& out,
            const fs::path& err) {
  std::vector<char*> argv;
  argv.reserve(args.size() + 1);
  for (std::string& arg : args) argv.push_back(arg.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addchdir_np(&actions, working_dir.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(),
                            "cannot run a command in " + working_dir.string());
  }
  return child;
}

std::optional<int> exit_code_within(pid_t child, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(2ms);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/// Gently at first, which lets mpirun end its ranks.
void stop(pid_t child) {
  kill(child, SIGTERM);
  if (exit_code_within(child, 5s)) return;
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace

CommandResult run_command(std::vector<std::string> args, int ranks, const fs::path& working_dir,
                          std::chrono::seconds timeout) {
  const ScratchDir scratch;
  args.insert(args.begin(), "env");
  if (ranks > 0) {
    // Unbound and yielding, because the ranks of several tests may share few cores.
    args.insert(args.begin(), {LOCKSTEP_MPIEXEC, "--allow-run-as-root", "--oversubscribe", "--bind-to",
                               "none", "--mca", "mpi_yield_when_idle", "1", "-n", std::to_string(ranks)});
  }

  const pid_t child = spawn(args, working_dir, scratch / "out", scratch / "err");
  const std::optional<int> exit_code = exit_code_within(child, timeout);
  if (!exit_code) {
    stop(child);
    throw std::runtime_error("a command timed out after writing:\n" + read_text(scratch / "out") +
                             read_text(scratch / "err"));
  }
  return {*exit_code, read_text(scratch / "out"), read_text(scratch / "err")};
}

int occurrences(std::string_view text, std::string_view fragment) {
  int count = 0;
  for (auto at = text.find(fragment); at != std::string_view::npos; at = text.find(fragment, at + 1)) ++count;
  return count;
}

}  // namespace lockstep::test

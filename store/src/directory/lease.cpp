#include "lockstep/detail/lease.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <iterator>
#include <mutex>
#include <optional>
#include <sstream>
#include <vector>

#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/model_directory.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kHeartbeat = 1s, kLeaseDuration = 20s;

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

struct Process {
  std::string state, start_time;
};

std::optional<Process> find_process(int id) {
  const std::string line = first_line(cat("/proc/", id, "/stat"));
  std::istringstream after_name(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(after_name), {});
  if (fields.size() < 20) return std::nullopt;
  return Process{fields[0], fields[19]};
}

/// Identifies the PID namespace. The host name is not enough, since containers may share it.
std::string process_namespace() {
  std::error_code ignored;
  return cat(first_line("/proc/sys/kernel/random/boot_id"), '/',
             fs::read_symlink("/proc/self/ns/pid", ignored));
}

/// Tells a folder from its copy, which has the lease file too.
ino_t inode_of(const fs::path& folder) {
  struct stat status{};
  stat(folder.c_str(), &status);
  return status.st_ino;
}

struct Holder {
  std::string host, id_namespace, start_time;
  int process = 0;
  ino_t folder = 0;

  explicit Holder(const std::string& text) {
    std::string format;
    std::istringstream(text) >> format >> host >> process >> id_namespace >> start_time >> folder;
  }

  /// Valid only for a holder in this PID namespace. /proc may hide the processes of other users.
  bool is_alive() const {
    const std::optional<Process> found = find_process(process);
    if (!found) return kill(process, 0) != 0 && errno == EPERM;
    return found->state != "Z" && found->start_time == start_time;
  }
};

/// Opening the file makes NFS ask its server.
std::optional<fs::file_time_type> last_touch(const fs::path& file) {
  const std::ifstream opened(file);
  std::error_code error;
  const fs::file_time_type time = fs::last_write_time(file, error);
  return error ? std::nullopt : std::optional(time);
}

/// Hosts' clocks may differ, so the lease's age is by the clock of the file system, read from the lock file.
bool is_touched_again(const fs::path& folder) {
  const auto touched = last_touch(folder / kLeaseFile);
  if (!touched) return false;
  const bool has_clock = utimensat(AT_FDCWD, (folder / kLockFile).c_str(), nullptr, 0) == 0;
  const auto now = has_clock ? last_touch(folder / kLockFile).value_or(*touched) : *touched;
  const auto lapse = std::chrono::steady_clock::now() + kLeaseDuration - (std::max(now, *touched) - *touched);
  while (std::chrono::steady_clock::now() < lapse) {
    std::this_thread::sleep_for(100ms);
    if (const auto latest = last_touch(folder / kLeaseFile); latest != touched) return latest.has_value();
  }
  return false;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void reject_as_held(const fs::path& folder, const std::string& host, int process) {
  if (host.empty()) reject("another job is training in ", folder);
  const bool stopped = host == host_name() && find_process(process).value_or(Process()).state == "T";
  reject("another job is training in ", folder, ": process ", process, " on ", host,
         stopped ? ", which is suspended; continue it or end it" : "");
}

Lease::Lease(const fs::path& folder)
    : file_(folder / kLeaseFile),
      text_(cat("lockstep.lease ", host_name(), ' ', getpid(), ' ', process_namespace(), ' ',
                find_process(getpid()).value_or(Process()).start_time, ' ', inode_of(folder))) {
  require_free(folder);
  descriptor_ = open(file_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0 && errno == EEXIST) reject_as_held(folder, "", 0);
  if (descriptor_ < 0) throw_file_error(errno, "cannot write ", file_);
  if (write(descriptor_, text_.data(), text_.size()) != std::ssize(text_) || fsync(descriptor_) != 0) {
    const int error = errno;
    close(descriptor_);
    unlink(file_.c_str());
    throw_file_error(error, "cannot write ", file_);
  }
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); }))
      futimens(descriptor_, nullptr);
  });
}

Lease::~Lease() {
  heartbeat_ = {};
  close(descriptor_);
  if (is_held()) unlink(file_.c_str());
}

bool Lease::is_held() const { return first_line(file_) == text_; }

void Lease::require_free(const fs::path& folder) {
  const fs::path file = folder / kLeaseFile;
  if (!last_touch(file)) return;
  const std::string text = first_line(file);
  const Holder holder(text);
  const bool is_held = holder.id_namespace == process_namespace()
                           ? holder.is_alive() && holder.folder == inode_of(folder)
                           : is_touched_again(folder);
  if (is_held) reject_as_held(folder, holder.host, holder.process);
  if (first_line(file) == text) unlink(file.c_str());
}

}  // namespace lockstep::detail::inline libstore

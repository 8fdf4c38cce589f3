#include "lockstep/detail/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <thread>
#include <tuple>
#include <utility>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/model_directory.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kPause = 20ms;
constexpr int kMaxPauses = 50;

/// Writes the holder's name into the lock file. Errors are ignored, since only messages use the name.
void write_holder(int descriptor, const std::string& text) {
  if (text.empty() && lseek(descriptor, 0, SEEK_END) == 0) return;
  std::ignore = ftruncate(descriptor, 0);
  std::ignore = pwrite(descriptor, text.data(), text.size(), 0);
}

}  // namespace

DirectoryLock::DirectoryLock(fs::path folder) : folder_(std::move(folder)) {
  if (folder_.empty()) reject("a model_dir is needed");
  require_usable_as_model_directory(folder_);
  take(0);
  Lease::require_free(folder_);
  if (lock_file_->is_open()) write_holder(lock_file_->number(), "");  // a killed job leaves its name
  newest_step_ = newest_step(folder_);
}

DirectoryLock::~DirectoryLock() {
  if (lease_ && lease_->is_held()) write_holder(lock_file_->number(), "");
}

void DirectoryLock::acquire() {
  if (lease_) return;
  if (!lock_file_->is_open()) {
    std::error_code error;
    fs::create_directories(folder_, error);
    if (!error) take(O_CREAT);
    if (!lock_file_->is_open())
      throw_file_error(error ? error.value() : errno, "cannot use ", folder_, " as the model directory");
  }
  lease_.emplace(folder_);
  write_holder(lock_file_->number(), cat(host_name(), ' ', getpid(), '\n'));
  if (newest_step(folder_) != newest_step_)
    reject("another job has trained in ", folder_, " while this one was starting");
}

void DirectoryLock::require_held() const {
  if (lease_ && !lease_->is_held()) reject("another job has taken over ", folder_, ", or it was moved");
}

std::optional<std::string> DirectoryLock::refusal(const fs::path& folder) {
  require_usable_as_model_directory(folder);
  try {
    const DirectoryLock lock(folder);
    return std::nullopt;
  } catch (const InputError& error) {
    return error.what();
  }
}

// NFS shares a lock among hosts only if the file is open for writing. A holder that has not written its name
// may only be writing the status, so it gets a short wait.
void DirectoryLock::take(int flags) {
  lock_file_.emplace(open((folder_ / kLockFile).c_str(), O_RDWR | O_CLOEXEC | flags, 0666));
  if (!lock_file_->is_open()) return;
  for (int pauses = 0; flock(lock_file_->number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++pauses) {
    std::string host;
    int process = 0;
    if (std::ifstream(folder_ / kLockFile) >> host >> process || pauses == kMaxPauses)
      reject_as_held(folder_, host, process);
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace lockstep::detail::inline libstore

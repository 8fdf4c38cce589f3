#include "storage/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>

#include "lockstep/detail/text.h"

namespace lockstep::detail {

DirectoryLock::DirectoryLock(std::filesystem::path folder) : folder_(std::move(folder)) { take(0); }

DirectoryLock::~DirectoryLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

void DirectoryLock::secure() {
  if (descriptor_ >= 0) return;
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (!error) take(O_CREAT);
  if (descriptor_ >= 0) return;
  reject("cannot use ", folder_,
         " as the model directory: ", error ? error.message() : std::generic_category().message(errno));
}

// NFS shares a lock among hosts only if it is on a file that is open for writing.
void DirectoryLock::take(int flags) {
  descriptor_ = open((folder_ / ".lock").c_str(), O_RDWR | O_CLOEXEC | flags, 0666);
  if (descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(std::exchange(descriptor_, -1));
    reject("another job is training in ", folder_);
  }
}

}  // namespace lockstep::detail

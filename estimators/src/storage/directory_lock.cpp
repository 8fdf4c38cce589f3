#include "storage/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "lockstep/detail/text.h"

namespace lockstep::detail {

DirectoryLock::DirectoryLock(const std::filesystem::path& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0)
    reject("cannot use ", folder, " as the model directory: ", std::generic_category().message(errno));
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    reject("another job is training in ", folder);
  }
}

DirectoryLock::~DirectoryLock() { close(descriptor_); }

}  // namespace lockstep::detail

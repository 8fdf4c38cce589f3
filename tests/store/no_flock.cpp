// Preloaded, it stands for a file system without flock, such as Lustre without that mount option.
#include <cerrno>

extern "C" __attribute__((visibility("default"))) int flock(int /*file*/, int /*operation*/) {
  errno = ENOSYS;
  return -1;
}

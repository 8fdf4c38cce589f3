#include "storage/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <tuple>
#include <utility>

#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFile = ".lock";

bool is_stopped(int process) {
  std::ifstream status(cat("/proc/", process, "/status"));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("State:")) return line.find("(stopped)") != std::string::npos;
  }
  return false;
}

/// Who has signed the lock, as the end of a message.
std::string holder_of(const fs::path& folder) {
  std::string host;
  int process = 0;
  if (!(std::ifstream(folder / kFile) >> host >> process)) return "";
  const bool stopped = host == host_name() && is_stopped(process);
  return cat(": process ", process, " on ", host,
             stopped ? ", which is suspended; continue it or end it" : "");
}

/// The signature only serves messages, so it may fail.
void sign(int descriptor, const std::string& text) {
  if (text.empty() && lseek(descriptor, 0, SEEK_END) == 0) return;
  std::ignore = ftruncate(descriptor, 0);
  std::ignore = pwrite(descriptor, text.data(), text.size(), 0);
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

DirectoryLock::DirectoryLock(fs::path folder) : folder_(std::move(folder)) { take(0); }

DirectoryLock::~DirectoryLock() {
  if (descriptor_ < 0) return;
  sign(descriptor_, "");
  close(descriptor_);
}

void DirectoryLock::secure() {
  if (descriptor_ < 0) {
    std::error_code error;
    fs::create_directories(folder_, error);
    if (!error) take(O_CREAT);
    if (descriptor_ < 0)
      throw_file_error(error ? error.value() : errno, "cannot use ", folder_, " as the model directory");
  }
  if (unsupported_ != 0) {
    warn("cannot lock ", folder_,
         ", so nothing keeps a second job out of it: ", std::generic_category().message(unsupported_));
  }
  sign(descriptor_, cat(host_name(), ' ', getpid(), '\n'));
}

std::optional<std::string> DirectoryLock::refusal(const fs::path& folder) {
  try {
    const DirectoryLock lock(folder);
    return std::nullopt;
  } catch (const InputError& error) {
    return error.what();
  }
}

// NFS shares a lock among hosts only if it is on a file that is open for writing.
void DirectoryLock::take(int flags) {
  descriptor_ = open((folder_ / kFile).c_str(), O_RDWR | O_CLOEXEC | flags, 0666);
  if (descriptor_ < 0) return;
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0)
    return sign(descriptor_, "");  // a killed job leaves its name
  if (errno != EWOULDBLOCK) {
    unsupported_ = errno;
    return;
  }
  close(std::exchange(descriptor_, -1));
  reject("another job is training in ", folder_, holder_of(folder_));
}

}  // namespace lockstep::detail

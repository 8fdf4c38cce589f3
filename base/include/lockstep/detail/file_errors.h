#pragma once

#include <cerrno>
#include <system_error>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libbase {

/// Reports the errno `error` after `parts`. A wrong path or permission is bad input. A full or failing disk
/// is not, and a restart may cure it.
template <class... Parts>
[[noreturn]] void throw_file_error(int error, const Parts&... parts) {
  const std::string message = cat(parts..., ": ", std::generic_category().message(error));
  for (const int fault :
       {EACCES, EEXIST, EISDIR, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, ENXIO, EPERM, EROFS}) {
    if (error == fault) reject(message);
  }
  fail(message);
}

}  // namespace lockstep::detail::inline libbase

#include "lockstep/detail/bundled_files.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace lockstep::detail::inline libbase {

void point_to_bundled(void* function, const char* path, const char* variable) {
  Dl_info library{};
  if (dladdr(function, &library) == 0) return;
  const std::filesystem::path bundled = std::filesystem::path(library.dli_fname).parent_path() / path;
  if (std::error_code ignored; std::filesystem::exists(bundled, ignored))
    setenv(variable, bundled.c_str(), /*replace=*/0);
}

}  // namespace lockstep::detail::inline libbase

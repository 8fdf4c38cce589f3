// NVIDIA's libraries are opened at run time, so that each is needed only by the jobs that use it.
#pragma once

#include <dlfcn.h>

#include <string>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {

class Library {
 public:
  Library(std::string_view title, std::string_view stem, int major)
      : file_(cat("lib", stem, ".so.", major)), handle_(dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr)
      reject("cannot load ", title, " (", dlerror(), "); install it, or add its folder to LD_LIBRARY_PATH");
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const symbol = dlsym(handle_, name);
    if (symbol == nullptr) reject(file_, " is too old: it has no ", name);
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  std::string file_;
  void* handle_;
};

}  // namespace lockstep::detail::inline libaccel::cuda

#define LOCKSTEP_QUOTED(name) #name
/// A function of `library()`, looked up once. The headers give it its type, and turn its name into that of
/// its current version, such as cuMemAlloc_v2.
#define LOCKSTEP_IMPORTED(library, name)                                                  \
  ([] {                                                                                   \
    static auto* const kFunction = library().find<decltype(name)>(LOCKSTEP_QUOTED(name)); \
    return kFunction;                                                                     \
  }())

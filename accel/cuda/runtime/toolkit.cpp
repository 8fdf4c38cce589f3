#include "cuda/runtime/toolkit.h"

#include "lockstep/detail/modules.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

Toolkit* load_module() {
  const std::optional<std::filesystem::path> file = find_module("lockstep_cuda");
  if (!file) {
    reject("this installation has no CUDA module; it is built where CMake finds the headers of the CUDA ",
           "toolkit, cuDNN and NCCL");
  }
  auto* const entry = SharedLibrary(*file).function<decltype(lockstep_cuda_toolkit)>("lockstep_cuda_toolkit");
  Toolkit* const found = entry == nullptr ? nullptr : entry(kToolkitVersion);
  if (found == nullptr) reject(*file, " belongs to another version of Lockstep");
  return found;
}

}  // namespace

Toolkit& toolkit() {
  static Toolkit* const instance = load_module();
  return *instance;
}

}  // namespace lockstep::detail::inline libaccel::cuda

#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string_view>

#include "cuda/runtime/task.h"

namespace lockstep::detail::inline libaccel::cuda {

/// The concatenated source of the files in device/.
extern const std::string_view kDeviceHeaders;

/// The name that device/scalars.cuh has for an element type.
std::string type_name(DType dtype);
/// A hash, in 16 hexadecimal digits.
std::string digest(std::string_view text);

/// The generated kernels of one back end. They are compiled together just before the first launch. A whole
/// plan therefore costs one call of NVRTC, and explaining a plan costs none.
class KernelLibrary {
 public:
  /// Unless `listing` is empty, that file gets the source of all kernels.
  explicit KernelLibrary(std::filesystem::path listing = {}) : listing_(std::move(listing)) {}

  /// Adds a kernel, or reuses an equal one. The task's words are the block count, then the arguments.
  TaskPtr add(std::string_view name, std::string_view parameters, std::string_view body);
  /// Compiles and loads the kernels that were added since the last call.
  void load(Gpu& gpu);

 private:
  void list(const std::string& source) const;

  std::filesystem::path listing_;
  std::mutex mutex_;
  std::map<std::string, TaskPtr> by_text_;
  // These three describe the kernels that are not loaded yet.
  std::string source_;
  std::vector<std::string> names_;
  std::vector<std::shared_ptr<Gpu::Function>> functions_;
};

}  // namespace lockstep::detail::inline libaccel::cuda

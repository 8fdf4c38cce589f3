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

/// What a kernel's blocks do. The body names its parameters p0, p1 and so on, and its block `block`.
struct Routine {
  std::string name;
  std::vector<std::string> parameter_types;
  std::string body;

  bool does_the_same_as(const Routine& other) const {
    return parameter_types == other.parameter_types && body == other.body;
  }
};

/// The generated kernels of one back end. They are compiled just before the first launch, on all cores, so
/// explaining a plan compiles nothing.
class KernelLibrary {
 public:
  /// Unless `listing` is empty, that file gets the source of all kernels.
  explicit KernelLibrary(std::filesystem::path listing = {}) : listing_(std::move(listing)) {}

  /// Adds a kernel, or reuses an equal one. The task's words are the block count, then the arguments.
  TaskPtr add(const Routine& routine);
  /// The same for a kernel that runs several routines side by side. Its arguments are a table of `words`
  /// words, as find_part() in device/scalars.cuh reads it.
  TaskPtr add(std::span<const Routine> routines, std::size_t words);
  /// Compiles and loads the kernels that were added since the last call.
  void load(Gpu& gpu);

 private:
  struct Pending {
    std::string name, source;
    std::shared_ptr<Gpu::Function> function;
  };

  TaskPtr add(std::string_view name, std::size_t words, const std::string& body);
  void list(const std::string& source) const;

  std::filesystem::path listing_;
  std::mutex mutex_;
  std::map<std::string, TaskPtr> by_text_;
  std::vector<Pending> pending_;  ///< not loaded yet
};

}  // namespace lockstep::detail::inline libaccel::cuda

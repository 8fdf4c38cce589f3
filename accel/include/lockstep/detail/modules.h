// Code that is loaded while the program runs: optional back ends, and users' ops.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace lockstep::detail::inline libaccel {

/// It is never unloaded, since graphs and threads may hold its code until the process ends.
class SharedLibrary {
 public:
  /// Rejects a file that is missing or cannot be loaded.
  explicit SharedLibrary(const std::filesystem::path& file);

  /// Null if it has none of that name. `Function` is a function type.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_;
};

/// The file of a target that CMake's lockstep_module() made, if it was built. It is looked for in the folders
/// of LOCKSTEP_MODULE_PATH, in ../lib/lockstep from the running Lockstep, and where the build put it.
std::optional<std::filesystem::path> find_module(std::string_view name);

/// Registers the ops of a library that follows lockstep/plugin_abi.h: all of them, or none.
void load_plugin_ops(const std::filesystem::path& file);

}  // namespace lockstep::detail::inline libaccel

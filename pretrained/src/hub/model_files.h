#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "hub/download.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libpretrained {

/// The files of one model: a folder, or a repository on the hub. The latter's are kept in Hugging Face's own
/// cache, and what that has is not asked for again.
class ModelFiles {
 public:
  /// `model` is an absolute path, or else OWNER/NAME with an optional @REVISION.
  explicit ModelFiles(const std::string& model);

  /// Empty if the model has no such file.
  std::optional<std::filesystem::path> find(const std::string& name);
  std::filesystem::path require(const std::string& name);
  /// False if the file is known to be absent. One that find() cannot fetch may yet be on the hub.
  bool may_have(const std::string& name) { return find(name) || unasked_.contains(name); }
  [[noreturn]] void reject_missing(const std::string& name) const;
  /// A JSON file, or null if the model has none of that name.
  Setting settings(const std::string& name);

 private:
  std::filesystem::path snapshot() const { return cache_ / "snapshots" / commit_; }
  std::filesystem::path absence_mark(const std::string& name) const {
    return cache_ / ".no_exist" / commit_ / name;
  }
  bool has_cached_weights() const;
  /// Returns whether the file exists.
  bool fetch(const std::string& name);
  void keep(const std::string& name, const std::filesystem::path& file, Download answer);
  [[noreturn]] void reject_unreachable(const std::string& name) const;

  std::filesystem::path folder_;  ///< empty for a model on the hub
  std::string repository_, revision_ = "main";
  std::filesystem::path cache_;
  std::string commit_;       ///< empty until the cache or the hub has told it
  std::string unreachable_;  ///< why the hub cannot be asked, once that is known
  std::set<std::string> unasked_;
};

}  // namespace lockstep::detail::inline libpretrained

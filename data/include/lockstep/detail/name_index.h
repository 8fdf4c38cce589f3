#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lockstep/detail/cells.h"

namespace lockstep::detail::inline libdata {

/// Finds a column by its very name, else as the only one with the same name_key().
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      exact_.emplace(names[index], index);
      const auto [entry, is_new] = loose_.emplace(name_key(names[index]), index);
      if (!is_new) entry->second.reset();
    }
  }

  std::optional<std::size_t> find(std::string_view name) const {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    const auto found = loose_.find(name_key(name));
    return found == loose_.end() ? std::nullopt : found->second;
  }

 private:
  std::map<std::string, std::size_t, std::less<>> exact_;
  std::map<std::string, std::optional<std::size_t>> loose_;
};

}  // namespace lockstep::detail::inline libdata

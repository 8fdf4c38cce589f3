#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "lockstep/detail/categories.h"

namespace lockstep::detail::inline libtables {

/// Finds a value that a column writes in two ways. It remembers the first kMaxCategories values.
class Spellings {
 public:
  /// Whether `value` had another spelling before. `column` keeps the values of several columns apart.
  bool differs(std::string_view column, std::string_view value, std::string_view spelling) {
    const std::uint64_t key = category_hash(value) + 31 * category_hash(column);
    const std::uint64_t hash = category_hash(spelling);
    if (const auto found = first_.find(key); found != first_.end()) return found->second != hash;
    if (std::ssize(first_) < kMaxCategories) first_.emplace(key, hash);
    return false;
  }

 private:
  std::unordered_map<std::uint64_t, std::uint64_t> first_;
};

}  // namespace lockstep::detail::inline libtables

#pragma once

#include <set>
#include <string>
#include <vector>

#include "lockstep/scope.h"

namespace lockstep::detail::inline liblayers {

/// Decides by their paths which layers train. In a pattern `*` matches any text, and a pattern that matches a
/// layer holds for all within it.
class Freezing {
 public:
  Freezing() = default;
  /// The patterns are for paths below `root`. `unfreeze` overrules `freeze` and the layers' own flags.
  Freezing(const Scope& root, std::vector<std::string> freeze, std::vector<std::string> unfreeze = {});

  /// `parent`, frozen or not as its layer or variable `name` is to be.
  Scope applied(Scope parent, const std::string& name, bool is_marked_frozen = false);
  /// A pattern that matched nothing is a mistake that would show only in the results.
  void require_all_used() const;

 private:
  bool matches(const std::vector<std::string>& patterns, const std::string& path);

  std::size_t root_length_ = 0;
  std::vector<std::string> freeze_, unfreeze_;
  std::set<std::string> used_;
};

}  // namespace lockstep::detail::inline liblayers

#include "lockstep/detail/freezing.h"

#include <fnmatch.h>

#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline liblayers {

Freezing::Freezing(const Scope& root, std::vector<std::string> freeze, std::vector<std::string> unfreeze)
    : root_length_(root.path().empty() ? 0 : root.path().size() + 1),
      freeze_(std::move(freeze)),
      unfreeze_(std::move(unfreeze)) {}

Scope Freezing::applied(Scope parent, const std::string& name, bool is_marked_frozen) {
  const std::string path = parent.in(name).path().substr(root_length_);
  const bool freezes = matches(freeze_, path) || is_marked_frozen || parent.is_frozen();
  Trace::frozen_of(parent) = !matches(unfreeze_, path) && freezes;
  return parent;
}

void Freezing::require_all_used() const {
  for (const auto* patterns : {&freeze_, &unfreeze_}) {
    for (const std::string& pattern : *patterns) {
      if (used_.contains(pattern)) continue;
      reject("no layer matches '", pattern, "', which was to be ",
             patterns == &freeze_ ? "frozen" : "unfrozen", "; `lockstep explain` lists the layers");
    }
  }
}

bool Freezing::matches(const std::vector<std::string>& patterns, const std::string& path) {
  bool found = false;
  for (const std::string& pattern : patterns) {
    if (fnmatch(pattern.c_str(), path.c_str(), FNM_LEADING_DIR) != 0) continue;
    used_.insert(pattern);
    found = true;
  }
  return found;
}

}  // namespace lockstep::detail::inline liblayers

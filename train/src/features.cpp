#include "lockstep/features.h"

#include <algorithm>

#include "lockstep/detail/text.h"

namespace lockstep {

const Features::Feature& Features::at(std::string_view name) const {
  const auto found = std::ranges::find(features_, name, &Feature::name);
  if (found == features_.end())
    detail::reject("'", name, "' is not among the ", what_, "; ",
                   detail::suggest(name, detail::names_of(features_)));
  return *found;
}

const Tensor& Features::only() const {
  if (size() != 1) {
    detail::reject("expected exactly one column among the ", what_, ", found ",
                   empty() ? "none" : detail::join(detail::names_of(features_)));
  }
  return features_.front().tensor;
}

}  // namespace lockstep

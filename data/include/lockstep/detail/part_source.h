#pragma once

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// A source that may have only some rows of its data, as each side of a holdout has. whole_of() asks it.
class PartSource {
 public:
  virtual ~PartSource() = default;

  /// All the rows, read in the same way. Null if it has them all.
  virtual const data::Source* whole() const = 0;
};

}  // namespace lockstep::detail::inline libdata

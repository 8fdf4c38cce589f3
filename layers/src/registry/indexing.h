#pragma once

#include <string>
#include <vector>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline liblayers {

/// NumPy's basic indexing. A part is a position such as "-1", a range such as "1:" or "::2", "..." or "new".
Tensor indexed(Tensor x, const std::vector<std::string>& parts);

}  // namespace lockstep::detail::inline liblayers

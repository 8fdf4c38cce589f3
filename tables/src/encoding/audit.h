#pragma once

#include <cstdint>
#include <string>

#include "encoding/encoders.h"

namespace lockstep::detail::inline libtables {

/// What is worth saying about the values that one encoding found in `rows` rows. Rejects a column of which
/// the model can use next to nothing, unless that was so in training too.
Notes audit_values(const ColumnEncoding& encoding, const ValueCounts& counts, std::int64_t rows,
                   const std::string& place);

}  // namespace lockstep::detail::inline libtables

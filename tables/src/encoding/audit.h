#pragma once

#include <cstdint>
#include <string>

#include "encoding/encoders.h"

namespace lockstep::detail::inline libtables {

/// Notes on the unknown and missing values in `rows` rows. Rejects a column whose values are nearly all
/// unusable, unless they were in training too.
Notes audit_values(const ColumnEncoding& encoding, const ValueCounts& counts, std::int64_t rows,
                   const std::string& place);

}  // namespace lockstep::detail::inline libtables

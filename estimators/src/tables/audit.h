#pragma once

#include <cstdint>
#include <string>

#include "tables/encoded_data.h"
#include "tables/encoders.h"

namespace lockstep::detail {

/// What is worth saying about the values that one encoding found in `rows` rows. Rejects a column of which
/// the model can use next to nothing, unless that was so in training too.
Notes judge_values(const InputEncoding& encoding, const ValueCounts& counts, std::int64_t rows,
                   const std::string& place);

}  // namespace lockstep::detail

#pragma once

#include "lockstep/detail/column_encoding.h"

namespace lockstep::detail::inline libtables {

/// Rejects a stored encoding that no training can have made, or that does not make the model's `input`. The
/// encoders rely on what this checks.
void check_encoding(const ColumnEncoding& encoding, const data::Column& input);

}  // namespace lockstep::detail::inline libtables

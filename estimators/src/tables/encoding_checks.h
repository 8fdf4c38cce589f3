#pragma once

#include "tables/encoding.h"

namespace lockstep::detail {

/// Rejects a stored encoding that no training can have made, or that does not make the model's `input`. The
/// encoders rely on what this checks.
void check_encoding(const InputEncoding& encoding, const data::Column& input);

}  // namespace lockstep::detail

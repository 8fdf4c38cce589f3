#pragma once

#include "encoding.pb.h"
#include "lockstep/detail/column_encoding.h"

namespace lockstep::detail::inline libstore {

void store_encoding(const ColumnEncoding& encoding, stored::Encoding& out);
/// Rejects an encoding that this version cannot apply, or that does not produce `input`.
ColumnEncoding load_encoding(const data::Column& input, const stored::Encoding& in);

}  // namespace lockstep::detail::inline libstore

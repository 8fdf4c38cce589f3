#pragma once

#include "encoding.pb.h"
#include "tables/encoding.h"

namespace lockstep::detail {

void store_encoding(const InputEncoding& encoding, stored::Encoding& out);
/// Rejects one that this version cannot apply, or that does not make `input`.
InputEncoding load_encoding(const data::Column& input, const stored::Encoding& in);

}  // namespace lockstep::detail

#pragma once

#include "encoding.pb.h"
#include "tables/encoding.h"

namespace lockstep::detail {

void store_encoding(const InputEncoding& encoding, stored::Encoding& out);
/// Rejects one that this version cannot apply.
InputEncoding load_encoding(std::string name, const stored::Encoding& in);

}  // namespace lockstep::detail

#pragma once

#include "encoding.pb.h"
#include "lockstep/detail/column_encoding.h"

namespace lockstep::detail::inline libstore {

template <class T, class Repeated>
void store_list(const std::vector<T>& items, Repeated* out) {
  out->Add(items.begin(), items.end());
}

template <class Repeated>
std::vector<typename Repeated::value_type> list_of(const Repeated& items) {
  return {items.begin(), items.end()};
}

void store_encoding(const ColumnEncoding& encoding, stored::Encoding& out);
/// Rejects an encoding that this version cannot apply, or that does not produce `input`.
ColumnEncoding load_encoding(const data::Column& input, const stored::Encoding& in);

}  // namespace lockstep::detail::inline libstore

#pragma once

#include <cstdint>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// A checksum for each row.
using Keys = std::vector<std::uint64_t>;

std::int64_t distinct_count(Keys keys);

/// Whether most of its pictures are numbered, as 0.png or img_017.jpg are.
bool has_numbered_file_names(const data::Source& source);

/// The sum of all parts but each one, and then of all. They tell rows apart where columns have few values.
std::vector<Keys> complements(const std::vector<Keys>& parts);

}  // namespace lockstep::detail::inline libdata

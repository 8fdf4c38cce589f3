#pragma once

#include <cstdint>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// A checksum for each row.
using Keys = std::vector<std::uint64_t>;

std::int64_t distinct_count(Keys keys);

/// Whether most of the source's files are numbered, as 0.png or img_017.jpg are.
bool has_numbered_file_names(const data::Source& source);

/// Row checksums of all parts but one, for each part, and then of all parts. These identify rows when single
/// columns have few values.
std::vector<Keys> complements(const std::vector<Keys>& parts);

}  // namespace lockstep::detail::inline libdata

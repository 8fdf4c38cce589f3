#pragma once

#include <cstdint>
#include <vector>

namespace lockstep::detail {

/// A checksum for each row.
using Keys = std::vector<std::uint64_t>;

std::int64_t distinct_count(Keys keys);

/// The sum of all parts but each one, and then of all. They tell rows apart where columns have few values.
std::vector<Keys> complements(const std::vector<Keys>& parts);

}  // namespace lockstep::detail

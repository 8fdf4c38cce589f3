#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lockstep/detail/draft_file.h"

namespace lockstep::detail::inline libdata {

struct ZipMember {
  std::string name;
  std::uint64_t bytes;
  std::function<std::string()> next;  ///< is called for more contents until there are `bytes`
};

/// Writes an archive without compression or times, so that equal members make equal files.
void write_zip(DraftFile& file, const std::vector<ZipMember>& members);

}  // namespace lockstep::detail::inline libdata

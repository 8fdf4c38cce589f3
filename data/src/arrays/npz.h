#pragma once

#include <vector>

#include "lockstep/detail/files.h"
#include "lockstep/detail/outputs.h"

namespace lockstep::detail::inline libdata {

/// A zip archive of one uncompressed .npy file per column, as numpy.savez makes.
void write_npz(FileWriter& file, const std::vector<OutputColumn>& columns);

}  // namespace lockstep::detail::inline libdata

#pragma once

#include "lockstep/detail/outputs.h"

namespace lockstep::detail::inline libdata {

/// Writes one uncompressed .npy file per column, as numpy.savez does. A zip archive has its members one after
/// another, so until the end the columns wait in temporary files beside it.
std::unique_ptr<TableWriter> npz_writer(const std::filesystem::path& path);

}  // namespace lockstep::detail::inline libdata

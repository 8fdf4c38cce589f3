// What the files of the driver's stand-in share.
#pragma once

#include <bit>

#include "machine.h"

namespace stand_in {

/// Returns `result`, whose text becomes `reason`.
CUresult refuse(CUresult result, const std::string& reason);
/// An error, unless this thread has made a context current.
CUresult in_context();

inline void* pointer(CUdeviceptr address) { return std::bit_cast<void*>(address); }

}  // namespace stand_in

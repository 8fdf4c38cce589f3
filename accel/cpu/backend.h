#pragma once

#include <memory>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::cpu {

/// The CPU back end. float32 runs on oneDNN and fused Highway loops; other types use the reference kernels.
std::shared_ptr<Backend> make_backend(int threads);

}  // namespace lockstep::detail::inline libaccel::cpu

#pragma once

#include <memory>

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libaccel::cuda {

/// The CUDA back end. Lowering works anywhere; running needs the CUDA module, its libraries and a GPU.
std::shared_ptr<Backend> make_backend(const CompileOptions& options, Rank rank);

}  // namespace lockstep::detail::inline libaccel::cuda

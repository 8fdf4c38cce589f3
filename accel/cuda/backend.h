#pragma once

#include <memory>

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libaccel::cuda {

/// It lowers graphs anywhere. Only running them needs the CUDA module, NVIDIA's libraries and a GPU.
std::shared_ptr<Backend> make_backend(const CompileOptions& options, Rank rank);

}  // namespace lockstep::detail::inline libaccel::cuda

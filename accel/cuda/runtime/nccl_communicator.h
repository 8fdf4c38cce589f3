#pragma once

#include "cuda/runtime/queue.h"

namespace lockstep::detail::inline libaccel::cuda {

/// The index of this rank's GPU: the first that it sees and no lower rank has taken. All ranks call it, and
/// all throw InputError if one is left without.
int choose_gpu(Communicator& ranks, const std::vector<GpuInfo>& visible);

/// Collectives on the queue's stream go to NCCL, and those on host memory to `host`. All ranks call it.
std::shared_ptr<Communicator> make_nccl_communicator(const std::shared_ptr<Communicator>& host,
                                                     const std::shared_ptr<Queue>& queue, double deadline);

}  // namespace lockstep::detail::inline libaccel::cuda

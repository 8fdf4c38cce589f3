// Work that may fail on some ranks only. A rank that threw alone would leave the others waiting in their next
// collective, so here all ranks learn of the failure and throw the same error.
#pragma once

#include <functional>
#include <string>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libdistributed {

/// Runs `work`, which calls no collective, on every rank and returns whether it returned true on any. If it
/// threw on any, all throw the error of the lowest such rank. Success costs one 8-byte all-reduce.
bool agree(Communicator& communicator, const std::function<bool()>& work);

/// Like agree(), for work that returns nothing.
void on_all_ranks(Communicator& communicator, const std::function<void()>& work);

/// Runs `work` on rank 0, and throws its error on every rank. With several ranks, `work` runs on its own
/// thread during a heartbeat: it may take 20 deadlines, but a lost rank is noticed after one.
void on_first_rank(Communicator& communicator, const std::function<void()>& work);

/// Like on_first_rank(), and broadcasts the result of `work`.
std::string from_first_rank(Communicator& communicator, const std::function<std::string()>& work);

}  // namespace lockstep::detail::inline libdistributed

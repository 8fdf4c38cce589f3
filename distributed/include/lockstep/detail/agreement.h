// Work that may fail on some ranks only. A rank that threw alone would leave the others waiting in their next
// collective, so here all ranks learn of the failure and throw the same error.
#pragma once

#include <functional>
#include <string>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libdistributed {

/// Runs `work`, which calls no collective, on every rank and returns whether it returned true on any. If it
/// threw on any, all throw the error of the lowest such rank. When nothing fails this costs one 8-byte
/// all-reduce.
bool agree(Communicator& communicator, const std::function<bool()>& work);

/// `agree`, for work without an answer.
void together(Communicator& communicator, const std::function<void()>& work);

/// Runs `work` on rank 0 alone, and gives every rank its error. Among several ranks it runs on a thread of
/// its own while they keep in touch, so it may take 20 deadlines, yet a lost rank is noticed after one.
void on_first_rank(Communicator& communicator, const std::function<void()>& work);

/// The same, and gives every rank its result.
std::string from_first_rank(Communicator& communicator, const std::function<std::string()>& work);

}  // namespace lockstep::detail::inline libdistributed

#pragma once

#include <functional>

#include "lockstep/detail/communicator.h"

namespace lockstep::test {

/// Runs `work` once per rank, each on a thread of this process, and rethrows the first failure. A collective
/// throws, where a real one might hang, if the ranks make different calls or if one of them has ended.
/// The ranks are dealt out in turn to `hosts`, which must divide their number.
void on_thread_ranks(int ranks, const std::function<void(Communicator&)>& work, int hosts = 1);

}  // namespace lockstep::test

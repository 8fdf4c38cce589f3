#pragma once

#include <memory>

#include "mpi_handles.h"

namespace lockstep::detail::inline libdistributed {

/// Zeroed memory, on a page, that the ranks of `host` share; or null on `all` if any host has no room. Every
/// rank of `all` calls it. Letting go of the memory is no collective, so a failing rank may.
std::shared_ptr<std::byte> allocate_shared(std::size_t bytes, const OwnedComm& host, const OwnedComm& all);

}  // namespace lockstep::detail::inline libdistributed

#pragma once

#include <memory>

#include "mpi_handles.h"

namespace lockstep::detail::inline libdistributed {

/// Allocates zeroed, page-aligned memory that the ranks of `host` share. All ranks of `all` call it, and all
/// get null if any host has no room. Freeing is not a collective, so a failing rank may do it.
std::shared_ptr<std::byte> allocate_shared(std::size_t bytes, const OwnedComm& host, const OwnedComm& all);

}  // namespace lockstep::detail::inline libdistributed

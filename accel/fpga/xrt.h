// Boards, through AMD's runtime XRT, which is loaded at run time. This has not run on a board.
#pragma once

#include <memory>
#include <optional>

#include "fpga/driver.h"

namespace lockstep::detail::inline libaccel::fpga {

/// Loads the xclbin that LOCKSTEP_XCLBIN names onto a board, or with no index onto the first that no other
/// process holds. A process has one driver for each board. Throws InputError, saying what is missing.
std::shared_ptr<Driver> open_board(std::optional<unsigned> index);

}  // namespace lockstep::detail::inline libaccel::fpga

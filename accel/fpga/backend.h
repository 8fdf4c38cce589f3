#pragma once

#include <memory>
#include <string_view>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::fpga {

/// For `fpga`, `fpga:N`, `fpga:sim` and `fpga:sim:N`. Throws InputError, saying what is missing.
std::shared_ptr<Backend> make_backend(std::string_view name);

}  // namespace lockstep::detail::inline libaccel::fpga

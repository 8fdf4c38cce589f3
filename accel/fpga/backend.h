#pragma once

#include <memory>
#include <string_view>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::fpga {

/// The back end for `fpga`, `fpga:N`, `fpga:sim` or `fpga:sim:N`. An InputError says what is missing.
std::shared_ptr<Backend> make_backend(std::string_view name);

}  // namespace lockstep::detail::inline libaccel::fpga

// Telling Keras's own classes from a user's of the same name.
#pragma once

#include <string_view>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libinterop::keras {

/// Whether `module` is the Python package or lies in it. `keras_hub` is not in `keras`.
bool is_in_package(std::string_view module, std::string_view package);

/// Whether the file says that the object's class is a user's. An .h5 file says so only of a registered class.
bool is_custom(const Setting& object);

/// Whether the layer's class is one of Keras's own that Lockstep reads.
bool is_built_in(const Setting& layer);

}  // namespace lockstep::detail::inline libinterop::keras

// Ops that a library adds while the program runs.
#pragma once

#include <functional>
#include <string>

#include "lockstep/detail/attributes.h"

namespace lockstep::detail::inline libcore {

/// The prefix of plugin ops' names in a graph. It keeps them from colliding with future built-in ops.
inline constexpr std::string_view kPluginPrefix = "plugin:";
/// The attribute that names a dtype to compute in, between casts from and to the type of the first input.
inline constexpr std::string_view kPluginDtype = "lockstep/dtype";

/// Lets load_op() make the op. `name` has no prefix, and must be new.
void register_plugin_op(const std::string& name, std::function<OpPtr(const Attributes&)> loader);

}  // namespace lockstep::detail::inline libcore

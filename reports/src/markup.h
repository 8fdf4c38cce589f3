#pragma once

#include <string>
#include <string_view>

namespace lockstep::detail::inline libreports {

/// Text for an element or an attribute of HTML or SVG, which can be nothing but text there.
std::string escaped(std::string_view text);

}  // namespace lockstep::detail::inline libreports

// A bitmap font for printable ASCII.
#pragma once

namespace lockstep::detail::inline libdata {

inline constexpr int kGlyphWidth = 5;
inline constexpr int kGlyphHeight = 9;  ///< seven rows above the baseline, and two for descenders

/// Whether a dot of a character is inked. A character outside the font is drawn as a box.
bool glyph_dot(char32_t character, int row, int column);

}  // namespace lockstep::detail::inline libdata

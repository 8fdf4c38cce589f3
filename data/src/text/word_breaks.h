#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libdata {

/// Splits one piece from split_words() by Unicode's annex 29, in NFKC_Casefold. ASCII stays as it is.
std::vector<std::string> unicode_words(std::string_view piece);

}  // namespace lockstep::detail::inline libdata

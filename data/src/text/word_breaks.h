#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libdata {

/// The words and symbols of one of split_words()'s pieces, by Unicode's annex 29 and in the form
/// NFKC_Casefold. A piece in ASCII stays as it is.
std::vector<std::string> unicode_words(std::string_view piece);

}  // namespace lockstep::detail::inline libdata

// A label such as NA or None may be a class as well as a missing value.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libtables {

/// Whether only programs write this word, as they do "#N/A" and "NaN".
bool is_never_a_class(std::string_view word);

/// Whether all classes are numbers or booleans. A rare NA among them is a missing label.
bool are_numbers_or_booleans(const std::vector<std::string>& classes);

/// Throws an error that explains how to make `word` a class or a missing label.
[[noreturn]] void reject_ambiguous_label(const std::string& place, std::string_view word,
                                         const std::vector<std::string>& classes);

}  // namespace lockstep::detail::inline libtables

#include "inputs/tokens.h"

#include <algorithm>

#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/tokenizer.h"

namespace lockstep::detail::inline libtrain {
namespace {

std::int64_t length_for(const Tokenizer& tokenizer, const Source& source, int column) {
  std::int64_t longest = 0;
  for (std::int64_t row = 0; row < source.rows() && padded_length(longest) < tokenizer.limit(); ++row)
    longest = std::max(longest, std::ssize(tokenizer.encode(source.text(column, row), tokenizer.limit())));
  return std::min(padded_length(longest), tokenizer.limit());
}

}  // namespace

// Text has one length in every mode, or the model would compute another function. It leaves room for texts
// that are longer than any in training, but one huge text must not slow every row.
std::int64_t padded_length(std::int64_t longest) {
  return std::clamp<std::int64_t>(longest + longest / 2, 32, 1024);
}

void learn_tokens(ModelInput& input, const Source& source, const std::string& tokenizer,
                  std::optional<std::int64_t> max_words) {
  const auto encoding = std::make_shared<TokenEncoding>(tokenizer);
  const Tokenizer& own = encoding->tokenizer;
  const std::int64_t least = own.has_fixed_length() ? own.limit() : own.special_tokens() + 1;
  if (max_words && (*max_words < least || *max_words > own.limit())) {
    reject("found ", *max_words, " for max_words, but the network that reads '", input.column.name,
           "' takes ", least < own.limit() ? cat(least, " to ") : "", counted(own.limit(), "token"));
  }
  const int column = find_column(source, input.column).value();
  input.column.dims = {max_words                ? *max_words
                       : own.has_fixed_length() ? own.limit()
                                                : length_for(own, source, column)};
  input.encoding = encoding;
}

}  // namespace lockstep::detail::inline libtrain

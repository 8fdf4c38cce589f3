#pragma once

#include "lockstep/detail/input_encoding.h"

namespace lockstep::detail::inline libtrain {

/// The length to which a new model pads its texts, if its longest training text has that many words or
/// tokens.
std::int64_t padded_length(std::int64_t longest);

/// Has a text feature go through a network's tokenizer, at a length that suits the training data.
void learn_tokens(ModelInput& input, const Source& source, const std::string& tokenizer,
                  std::optional<std::int64_t> max_words);

}  // namespace lockstep::detail::inline libtrain

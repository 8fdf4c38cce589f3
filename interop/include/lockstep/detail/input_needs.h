// How a network says what it needs of the data, which a new model's signature then provides.
#pragma once

#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline libinterop {

/// Holds for the inputs of the graph that `images` is made from.
void need_pixels(const Scope& scope, const Tensor& images, InputNeeds::Pixels pixels);

/// Has the text that `ids` is made from go through the tokenizer. Returns what the network is to read: `ids`,
/// or in a survey, when they are not that tokenizer's yet, a stand-in of `survey_length` ids.
Tensor need_tokens(const Scope& scope, const Tensor& ids, const std::string& tokenizer,
                   std::int64_t survey_length);

}  // namespace lockstep::detail::inline libinterop

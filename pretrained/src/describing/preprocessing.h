// What a model's files say about its input, as the `pictures` or `text` of a description.
#pragma once

#include "hub/model_files.h"

namespace lockstep::detail::inline libpretrained {

/// The `height` and `width`, the `scale`, `mean` and `std` of pixels from 0 to 1, and perhaps a `fit`.
Setting describe_pictures(ModelFiles& files, const Setting& config);

/// The `tokenizer` with its `limit` and `padding_id`, the `pooling`, and whether to `normalize`.
Setting describe_text(ModelFiles& files, const Setting& config);

/// The `pooling` of a description of text, where the file that says it may exist but cannot be had.
inline constexpr const char* kUnknownPooling = "unknown";

}  // namespace lockstep::detail::inline libpretrained

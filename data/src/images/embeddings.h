#pragma once

#include "lockstep/detail/sources.h"

namespace lockstep::detail::inline libdata {

/// For a source with one column of text: the row of the .npy `file` that goes with each caption. They are
/// matched by their text, so neither order nor skipped images can put them out of step.
SourcePtr caption_embeddings(SourcePtr captions, const std::filesystem::path& file);

}  // namespace lockstep::detail::inline libdata

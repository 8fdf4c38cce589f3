#pragma once

#include "images/layouts.h"

namespace lockstep::detail::inline libdata {

/// The images of a folder's split, each once and without annotations.
FolderListing list_plain(const std::filesystem::path& folder, bool for_evaluation);

/// Puts `targets` in the order of their namesakes in `inputs`, and rejects a file that has none.
void pair_by_name(const FolderListing& inputs, FolderListing& targets);

}  // namespace lockstep::detail::inline libdata

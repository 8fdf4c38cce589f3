#pragma once

#include "images/layouts.h"

namespace lockstep::detail::inline libdata {

/// The images of a folder's split, each once and without annotations.
FolderListing list_plain(const std::filesystem::path& folder, bool for_evaluation);

/// Puts `targets` in the order of their namesakes in `inputs`, and rejects a file that has none.
void pair_by_name(const FolderListing& inputs, FolderListing& targets);
/// Rejects pairs of two shapes, whose crops would not line up. It decodes only some, spread over the lists.
void require_same_shapes(const FolderListing& inputs, const FolderListing& targets);

}  // namespace lockstep::detail::inline libdata

#pragma once

#include "images/layouts.h"

namespace lockstep::detail::inline libdata {

enum class LabelsFrom : std::uint8_t { folders, metadata };

/// Decides whether the texts of a listing are classes or numbers, and checks them. With `own_classes`, the
/// classes are those found, whichever `options` lists.
void label_rows(FolderListing& listing, const data::ImageFolderOptions& options, bool own_classes,
                LabelsFrom from);

}  // namespace lockstep::detail::inline libdata

// A translated model as settings, so that a checkpoint can hold it.
#pragma once

#include "keras/translation.h"
#include "keras/weights.h"

namespace lockstep::detail::inline libinterop::keras {

Setting description_of(const Translation& translation);
/// Reverses description_of(). `shared_scopes` stays empty, since it only serves to find weights in a file.
Translation translation_of(const Setting& description);

/// What write_keras_archive() needs of the file: its texts, and where each weight goes.
Setting archive_description(const KerasFile& file, const Datasets& datasets);

}  // namespace lockstep::detail::inline libinterop::keras

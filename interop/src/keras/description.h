// A translated model as settings, so that a checkpoint can hold it.
#pragma once

#include "keras/translation.h"

namespace lockstep::detail::inline libinterop::keras {

Setting description_of(const Translation& translation);
/// Reverses description_of(). `shared_scopes` stays empty, since it only serves to find weights in a file.
Translation translation_of(const Setting& description);

}  // namespace lockstep::detail::inline libinterop::keras

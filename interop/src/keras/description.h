// A translated model as settings, so that a checkpoint can hold it.
#pragma once

#include "keras/translation.h"

namespace lockstep::detail::inline libinterop::keras {

Setting description_of(const Translation& translation);
/// It has no shared scopes, which serve only to find weights in a file.
Translation translation_of(const Setting& description);

}  // namespace lockstep::detail::inline libinterop::keras

// From pictures and text as our readers give them to what a network takes.
#pragma once

#include "lockstep/detail/import.h"

namespace lockstep::detail::inline libpretrained {

/// Gives grey pictures their channels, resizes them where `size` has a height or width, and normalises them
/// if there is a description of `pictures`. `size` is [height, width, channels], with -1 for any.
Tensor fed_pictures(const Scope& scope, Tensor x, const Setting& pictures, const Dims& size);

/// The token ids, and their mask.
Masked fed_text(const Scope& scope, const Tensor& x, const Setting& text);

/// The rows that a file takes as [height, width, channels], if they are pictures.
std::optional<Dims> picture_size(const Import& file);
/// Whether those pictures, and so the file's feature maps, have their channels first.
bool takes_channels_first(const Import& file);

/// The inputs of a Keras or ONNX file, and the mask of its text if it takes some.
std::pair<Tensors, Tensor> fed_to_file(const Scope& scope, const Import& file, const Setting& description,
                                       Tensors given);

}  // namespace lockstep::detail::inline libpretrained

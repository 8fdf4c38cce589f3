// Keras's layers that have a vocabulary: IntegerLookup, StringLookup and TextVectorization.
#pragma once

#include "keras/keras_file.h"
#include "lockstep/imported_model.h"

namespace lockstep::detail::inline libinterop::keras {

/// The file's model, with each vocabulary that the archive keeps apart put into the config of its layer.
Setting with_vocabularies(const KerasFile& file);

/// Whether the layer takes strings. Lockstep has no tensors of them, so a tokenizer does its work before the
/// graph starts.
bool reads_text(const Setting& layer);
/// The input that takes the place of the strings that such a layer reads.
ImportedModel::Input text_input(std::string name, const Setting& layer);
/// What is left for the graph to do of such a layer. `is_scalar` says that its strings had no last axis of 1.
Setting text_layer(const Setting& layer, bool is_scalar);

/// The config of an IntegerLookup as our integer_lookup takes it.
Setting plain_integer_lookup(Setting config);

}  // namespace lockstep::detail::inline libinterop::keras

// From the config of one Keras layer to the settings of ours.
#pragma once

#include <string>
#include <vector>

#include "keras/version.h"

namespace lockstep::detail::inline libinterop::keras {

/// The features of a Keras model that Lockstep does not support, collected so that one error lists all.
struct Unsupported {
  struct InTraining {
    std::string text;
    std::string weights_of;  ///< if set, it matters only while this layer has weights that train
  };
  std::vector<std::string> always;
  std::vector<InTraining> in_training;

  /// `layer` is serialised, with a `class_name` and a `config`.
  void add(const Setting& layer, std::string_view what);
  void add_for_training(const Setting& layer, std::string_view what, std::string weights_of = "");
};

std::string name_of(const Setting& layer);
/// Our name for the layer's class, or "" if we lack it.
std::string type_of(const Setting& layer);

/// Keras stores a flag as it was given, and so perhaps as a number.
Setting as_flag(const Setting& value);

/// Formats an argument for a message: "groups = 2".
std::string argument_text(const std::string& key, const Setting& value);

/// The type and the arguments of a layer that holds no other. Every key of its config is passed on, known to
/// make no difference, or refused.
Setting translate_arguments(const Setting& layer, Version version, Unsupported& unsupported);

}  // namespace lockstep::detail::inline libinterop::keras

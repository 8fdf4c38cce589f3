#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "keras/keras_file.h"

namespace lockstep::detail::inline libinterop::keras {

struct RequiredWeight {
  std::string name;  ///< the variable's, from the model's scope on
  Dims dims;
};

/// The data set that holds each weight, by the weight's name.
using Datasets = std::map<std::string, std::string>;

/// The weights of one layer must be in Keras's order.
/// Rejects with a list of all that are missing, misshapen or left over.
Datasets locate_weights(const KerasFile& file, const std::map<std::string, std::string>& shared_scopes,
                        const std::vector<RequiredWeight>& wanted);

/// All that the layers store, without the state of optimizers and metrics.
std::vector<std::string> datasets_of_layers(const KerasFile& file);

/// Whether the model has biases or norms, and all still hold the zeros and ones that they start from. One
/// step of training changes that.
bool has_first_biases(const KerasFile& file);

/// A checksum of all weight values. It stays the same when a model is saved again, in either format.
std::uint64_t weights_checksum(const KerasFile& file);

/// Keras's name for a class in a path: Conv2DTranspose is conv2d_transpose, and PReLU p_re_lu.
std::string snake_case(std::string_view class_name);

}  // namespace lockstep::detail::inline libinterop::keras

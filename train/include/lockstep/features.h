#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/scope.h"
#include "lockstep/tensor.h"

namespace lockstep {

namespace detail::inline libtables {
struct ColumnEncoding;
using Encodings = std::vector<std::shared_ptr<const ColumnEncoding>>;
}  // namespace detail::inline libtables

/// The columns of one global batch, by name and in the data set's order.
class Features {
 public:
  struct Feature {
    std::string name;
    Tensor tensor;
    /// Not 0 for text, which arrives as int32 [batch, words]: ids below this number, padded with 0.
    /// Text that a pretrained network reads has the ids and the padding of that network's tokenizer.
    std::int64_t vocabulary_size = 0;
  };

  Features() = default;
  /// `what` names the set in messages.
  explicit Features(std::vector<Feature> features, std::string what = "features",
                    detail::Encodings encodings = {})
      : features_(std::move(features)), what_(std::move(what)), encodings_(std::move(encodings)) {}

  const Feature& at(std::string_view name) const;
  const Tensor& operator[](std::string_view name) const { return at(name).tensor; }
  /// The tensor of a set that has exactly one.
  const Tensor& only() const;

  bool empty() const { return features_.empty(); }
  std::size_t size() const { return features_.size(); }
  auto begin() const { return features_.begin(); }
  auto end() const { return features_.end(); }

  /// For input_layer() and the heads: what the model has learned of its feature columns and labels.
  const detail::Encodings& encodings() const { return encodings_; }

 private:
  std::vector<Feature> features_;
  std::string what_ = "features";
  detail::Encodings encodings_;
};

/// An input of shape [batch, row...] that only Mode::predict has, such as a decoder's latent. The data to
/// predict gives it as the column `name`, and its values go in unchanged.
Tensor prediction_input(const Scope& scope, const std::string& name, const Dims& row = {},
                        DType dtype = DType::float32);

}  // namespace lockstep

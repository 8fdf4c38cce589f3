#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/scope.h"

namespace lockstep {

namespace detail::inline libinterop {
class KerasImport;
}

/// A model that Keras saved: a `.keras` file of Keras 3, or an `.h5` file of Keras 2 or 3. Nothing in the
/// file is ever executed. Copies are cheap.
class KerasModel {
 public:
  struct Input {
    std::string name;
    DType dtype = DType::float32;
    Dims dims;  ///< of one example; -1 stands for any size
  };

  /// Loads the file. Throws one InputError that lists every unsupported feature.
  explicit KerasModel(const std::filesystem::path& file);

  const std::vector<Input>& inputs() const;

  /// Builds the model in `scope`, and gives its outputs. Each layer has a scope of its own name, and its
  /// variables start from the file's weights.
  Tensors operator()(const Scope& scope, const Tensors& inputs) const;

 private:
  friend class detail::KerasImport;
  explicit KerasModel(std::shared_ptr<const detail::KerasImport> import) : import_(std::move(import)) {}

  std::shared_ptr<const detail::KerasImport> import_;
};

}  // namespace lockstep

#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/scope.h"

namespace lockstep {

namespace detail::inline libinterop {
class Import;
}

/// A network with its weights, from the file of another framework: a KerasModel or an OnnxModel. Nothing in
/// the file is ever executed. Copies are cheap.
class ImportedModel {
 public:
  struct Input {
    std::string name;
    DType dtype = DType::float32;
    Dims dims;  ///< of one example; -1 stands for any size
    /// Not empty for text, which arrives as ids: the definition of the tokenizer that makes them.
    std::string tokenizer = {};
  };

  const std::vector<Input>& inputs() const;
  std::vector<std::string> output_names() const;

  /// Builds the model in `scope`, and gives its outputs. Its variables start from the file's weights.
  Tensors operator()(const Scope& scope, const Tensors& inputs) const;

 protected:
  explicit ImportedModel(std::shared_ptr<const detail::Import> import) : import_(std::move(import)) {}

 private:
  std::shared_ptr<const detail::Import> import_;
};

}  // namespace lockstep

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/scope.h"

namespace lockstep {

class Communicator;
namespace detail::inline libpretrained {
class Backbone;
}

struct PretrainedOptions {
  /// How the places of a feature map, or the tokens of a sequence, become one vector.
  enum class Pooling : std::uint8_t { none, mean, max, first };

  /// Parts of the network whose results to give, such as "layer3". The default is its feature vector.
  std::vector<std::string> outputs = {};
  /// The default is the network's own way for its feature vector, and none for `outputs`.
  std::optional<Pooling> pooling = {};
  /// Patterns of the paths within the network, as a job's `freeze` and `unfreeze` are.
  std::vector<std::string> freeze = {}, unfreeze = {};
  std::string name = {};
};

/// A network with its weights, which normalises pictures and tokenises text as its own files say. Copies are
/// cheap.
class Pretrained {
 public:
  /// `model` is a Hugging Face name, a folder of such files, or an .onnx or Keras file. All ranks call it,
  /// and rank 0 alone downloads and reads. The default communicator is world().
  explicit Pretrained(const std::string& model, std::shared_ptr<Communicator> communicator = {});
  explicit Pretrained(std::shared_ptr<const detail::Backbone> backbone) : backbone_(std::move(backbone)) {}

  /// Such as "timm_resnet". Empty for an .onnx or Keras file.
  std::string architecture() const;

  /// For data::image_folder(): how the network's own library fits a picture.
  data::ImageOptions pictures() const;

  /// Builds the network as one layer, and gives its first output. `x` is a feature of pictures or of text. In
  /// a frozen scope, the layer acts as outside training.
  Tensor operator()(const Scope& scope, const Tensor& x, const PretrainedOptions& options = {}) const;
  /// The same for several inputs or outputs.
  Tensors outputs(const Scope& scope, const Tensors& inputs, const PretrainedOptions& options = {}) const;
  /// The maps of some parts of a network for images, each as [batch, height, width, channels]. A vision
  /// transformer's tokens are put back in their places. The default is four stages, from the finest on.
  Tensors feature_maps(const Scope& scope, const Tensor& images, std::vector<std::string> parts = {}) const;

 private:
  std::shared_ptr<const detail::Backbone> backbone_;
};

}  // namespace lockstep

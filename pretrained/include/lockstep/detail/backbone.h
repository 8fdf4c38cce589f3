// What jobs need of a pretrained network beyond its public face.
#pragma once

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/weight_source.h"
#include "lockstep/pretrained.h"

namespace lockstep::detail::inline libpretrained {

/// The type under which a network of PyTorch's or ONNX's weights is listed among a model's layers.
inline constexpr const char* kPretrainedLayer = "pretrained";
/// The architecture of the network behind the standard FID.
inline constexpr const char* kFidInception = "fid_inception";

class Backbone {
 public:
  using Pointer = std::shared_ptr<const Backbone>;

  /// `model` is an absolute path, or else a name on the hub. It may download.
  static Pointer open(const std::string& model);
  /// All ranks call it. `open` runs on rank 0, and the others get the description of its result.
  static Pointer shared(Communicator& communicator, const std::function<Pointer()>& open);
  /// Its weights start as zeros, for a checkpoint or rank 0 to replace.
  explicit Backbone(Setting description);

  /// All but the weights. Of a path, its `name` has only the last part.
  const Setting& description() const { return description_; }
  /// Empty unless it takes pictures of a known size.
  std::optional<data::ImageOptions> pictures() const;

  std::vector<Masked> build(const Scope& own, const Tensors& inputs, const std::vector<std::string>& outputs,
                            std::optional<PretrainedOptions::Pooling> pooling, Freezing& freezing) const;

 private:
  Setting description_;
  ImportPtr import_;      ///< of a Keras or ONNX file
  TensorReader weights_;  ///< of one of our own architectures, by PyTorch's names
};

/// A variable of a pretrained layer as PyTorch has it.
struct TorchWeight {
  /// `path` is the variable's name within its layer.
  TorchWeight(const std::string& path, std::int64_t rank);

  std::string name;
  Axes order;  ///< the variable's axes in PyTorch's order
};

}  // namespace lockstep::detail::inline libpretrained

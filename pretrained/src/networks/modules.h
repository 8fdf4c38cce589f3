#pragma once

#include <map>

#include "lockstep/activation.h"
#include "lockstep/detail/layer_graph.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libpretrained {

/// Builds our layers under the names of PyTorch's modules, and in the sizes of their stored weights. The
/// module "layer1.0.conv1" is the layer "layer1/0/conv1".
class Modules {
 public:
  /// `shapes` has those of the stored tensors.
  Modules(Scope scope, Setting shapes, Freezing& freezing, std::vector<std::string> wanted);

  bool has(const std::string& module) const { return static_cast<bool>(shapes_[module + ".weight"]); }
  /// Of a stored tensor, which must have that many axes.
  Dims dims(const std::string& tensor, std::size_t rank) const;

  Tensor linear(const std::string& module, const Tensor& x, const Activation& activation = {});
  /// Padding::same pads by half the kernel on each side.
  Tensor convolution(const std::string& module, Tensor x, std::int64_t stride,
                     Padding padding = Padding::same);
  Tensor batch_norm(const std::string& module, const Tensor& x, double epsilon = 1e-5);
  Tensor layer_norm(const std::string& module, const Tensor& x, double epsilon);
  Tensor embedding(const std::string& module, const Tensor& ids);
  Tensor parameter(const std::string& tensor, std::size_t rank);

  /// The scope of a module. One that is frozen acts as outside training.
  Scope scope_of(const std::string& module);
  Tensor dropout(const std::string& module, const Tensor& x, double rate);

  /// Names a result. Returns whether all that are wanted have now been made, so that building can stop.
  bool offer(const std::string& module, const Masked& result);
  /// Rejects a name that was not offered.
  std::vector<Masked> results() const;

 private:
  Scope parent_of(const std::string& module);

  Scope scope_;
  Setting shapes_;
  Freezing& freezing_;
  std::vector<std::string> wanted_, offered_;
  std::map<std::string, Masked> results_;
};

}  // namespace lockstep::detail::inline libpretrained

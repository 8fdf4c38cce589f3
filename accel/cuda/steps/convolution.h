#pragma once

#include "cuda/steps/step_builder.h"
#include "fusion/fuser.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Whether each result pixel has a window of its own, so that the convolution is a matrix product.
bool is_matrix_product(const Node& convolution);

/// Writes the steps of a region's convolutions, and those that bring weights into cuDNN's layout and back.
class ConvolutionWriter {
 public:
  ConvolutionWriter(Device& device, const Region& region, std::vector<Draft>& drafts);

  void write(const StoredProduct& stored);

 private:
  /// The weights as [O, h, w, I / groups]. All convolutions that read them share one copy.
  Tensor in_cudnn_layout(const Tensor& weights);
  Draft transposition(const Tensor& from, const Tensor& to, std::int64_t rows);

  Device& device_;
  const Region& region_;
  std::vector<Draft>& drafts_;
  std::map<ValueId, Tensor> layouts_;
  std::set<Dims> slow_;  ///< the kernels that have been warned of
};

}  // namespace lockstep::detail::inline libaccel::cuda

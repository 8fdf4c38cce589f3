// The fast kernels. Each takes a float32 node none of whose tensors is empty.
#pragma once

#include <optional>
#include <vector>

#include "lockstep/detail/backend.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::cpu {

/// Nodes that run as one loop over `domain`: element-wise ones, and reductions over all axes but the last.
Step loop_step(const std::vector<NodePtr>& nodes, const Dims& domain, const std::set<ValueId>& read_elsewhere,
               int threads);

struct Factor {
  Tensor tensor;
  bool transposed = false;
};
/// Reads the tensors as the matrices that `sizes` describes, whatever their own shapes.
Step product_step(const MatMul::Sizes& sizes, const Factor& a, const Factor& b, const Tensor& result);
Step matmul_step(const NodePtr& node);

Step transpose_step(const NodePtr& node);
Step pooling_step(const NodePtr& node, int threads);

/// Adds the steps of a convolution that is faster as a matrix product, and returns whether it is one.
bool lower_as_product(const NodePtr& node, int threads, std::vector<Step>& steps);

/// Empty for a kind of node that only the reference kernel handles.
std::optional<Step> reduction_step(const NodePtr& node, int threads);
std::optional<Step> random_step(const NodePtr& node, int threads);

/// Lowers the convolutions of a region. Each version of a kernel is put into each layout once.
class Convolutions {
 public:
  explicit Convolutions(int threads);
  ~Convolutions();
  void lower(const NodePtr& node, std::vector<Step>& steps);

 private:
  struct DerivedKernel;
  int threads_;
  std::vector<DerivedKernel> derived_;
};

}  // namespace lockstep::detail::cpu

// The fast kernels. Each takes a float32 node none of whose tensors is empty.
#pragma once

#include <optional>
#include <vector>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::cpu {

/// Nodes that run as one loop over `domain`: element-wise ones, and reductions over all axes but the last.
Step loop_step(const std::vector<NodePtr>& nodes, const Dims& domain, const std::set<ValueId>& read_elsewhere,
               int threads);

Step matmul_step(const NodePtr& node);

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

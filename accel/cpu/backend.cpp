#include "cpu/backend.h"

#include <omp.h>

#include <algorithm>

#include "cpu/denormals.h"
#include "cpu/fusion.h"
#include "cpu/kernels.h"
#include "lockstep/detail/ops/pooling.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/ops/reductions.h"
#include "lockstep/detail/ops/transpose.h"

namespace lockstep::detail::cpu {
namespace {

bool suits_fast_kernels(const Node& node) {
  const auto filled = [](const TensorType& type) { return byte_size(type) > 0; };
  return node.types[0].dtype == DType::float32 && std::ranges::all_of(node.types, filled) &&
         std::ranges::all_of(types_of(node.inputs), filled);
}

/// Sets OpenMP's team size, which oneDNN follows both when it plans a primitive and when it runs one.
class TeamSize {
 public:
  explicit TeamSize(int threads) : previous_(omp_get_max_threads()) { omp_set_num_threads(threads); }
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;
  ~TeamSize() { omp_set_num_threads(previous_); }

 private:
  int previous_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  std::string name() const override { return "cpu"; }

  // A fused op comes back as its expansion, which then fuses with its neighbours too.
  bool supports(const Node& node) const override { return node.op->kind() != OpKind::fused; }

  std::vector<Step> lower(const Region& region) override {
    const TeamSize team(threads_);
    Convolutions convolutions(threads_);
    std::vector<Step> steps;
    for (const Group& group : group_nodes(region)) {
      const NodePtr& node = group.nodes.front();
      if (group.domain) {
        steps.push_back(loop_step(group.nodes, *group.domain, group.read_elsewhere, threads_));
      } else if (node->op_as<Convolution>() && suits_fast_kernels(*node)) {
        convolutions.lower(node, steps);
      } else if (std::optional<Step> step = fast_step(node)) {
        steps.push_back(std::move(*step));
      } else {
        steps.push_back(reference_step(node));
      }
    }
    return steps;
  }

  void enter() override {
    team_.emplace(threads_);
#pragma omp parallel
    flush_denormals();
  }

  void leave() override {
#pragma omp parallel
    restore_denormals();
    team_.reset();
  }

 private:
  std::optional<Step> fast_step(const NodePtr& node) const {
    if (!suits_fast_kernels(*node)) return std::nullopt;
    if (node->op_as<MatMul>()) return matmul_step(node);
    if (node->op_as<Transpose>()) return transpose_step(node);
    if (node->op_as<PeakRouting>()) return pooling_step(node, threads_);
    if (node->op_as<Reduction>()) return reduction_step(node, threads_);
    if (node->op_as<RandomDraw>()) return random_step(node, threads_);
    return std::nullopt;
  }

  int threads_;
  static inline thread_local std::optional<TeamSize> team_;  ///< several threads may each run a plan
};

}  // namespace

std::shared_ptr<Backend> make_backend(int threads) { return std::make_shared<CpuBackend>(threads); }

}  // namespace lockstep::detail::cpu

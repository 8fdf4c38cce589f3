// Muon (Jordan et al. 2024). Every rank orthogonalises whole matrices, so the ranks change no bit.

#include <algorithm>
#include <cmath>
#include <optional>

#include "arguments.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"
#include "lockstep/optimizers.h"
#include "update_rule.h"

namespace lockstep::optimizers {
namespace {

struct MuonMatrix {
  std::int64_t inputs, outputs;
};

/// Empty for a variable that AdamW updates.
std::optional<MuonMatrix> as_muon_matrix(const MuonOptions& options, const Variable& variable) {
  const Dims dims = detail::dims_of(variable.initial_value().shape());
  if (dims.size() < 2 || detail::has_path_part(variable, {"embeddings"}) ||
      detail::has_path_part(variable, options.exclude_layers))
    return std::nullopt;
  // Attention projects by kernels of [inputs, heads, width]. All others have their outputs on the last axis.
  const bool has_heads =
      dims.size() == 3 && detail::has_path_part(variable, {"query/kernel", "key/kernel", "value/kernel"});
  const std::int64_t outputs = has_heads ? dims[1] * dims[2] : dims.back();
  if (outputs <= 1 || element_count(dims) <= outputs) return std::nullopt;
  return MuonMatrix{element_count(dims) / outputs, outputs};
}

/// Brings the singular values near 1, by a quintic Newton-Schulz iteration on the smaller Gram matrix.
Tensor orthogonalized(const Tensor& matrix, std::int64_t rounds) {
  constexpr double kLinear = 3.4445, kCubic = -4.775, kQuintic = 2.0315, kLeastNorm = 1e-7;
  const bool is_tall = matrix.dim(0).size() > matrix.dim(1).size();
  Tensor x = matrix / maximum(sqrt(sum(square(matrix))), kLeastNorm);
  for (std::int64_t round = 0; round < rounds; ++round) {
    const Tensor gram = matmul(x, x, is_tall, !is_tall);
    const Tensor factor = gram * kCubic + matmul(gram, gram) * kQuintic;
    x = x * kLinear + (is_tall ? matmul(x, factor) : matmul(factor, x));
  }
  return x;
}

double muon_scale(MuonOptions::Scaling scaling, MuonMatrix matrix) {
  const auto inputs = static_cast<double>(matrix.inputs), outputs = static_cast<double>(matrix.outputs);
  return scaling == MuonOptions::Scaling::original ? std::sqrt(std::max(1.0, outputs / inputs))
                                                   : 0.2 * std::sqrt(std::max(inputs, outputs));
}

}  // namespace

Optimizer muon(const MuonOptions& options) {
  detail::require_decay("muon", "a momentum", options.momentum);
  detail::require_decay("muon", "adam_beta_1", options.adam_beta_1);
  detail::require_decay("muon", "adam_beta_2", options.adam_beta_2);
  detail::require_not_negative("muon", "an epsilon", options.epsilon);
  detail::require_positive("muon", "an adam_lr_ratio", options.adam_lr_ratio);
  if (options.ns_steps < 1 || options.ns_steps > 99)
    detail::reject("muon: expected ns_steps from 1 to 99, found ", options.ns_steps);
  const auto formula = [options](detail::VariableUpdate& update, const detail::StepScalars& scalars) {
    const std::optional<MuonMatrix> matrix = as_muon_matrix(options, update.variable());
    if (!matrix) {
      detail::adam_formula({options.adam_beta_1, options.adam_beta_2, options.epsilon}, update,
                           {scalars.rate * options.adam_lr_ratio, scalars.updates});
      return;
    }
    const Tensor& gradient = update.gradient();
    Tensor& m = update.slot("momentum");
    m = m + (gradient - m) * (1 - options.momentum);
    const Tensor direction = options.nesterov ? gradient + (m - gradient) * options.momentum : m;
    const Tensor step =
        orthogonalized(reshape(direction, {matrix->inputs, matrix->outputs}), options.ns_steps);
    const Tensor rate = update.scalar(scalars.rate * muon_scale(options.scaling, *matrix));
    update.weights() = update.weights() - reshape(step, gradient.shape()) * rate;
  };
  return detail::optimizer_from_rule(detail::CommonOptimizerOptions::of(options), {formula});
}

}  // namespace lockstep::optimizers

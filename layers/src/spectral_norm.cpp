#include "lockstep/spectral_norm.h"

#include <map>
#include <set>
#include <utility>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/transpose.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline liblayers {
namespace {

constexpr double kTinyNorm = 1e-12;

Tensor direction_of(const Tensor& vector) {
  return stop_gradient(vector / maximum(sqrt(sum(square(vector))), kTinyNorm));
}

// A kernel is left as it is while its singular vector is zero. A frozen kernel starts so, and keeps its
// scale. One that was trained under spectral norm and frozen afterwards has a vector, and so keeps its scale
// too.
Tensor spectrally_normalized(const Scope& root, const Variable& kernel, const Tensor& value, Dim columns) {
  constexpr double kNudge = 1e-10;  // gets a vector of zeros going once its kernel trains
  const Tensor matrix = reshape(value, {-1, columns});
  const Initializer start = kernel.trainable() ? initializers::random_normal(0, 1) : initializers::zeros();
  const Variable right = root.in(kernel.name(), Reuse::automatic)
                             .variable("singular_vector", {1, columns}, value.dtype(),
                                       {.initializer = start, .trainable = false});
  const Tensor guess = kernel.trainable() && root.training() ? right.value() + kNudge : right.value();
  const Tensor left = direction_of(matmul(guess, matrix, false, true));
  const Tensor image = matmul(left, matrix);
  const Tensor next = direction_of(image);
  const Tensor largest = sum(image * next);
  // A kernel of zeros has no direction to follow, and is left as it is.
  const Tensor has_direction = greater(largest, kTinyNorm);
  right.assign(select(has_direction, next, right.value()));
  return value * (1 / select(has_direction, largest, 1));
}

/// Whether the node only rearranges, converts or scales its inputs.
bool passes_kernel_on(const Node& node) {
  const std::optional<Primitive> primitive = node.op->primitive();
  return node.op->kind() == OpKind::view || node.op_as<Transpose>() != nullptr ||
         primitive == Primitive::copy || primitive == Primitive::multiply || primitive == Primitive::divide ||
         node.op->name() == "slice" || node.op->name() == "flip" || node.op->name() == "broadcast";
}

/// Adds the variables that `factor`, an operand of a product, is made of. A vector counts only if it is the
/// whole operand, since otherwise it scales a kernel.
void add_kernels_behind(const Tensor& factor, std::map<std::string, Dim>& kernels) {
  if (batch_axis(factor.shape())) return;
  std::set<ValueId> seen;
  for (Tensors open = {factor}; !open.empty();) {
    const Tensor next = open.back();
    open.pop_back();
    if (batch_axis(next.shape()) || !seen.insert(next).second) continue;
    const Node& maker = Node::of(next);
    if (passes_kernel_on(maker)) open.insert(open.end(), maker.inputs.begin(), maker.inputs.end());
    const auto* stored = maker.op_as<StoredValue>();
    if (stored == nullptr || next.rank() == 0 || !is_floating(next.dtype())) continue;
    if (next.rank() > 1) {
      kernels.try_emplace(stored->key, next.dim(-1));
    } else if (next.dim(0).size() == element_count(dims_of(factor.shape()))) {
      kernels.try_emplace(stored->key, factor.dim(-1));
    }
  }
}

using Network = std::function<Tensors(const Scope&)>;

Tensors with_weight_filter(const Scope& scope, const Network& network, Trace::WeightFilter filter) {
  Trace& trace = Trace::of(scope);
  Trace::WeightFilter outer = trace.set_weight_filter(std::move(filter));
  try {
    Tensors outputs = network(scope);
    trace.set_weight_filter(std::move(outer));
    return outputs;
  } catch (...) {
    trace.set_weight_filter(std::move(outer));
    throw;
  }
}

/// The variables that are kernels, each with its number of columns as a matrix. A call on a fork of the trace
/// shows how the network uses its variables.
std::map<std::string, Dim> kernels_of(const Scope& scope, const Network& network) {
  const Scope trial = Trace::forked(scope);
  const std::uint64_t oldest = Node::of(constant(0)).serial;
  // The network reads leaves, so that a variable is recognised even after an assignment to it.
  std::map<std::string, Tensor> leaves;
  const Tensors outputs =
      with_weight_filter(trial, network, [&](const Variable& variable, const Tensor& value) {
        Tensor& leaf = leaves[variable.name()];
        if (!leaf) leaf = stored_value(variable.name(), type_of(value));
        return leaf;
      });
  std::set<ValueId> examples;  // a reference batch has no batch axis either
  for (const auto& [tensor, value] : Trace::of(trial).reference_values()) examples.insert(value);
  std::map<std::string, Dim> factors;
  for (const NodePtr& node : ancestors(outputs, oldest)) {
    if (node->op_as<MatMul>() == nullptr && node->op_as<Convolution>() == nullptr) continue;
    for (const Tensor& factor : node->inputs) {
      if (!examples.contains(factor)) add_kernels_behind(factor, factors);
    }
  }
  std::map<std::string, Dim> kernels;
  bool trains = false;
  for (const Variable& variable : trial.variables()) {
    if (!leaves.contains(variable.name())) continue;
    // A recurrent layer multiplies inside its loop, where the search for products does not look.
    if (const Tensor value = variable.value(); value.rank() > 1 && variable.name().ends_with("kernel"))
      factors.try_emplace(variable.name(), value.dim(-1));
    const auto found = factors.find(variable.name());
    if (found == factors.end()) continue;
    kernels.insert(*found);
    trains = trains || variable.trainable();
  }
  if (!trains && scope.training() && !scope.is_frozen()) {
    reject("spectral_norm would do nothing in ",
           scope.path().empty() ? "the model" : cat('\'', scope.path(), '\''),
           ", since no trainable variable of it is the kernel of a "
           "matrix product or a convolution; turn it off");
  }
  return kernels;
}

}  // namespace
}  // namespace detail::inline liblayers

Tensors spectral_norm(const Scope& scope, const std::function<Tensors(const Scope&)>& network) {
  const std::map<std::string, Dim> kernels = detail::kernels_of(scope, network);
  return detail::with_weight_filter(scope, network, [&](const Variable& variable, const Tensor& value) {
    const auto kernel = kernels.find(variable.name());
    if (kernel == kernels.end()) return value;
    Tensor& known = detail::Trace::of(scope).normalized_kernels()[value];
    if (!known) known = detail::spectrally_normalized(scope.root(), variable, value, kernel->second);
    return known;
  });
}

Tensor spectral_norm(const Scope& scope, const std::function<Tensor(const Scope&)>& network) {
  return spectral_norm(scope, [&](const Scope& inner) { return Tensors{network(inner)}; }).front();
}

}  // namespace lockstep

// Virtual batch norm (Salimans et al. 2016). The reference batch goes through the same layers as the batch:
// the nodes between a reference_batch() and a virtual_batch_norm() are made again, with B bound to its size.

#include <map>

#include "layers/statistics.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/virtual_batches.h"
#include "lockstep/layers/normalization.h"

namespace lockstep::layers {
namespace {

using detail::Node;
using detail::reject;
using References = std::map<detail::ValueId, Tensor>;

/// The nodes between a tensor and those whose reference values are known.
class ReferenceSubgraph {
 public:
  ReferenceSubgraph(const Tensor& end, const References& known) {
    for (Tensors open = {end}; !open.empty();) {
      const Tensor next = open.back();
      open.pop_back();
      const std::optional<std::int64_t> axis = detail::batch_axis(next.shape());
      const Node& maker = Node::of(next);
      if (!axis) continue;
      if (const auto found = known.find(next); found != known.end()) {
        require_rows(found->second.dim(*axis).size() / next.dim(*axis).factor());
      } else if (const auto* input = maker.op_as<detail::Input>()) {
        reject("the input '", input->key, "' must go through a reference_batch layer first");
      } else if (nodes_.emplace(maker.serial, &maker).second) {
        open.insert(open.end(), maker.inputs.begin(), maker.inputs.end());
      }
    }
    if (rows_ == 0) reject("expected a reference, or a reference_batch layer before this one");
  }

  void replay(References& known) const {
    for (const auto& [serial, node] : nodes_) {
      Tensors inputs = node->inputs;
      for (Tensor& input : inputs) {
        if (known.contains(input)) input = known.at(input);
      }
      const detail::OriginGuard origin(node->origin);
      const Tensors outputs = detail::apply(node->op->bind({rows_}), std::move(inputs));
      for (int index = 0; index < std::ssize(outputs); ++index) known[node->output(index)] = outputs[index];
    }
  }

 private:
  void require_rows(std::int64_t rows) {
    if (rows_ != 0 && rows != rows_) reject("found reference batches of ", rows_, " and ", rows, " examples");
    rows_ = rows;
  }

  std::map<std::uint64_t, const Node*> nodes_;  ///< in program order
  std::int64_t rows_ = 0;
};

void require_alike(const Tensor& reference, const Tensor& x, std::int64_t batch_axis) {
  Shape expected = x.shape();
  if (reference.rank() == x.rank()) expected[batch_axis] = reference.dim(batch_axis);
  if (reference.shape() != expected || detail::batch_axis(expected) || expected[batch_axis] == Dim(0)) {
    reject("expected a reference of a fixed number of examples like those of ", x.shape(), ", found ",
           reference.shape());
  }
}

}  // namespace

Tensor reference_batch(const Scope& scope, const Tensor& x, const ReferenceBatchOptions& options) {
  return detail::layer(scope, "reference_batch", options.name, [&](const Scope& own) {
    detail::require_positive("a size", options.size);
    if (detail::batch_axis(x.shape()) != 0) reject("expected an input of [batch, ...], found ", x.shape());
    const Shape shape = detail::at_batch(x.shape(), options.size);
    const Variable examples = own.variable("examples", shape, x.dtype(), {.trainable = false});
    const Variable filled = own.variable("filled", {}, DType::boolean, {.trainable = false});
    detail::Trace& trace = detail::Trace::of(own);
    if (own.mode() == Mode::train && trace.versions(filled).size() == 1) {
      examples.assign(select(filled.value(), examples.value(), detail::first_rows(x, shape[0].size())));
      filled.assign(constant(1, DType::boolean));
    }
    const Tensor marked = detail::identity(x);
    trace.reference_values()[marked] = examples.value();
    return marked;
  });
}

Tensor on_reference_batch(const Scope& scope, const Tensor& x) {
  References& known = detail::Trace::of(scope).reference_values();
  if (!known.contains(x)) ReferenceSubgraph(x, known).replay(known);
  return known.at(x);
}

Tensor virtual_batch_norm(const Scope& scope, const Tensor& x, const VirtualBatchNormOptions& options) {
  return detail::layer(scope, "virtual_batch_normalization", options.name, [&](const Scope& own) {
    detail::require_positive_epsilon(options.epsilon);
    const std::int64_t axis = detail::resolve_axis(options.axis, x.shape());
    const std::int64_t batch_axis = detail::resolve_axis(options.batch_axis, x.shape());
    if (axis == batch_axis) reject("expected an axis other than the batch_axis, found ", axis, " for both");
    if (detail::batch_axis(x.shape()).value_or(batch_axis) != batch_axis)
      reject("the batch_axis is ", batch_axis, ", but the input is ", x.shape());
    const Tensor input = detail::normalization_input(own, x);
    const Tensor reference =
        cast(options.reference ? options.reference : on_reference_batch(own, x), input.dtype());
    require_alike(reference, input, batch_axis);

    const detail::Affine affine(own, {x.dim(axis)}, options);
    const Moments fixed = detail::masked_moments(reference, detail::axes_but(x, {axis}));
    const Moments example = detail::masked_moments(input, detail::axes_but(x, {axis, batch_axis}));
    const double share = 1 / static_cast<double>(reference.dim(batch_axis).size() + 1);
    const Tensor gap = example.mean - fixed.mean;
    const Moments both{fixed.mean + gap * share,
                       example.variance * share + (fixed.variance + square(gap) * share) * (1 - share)};
    const Tensor output = affine.normalized(input, axis, both, options.epsilon);
    detail::Trace::of(own).reference_values()[output] =
        affine.normalized(reference, axis, fixed, options.epsilon);
    return output;
  });
}

}  // namespace lockstep::layers

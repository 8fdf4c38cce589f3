#include "cuda/steps/lowering.h"

#include <algorithm>

#include "cuda/steps/steps.h"
#include "fusion/fuser.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Writer = void (*)(StepBuilder&);

void lower_element_count(StepBuilder& step) {
  fill(step, step.node().output(0), *literal_of(step.node().output(0)));
}

/// The kernel writer of an op that is neither in a loop nor a convolution. The stored format fixes the names.
Writer writer_of(const Node& node) {
  static const std::map<std::string_view, Writer> kWriters = {{"argmax", argmax},
                                                              {"argsort", argsort},
                                                              {"checked_ids", checked_ids},
                                                              {"concat", move_blocks},
                                                              {"cumsum", cumsum},
                                                              {"element_count", lower_element_count},
                                                              {"flip", flip},
                                                              {"gather", gather},
                                                              {"matmul", matmul},
                                                              {"max_pool2d", pooling},
                                                              {"max_unpool2d", pooling},
                                                              {"merge_rows", merge_rows},
                                                              {"pad", move_blocks},
                                                              {"random", random},
                                                              {"read_rows", read_rows},
                                                              {"roll", move_blocks},
                                                              {"scatter_add", scatter_add},
                                                              {"scatter_along_axis", scatter_along_axis},
                                                              {"slice", move_blocks},
                                                              {"take_along_axis", take_along_axis},
                                                              {"transpose", transpose},
                                                              {"upper_inverse", upper_inverse},
                                                              {"write_rows", write_rows}};
  const auto found = kWriters.find(node.op->name());
  return found == kWriters.end() ? nullptr : found->second;
}

/// A reduction joins a loop only if it reduces all axes but the last, or the only axis.
std::optional<Dims> loop_domain(const Node& node) {
  if (node.op->primitive()) return dims_of(node.types[0].shape);
  const auto* reduction = node.op_as<Reduction>();
  if (reduction == nullptr ||
      reduction->axes != first_axes(std::max<std::int64_t>(node.inputs[0].rank() - 1, 1)))
    return std::nullopt;
  return dims_of(node.inputs[0].shape());
}

/// A collective's reference kernel works on any stream. An all-reduce packs its tensors in scratch memory.
Step collective_step(const NodePtr& node) {
  Step step = reference_step(node);
  step.implementation = "NCCL";
  if (node->op->name() != "all_reduce" || node->inputs.size() == 1) return step;
  for (const TensorType& part : node->types) step.scratch_bytes += byte_size(part);
  return step;
}

class Lowering {
 public:
  Lowering(const Region& region, std::shared_ptr<Device> device)
      : region_(region), device_(std::move(device)) {}

  std::vector<Step> run() {
    const FusionRules rules{loop_domain, [](const Node&, const Region&) { return false; }};
    for (const FusionGroup& group : group_nodes(region_, rules)) {
      Step step = step_of(group);  // which may add steps before its own
      steps_.push_back(std::move(step));
    }
    drop_unread_counts();
    return std::move(steps_);
  }

 private:
  Step step_of(const FusionGroup& group) {
    const NodePtr& node = group.nodes.front();
    if (node->op->kind() == OpKind::view) return reference_step(node);
    if (node->op->kind() == OpKind::collective) return collective_step(node);
    StepBuilder step(device_, group.domain ? cat("loop ", *group.domain) : cat(node->op->name()),
                     group.nodes);
    if (group.domain) {
      loop(step, group.nodes, *group.domain, group.read_elsewhere);
    } else if (node->op_as<Reduction>()) {
      loop(step, group.nodes, dims_of(node->inputs[0].shape()), {});
    } else if (node->op_as<Convolution>()) {
      const OriginGuard guard(node->origin);
      convolution(step, region_.winograd, [this](const Tensor& weights) { return in_cudnn_layout(weights); });
    } else {
      writer_of (*node)(step);
    }
    return step.finish();
  }

  /// The weights in cuDNN's layout. All convolutions that read the weights share one copy.
  Tensor in_cudnn_layout(const Tensor& weights) {
    Tensor& transposed = layouts_[weights];
    if (transposed) return transposed;
    transposed = private_buffer(byte_size(type_of(weights)));
    StepBuilder step(device_, "weights_layout", {});
    Argument to = step.write(transposed);
    to.type = type_name(weights.dtype()) + '*';
    const std::int64_t outputs = weights.dim(3).size();
    transpose_matrix(step, step.read(weights), to, elements_of(weights) / outputs, outputs);
    steps_.push_back(step.finish());
    return transposed;
  }

  /// Drops the element_count steps that no step reads. Loops have the counts as literals in their source.
  void drop_unread_counts() {
    std::set<ValueId> read = region_.exported;
    for (const Step& step : steps_) read.insert(step.inputs.begin(), step.inputs.end());
    std::erase_if(steps_, [&](const Step& step) {
      return step.name == "element_count" && !read.contains(step.outputs[0]);
    });
  }

  const Region& region_;
  std::shared_ptr<Device> device_;
  std::vector<Step> steps_;
  std::map<ValueId, Tensor> layouts_;
};

}  // namespace

bool has_kernel(const Node& node) {
  switch (node.op->kind()) {
    case OpKind::fused: return false;  // its expansion fuses with its neighbours too
    case OpKind::view:
    case OpKind::leaf: return true;
    case OpKind::collective: return !node.op->name().ends_with("_on_host") && node.op->name() != "publish";
    case OpKind::compute: break;
    case OpKind::loop: {
      GraphPtr body;
      node.op->attributes().get("body", body);
      return std::ranges::all_of(body->nodes(), [](const NodePtr& inner) {
        return inner->op->kind() == OpKind::fused || has_kernel(*inner);
      });
    }
  }
  return node.op->primitive() || node.op_as<Reduction>() != nullptr || node.op_as<Convolution>() != nullptr ||
         writer_of(node) != nullptr;
}

std::vector<Step> lower_region(const Region& region, const std::shared_ptr<Device>& device) {
  return Lowering(region, device).run();
}

}  // namespace lockstep::detail::inline libaccel::cuda

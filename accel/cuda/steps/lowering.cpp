#include "cuda/steps/lowering.h"

#include <algorithm>
#include <ranges>

#include "cuda/steps/attention.h"
#include "cuda/steps/batching.h"
#include "cuda/steps/convolution.h"
#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/pooling.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Writer = void (*)(StepBuilder&);

void lower_element_count(StepBuilder& step) {
  fill(step, step.node().output(0), *literal_of(step.node().output(0)));
}

/// The kernel writer of an op that is in no loop, and takes in no casts. The stored format fixes the names.
Writer writer_of(const Node& node) {
  static const std::map<std::string_view, Writer> kWriters = {{"argmax", argmax},
                                                              {"argsort", argsort},
                                                              {"checked_ids", checked_ids},
                                                              {"concat", move_blocks},
                                                              {"cumsum", cumsum},
                                                              {"element_count", lower_element_count},
                                                              {"flip", flip},
                                                              {"gather", gather},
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

Bfloat16Use bfloat16_use(const Node& node, const Region& /*region*/) {
  if (node.op_as<MatMul>() != nullptr) return Bfloat16Use::all;
  // With a result in float32, a convolution is as exact in TF32.
  if (node.op_as<Convolution>() != nullptr)
    return is_matrix_product(node) ? Bfloat16Use::all : Bfloat16Use::alike;
  return node.op_as<Attention>() != nullptr || node.op_as<MaxPoolOp>() != nullptr ? Bfloat16Use::each
                                                                                  : Bfloat16Use::none;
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
  Lowering(const Region& region, Device& device)
      : region_(region), device_(device), convolutions_(device, region, drafts_) {}

  std::vector<Draft> run() {
    for (const StepGroup& group :
         step_groups(region_, device_.multiplies_bfloat16() ? bfloat16_use : nullptr))
      add(group);
    drop_unread();
    return batch(std::move(drafts_), region_);
  }

 private:
  void add(const StepGroup& group) {
    const StoredProduct stored = group.bfloat16.value_or(StoredProduct::of(group.nodes.front()));
    const NodePtr& node = stored.product;
    const OriginGuard guard(node->origin);  // for the private buffers
    if (node->op->kind() == OpKind::view)
      return drafts_.push_back({.step = reference_step(node), .is_complete = true});
    if (node->op->kind() == OpKind::collective)
      return drafts_.push_back({.step = collective_step(node), .is_complete = true});
    if (node->op_as<Convolution>() != nullptr) return convolutions_.write(stored);
    std::vector<NodePtr> nodes = group.nodes;
    for (const FusionGroup& sequel : group.sequels)
      nodes.insert(nodes.end(), sequel.nodes.begin(), sequel.nodes.end());
    StepBuilder step(device_, group.domain ? cat("loop ", *group.domain) : cat(node->op->name()),
                     std::move(nodes));
    if (group.domain) {
      loop(step, group);
    } else if (node->op_as<MatMul>() != nullptr) {
      matmul(step, stored);
    } else if (node->op_as<MaxPoolOp>() != nullptr) {
      pooling(step, stored);
    } else if (node->op_as<Attention>() != nullptr) {
      attention_.write(step, stored);
    } else {
      writer_of (*node)(step);
    }
    drafts_.push_back(step.draft());
  }

  /// Loops have the counts of elements as literals, and a weight's layout may have rounded it.
  void drop_unread() {
    std::set<ValueId> read = region_.exported;
    const auto is_unread = [&](const Draft& draft) {
      return (draft.step.name == "element_count" || draft.step.name.starts_with("loop")) &&
             std::ranges::none_of(draft.step.outputs,
                                  [&](const Tensor& output) { return read.contains(output); });
    };
    for (const Draft& draft : std::views::reverse(drafts_)) {
      if (!is_unread(draft)) read.insert(draft.step.inputs.begin(), draft.step.inputs.end());
    }
    std::erase_if(drafts_, is_unread);
  }

  const Region& region_;
  Device& device_;
  std::vector<Draft> drafts_;
  ConvolutionWriter convolutions_;
  AttentionWriter attention_;
};

}  // namespace

bool has_kernel(const Node& node, Device& device) {
  switch (node.op->kind()) {
    case OpKind::fused:
      return fuses_attention(node, device);  // the others' expansions fuse with their neighbours
    case OpKind::view:
    case OpKind::leaf: return true;
    case OpKind::collective: return !node.op->name().ends_with("_on_host") && node.op->name() != "publish";
    case OpKind::compute: break;
    case OpKind::loop: {
      GraphPtr body;
      node.op->attributes().get("body", body);
      return std::ranges::all_of(body->nodes(), [&](const NodePtr& inner) {
        return inner->op->kind() == OpKind::fused || has_kernel(*inner, device);
      });
    }
  }
  return node.op->primitive() || node.op_as<Reduction>() != nullptr || node.op_as<Convolution>() != nullptr ||
         node.op_as<MatMul>() != nullptr || node.op_as<MaxPoolOp>() != nullptr || writer_of(node) != nullptr;
}

std::vector<Step> lower_region(const Region& region, const std::shared_ptr<Device>& device) {
  std::vector<Step> steps;
  for (Draft& draft : Lowering(region, *device).run()) steps.push_back(std::move(draft).finish(device));
  return steps;
}

}  // namespace lockstep::detail::inline libaccel::cuda

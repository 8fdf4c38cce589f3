#include "lockstep/evaluate.h"

#include "lockstep/detail/devices.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep {

Array evaluate(const Tensor& tensor) { return std::move(evaluate(Tensors{tensor}).front()); }

std::vector<Array> evaluate(const Tensors& tensors) {
  const detail::Graph graph(tensors);
  for (const detail::NodePtr& node : graph.nodes()) {
    if (const auto* leaf = node->op_as<detail::NamedLeaf>()) {
      detail::reject("evaluate: the tensor depends on the ", leaf->name(), " '", leaf->key,
                     "', which has no value while a model is built; use print(), or a Trainer");
    }
    if (detail::most_batch_axes(*node) > 0)
      detail::reject("evaluate: the tensor depends on the batch size; give a number in its place");
  }
  const detail::Target target = detail::make_target("cpu", 1);
  detail::Program program(graph, {}, target, std::make_shared<detail::VariableStore>(target.device));
  std::vector<Array> values;
  values.reserve(tensors.size());
  for (const detail::View& view : program.run(1, {}, nullptr)) values.push_back(detail::copy_of(view));
  return values;
}

}  // namespace lockstep

#include "ops/open_body.h"

#include <algorithm>
#include <atomic>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/products.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {

// Each placeholder gets a unique name. Otherwise the placeholders of nested bodies could be merged.
Tensor placeholder(const TensorType& type) {
  static std::atomic<std::uint64_t> count = 0;
  return input(cat("placeholder ", count++), type);
}

std::string body_input_name(std::size_t index) { return std::to_string(index); }

OpenBody::OpenBody(const Tensors& placeholders, Tensors results)
    : placeholders_(placeholders),
      results_(std::move(results)),
      varying_(placeholders.begin(), placeholders.end()) {
  for (const NodePtr& node : ancestors(results_, first_serial())) {
    if (std::ranges::none_of(node->inputs, [&](const Tensor& x) { return varying_.contains(x); })) continue;
    for (const Tensor& output : node->outputs()) varying_.insert(output);
    for (const Tensor& x : node->inputs) capture(x);
    if (node->op_as<MatMul>() || node->op_as<Convolution>()) products_.push_back(node->output(0));
  }
  for (const Tensor& result : results_) capture(result);
}

GraphPtr OpenBody::closed(const Tensors& more) const {
  std::map<ValueId, Tensor> inputs;
  for (const Tensor& x : joined({placeholders_, captured_}))
    inputs.emplace(x, input(body_input_name(inputs.size()), type_of(x)));
  return std::make_shared<Graph>(substitute(joined({results_, more}), std::move(inputs), first_serial()));
}

void OpenBody::capture(const Tensor& x) {
  if (!varying_.contains(x) && Node::of(x).op_as<Constant>() == nullptr && known_.insert(x).second)
    captured_.push_back(x);
}

}  // namespace lockstep::detail::inline libcore

#include "lockstep/detail/input_needs.h"

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libinterop {
namespace {

std::vector<std::string> inputs_behind(const Tensor& x) {
  std::vector<std::string> keys;
  for (const NodePtr& node : ancestors({x})) {
    if (const auto* fed = node->op_as<Input>(); fed != nullptr && fed->key != kClockInput)
      keys.push_back(fed->key);
  }
  return keys;
}

}  // namespace

void need_pixels(const Scope& scope, const Tensor& images, InputNeeds::Pixels pixels) {
  for (const std::string& key : inputs_behind(images)) {
    InputNeeds::Pixels& needed = Trace::of(scope).input_needs()[key].pixels;
    needed = std::max(needed, pixels);
  }
}

Tensor need_tokens(const Scope& scope, const Tensor& ids, const std::string& tokenizer,
                   std::int64_t survey_length) {
  if (is_floating(ids.dtype()) || ids.rank() != 2)
    reject("the network takes text, or token ids as [batch, tokens], but found ", type_of(ids));
  Trace& trace = Trace::of(scope);
  for (const std::string& key : inputs_behind(ids)) {
    std::string& needed = trace.input_needs()[key].tokenizer;
    if (!needed.empty() && needed != tokenizer)
      reject("two networks with different tokenizers read '", key, "'; give each a copy of that column");
    needed = tokenizer;
  }
  return trace.surveys() ? full({ids.dim(0), survey_length}, 0, ids.dtype()) : ids;
}

}  // namespace lockstep::detail::inline libinterop

#include "ops/family.h"

namespace lockstep::detail {
namespace {

const OpRegistry& registry() {
  static const OpRegistry instance = [] {
    OpRegistry ops;
    register_leaves(ops);
    register_elementwise(ops);
    register_activations(ops);
    register_reshaping(ops);
    register_slicing(ops);
    register_indexing(ops);
    register_rows(ops);
    register_reductions(ops);
    register_normalization(ops);
    register_matmul(ops);
    register_triangular(ops);
    register_convolutions(ops);
    register_pooling(ops);
    register_random(ops);
    register_scan(ops);
    return ops;
  }();
  return instance;
}

}  // namespace

void OpRegistry::add(std::string_view name, Loader loader) {
  if (!loaders_.emplace(name, std::move(loader)).second) fail("the op '", name, "' is registered twice");
}

OpPtr load_op(std::string_view name, const Attributes& attributes) {
  const auto found = registry().loaders().find(name);
  if (found == registry().loaders().end()) reject("this version of Lockstep has no op '", name, "'");
  OpPtr op = located(name, [&] { return found->second(attributes); });
  const Attributes known = op->attributes();
  for (const auto& [key, value] : attributes.entries()) {
    if (!known.contains(key))
      reject("this version of Lockstep's op '", name, "' has no attribute '", key, "'");
  }
  return op;
}

std::vector<std::string> registered_ops() {
  std::vector<std::string> names;
  for (const auto& [name, loader] : registry().loaders()) names.push_back(name);
  return names;
}

}  // namespace lockstep::detail

#include <mutex>

#include "lockstep/detail/plugin_ops.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {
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
    register_virtual_batches(ops);
    register_reductions(ops);
    register_normalization(ops);
    register_matmul(ops);
    register_attention(ops);
    register_triangular(ops);
    register_convolutions(ops);
    register_pooling(ops);
    register_arange(ops);
    register_along_axis(ops);
    register_sorting(ops);
    register_cumsum(ops);
    register_custom_gradient(ops);
    register_resize(ops);
    register_random(ops);
    register_scan(ops);
    register_probes(ops);
    return ops;
  }();
  return instance;
}

struct PluginOps {
  std::mutex mutex;
  OpRegistry ops;
};

PluginOps& plugin_ops() {
  static PluginOps instance;
  return instance;
}

OpRegistry::Loader loader_of(std::string_view name) {
  if (const auto own = registry().loaders().find(name); own != registry().loaders().end()) return own->second;
  if (!name.starts_with(kPluginPrefix)) reject("this version of Lockstep has no op '", name, "'");
  name.remove_prefix(kPluginPrefix.size());
  const std::scoped_lock lock(plugin_ops().mutex);
  std::vector<std::string> known;
  for (const auto& [loaded, loader] : plugin_ops().ops.loaders()) {
    if (loaded == name) return loader;
    known.push_back(loaded);
  }
  reject("no loaded library has the plug-in op '", name, "'; ",
         known.empty() ? "give its library as plugins=PATH, or to load_op_library()" : suggest(name, known));
}

}  // namespace

void register_plugin_op(const std::string& name, OpRegistry::Loader loader) {
  const std::scoped_lock lock(plugin_ops().mutex);
  plugin_ops().ops.add(name, std::move(loader));
}

void OpRegistry::add(std::string_view name, Loader loader) {
  if (!loaders_.emplace(name, std::move(loader)).second) fail("the op '", name, "' is registered twice");
}

OpPtr load_op(std::string_view name, const Attributes& attributes) {
  const OpRegistry::Loader load = loader_of(name);
  OpPtr op = located(name, [&] { return load(attributes); });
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

}  // namespace lockstep::detail::inline libcore

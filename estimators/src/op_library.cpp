#include "lockstep/op_library.h"

#include "job/yaml.h"
#include "lockstep/detail/assigned_plugins.h"
#include "lockstep/detail/modules.h"
#include "lockstep/detail/node.h"
#include "lockstep/detail/plugin_ops.h"
#include "lockstep/detail/schema.h"

namespace lockstep {

void load_op_library(const std::filesystem::path& file) { detail::load_plugin_ops(file); }

void detail::load_assigned_plugins(std::string_view assignment) {
  Setting settings = Setting::map();
  apply_override(settings, assignment);
  const Setting given = settings["plugins"];
  if (!given) return;
  const Setting files = schema::either({schema::path(), schema::list(schema::path())}).check(given);
  for (const std::string& file : files.texts()) load_op_library(file);
}

Tensors plugin_op(const std::string& name, const Tensors& inputs, const PluginOpOptions& options) {
  detail::Attributes attributes;
  for (const auto& [key, value] : options.attributes)
    std::visit([&](const auto& held) { attributes.put(key, held); }, value);
  if (options.dtype) attributes.put(detail::kPluginDtype, *options.dtype);
  return detail::apply(detail::load_op(detail::cat(detail::kPluginPrefix, name), attributes), inputs);
}

}  // namespace lockstep

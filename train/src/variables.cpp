#include "lockstep/variables.h"

#include <algorithm>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/text.h"
#include "variable_names.h"

namespace lockstep {

void detail::libtrain::require_variable(const std::string& name, const std::vector<std::string>& known) {
  if (std::ranges::count(known, name) > 0) return;
  std::vector<std::string> near = known;
  std::erase_if(near, [&](const std::string& other) {
    return !resembles(name, other) && other.find(name) == std::string::npos;
  });
  reject("there is no variable '", name, "'; ", near.empty() ? "there are " : "did you mean ",
         abridged(near.empty() ? known : near, 8), near.empty() ? "" : "?");
}

std::vector<VariableInfo> list_variables(const std::filesystem::path& model) {
  const detail::Checkpoint checkpoint = detail::Checkpoint::at(model);
  std::vector<VariableInfo> variables;
  variables.reserve(checkpoint.manifest().variables.size());
  for (const auto& [name, stored] : checkpoint.manifest().variables)
    variables.push_back({name, stored.type.dtype, detail::dims_of(stored.type.shape)});
  return variables;
}

Array read_variable(const std::filesystem::path& model, const std::string& name) {
  detail::Checkpoint checkpoint = detail::Checkpoint::at(model);
  std::vector<std::string> known;
  known.reserve(checkpoint.manifest().variables.size());
  for (const auto& [other, stored] : checkpoint.manifest().variables) known.push_back(other);
  detail::located(model.string(), [&] { detail::require_variable(name, known); });
  return checkpoint.read(name);
}

std::map<std::string, Array> read_variables(const std::filesystem::path& model) {
  detail::Checkpoint checkpoint = detail::Checkpoint::at(model);
  std::map<std::string, Array> values;
  for (const auto& [name, stored] : checkpoint.manifest().variables) values[name] = checkpoint.read(name);
  return values;
}

}  // namespace lockstep

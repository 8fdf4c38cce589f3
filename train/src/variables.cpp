#include "lockstep/variables.h"

#include <algorithm>

#include "lockstep/detail/text.h"
#include "lockstep/detail/weight_source.h"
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
  const detail::WeightSource source = detail::open_weights(model);
  std::vector<VariableInfo> variables;
  variables.reserve(source.types.size());
  for (const auto& [name, type] : source.types)
    variables.push_back({name, type.dtype, detail::dims_of(type.shape)});
  return variables;
}

Array read_variable(const std::filesystem::path& model, const std::string& name) {
  const detail::WeightSource source = detail::open_weights(model);
  std::vector<std::string> known;
  known.reserve(source.types.size());
  for (const auto& [other, type] : source.types) known.push_back(other);
  detail::located(model.string(), [&] { detail::require_variable(name, known); });
  return source.read(name);
}

std::map<std::string, Array> read_variables(const std::filesystem::path& model) {
  const detail::WeightSource source = detail::open_weights(model);
  std::map<std::string, Array> values;
  for (const auto& [name, type] : source.types) values[name] = source.read(name);
  return values;
}

}  // namespace lockstep

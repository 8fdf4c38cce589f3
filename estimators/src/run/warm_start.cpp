#include "run/warm_start.h"

#include <algorithm>
#include <regex>
#include <set>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kListed = 8;

std::string some_of(Names items, std::string_view separator) {
  if (const std::size_t count = items.size(); count > kListed) {
    items.resize(kListed);
    items.push_back(cat("and ", count - kListed, " more"));
  }
  return join(items, separator);
}

std::regex compiled(const std::string& pattern) {
  try {
    return std::regex(pattern);
  } catch (const std::regex_error& error) {
    reject("'", pattern, "' is not a regular expression: ", error.what());
  }
}

/// A pattern must ask for the optimizer's state by name, so that ".*" does not bring along its step count.
std::set<std::string> selected(const WarmStart& options, const Names& all, const Names& of_optimizers) {
  Names of_model = all;
  std::erase_if(of_model,
                [&](const std::string& name) { return std::ranges::count(of_optimizers, name) > 0; });
  if (options.variables.empty()) return {of_model.begin(), of_model.end()};
  std::set<std::string> names;
  for (const std::string& pattern : options.variables) {
    const std::regex expression = compiled(pattern);
    Names matches = pattern.find("optimizer") == std::string::npos ? of_model : all;
    std::erase_if(matches, [&](const std::string& name) {
      return !std::regex_search(name, expression, std::regex_constants::match_continuous);
    });
    if (matches.empty()) reject("'", pattern, "' matches none of the variables: ", some_of(of_model, ", "));
    names.insert(matches.begin(), matches.end());
  }
  return names;
}

bool is_within(const std::string& name, const std::string& scope) {
  return name == scope || name.starts_with(scope + '/');
}

/// The innermost renamed scope decides, and it sorts after those around it.
std::string name_in_source(const WarmStart& options, const std::string& name) {
  std::string result = name;
  for (const auto& [here, there] : options.renamed) {
    if (is_within(name, here)) result = there + name.substr(here.size());
  }
  return result;
}

void check_fit(const WarmStart& options, const std::set<std::string>& names, const VariableStore& variables,
               const Checkpoint& source) {
  for (const auto& renaming : options.renamed) {
    if (std::ranges::none_of(names, [&](const std::string& name) { return is_within(name, renaming.first); }))
      reject("'", renaming.first, "' is renamed, but is no selected variable or scope of this model");
  }
  const auto& stored = source.manifest().variables;
  Names faults;
  for (const std::string& name : names) {
    const std::string there = name_in_source(options, name);
    const auto found = stored.find(there);
    if (found == stored.end()) {
      faults.push_back(cat('\'', there, "' is not stored"));
    } else if (found->second.type != variables.type(name)) {
      faults.push_back(cat('\'', there, "' is stored as ", found->second.type, ", but the model has ",
                           variables.type(name)));
    }
  }
  if (faults.empty()) return;
  reject(source.folder(), " does not fit the model; select fewer variables, or rename them:\n  ",
         some_of(faults, "\n  "));
}

/// Under another vocabulary or scale the shapes may still fit, but the weights mean something else.
void warn_of_other_inputs(const SavedModel& model, const Checkpoint& source) {
  for (const ModelInput& there : source.manifest().model.inputs) {
    const auto here = std::ranges::find(model.inputs, there.key(), &ModelInput::key);
    if (here == model.inputs.end() || encode(*here) == encode(there)) continue;
    warn("the feature '", there.column.name, "' is encoded otherwise than in ", source.folder(),
         ", so warm-started weights that read it may not suit it");
  }
}

}  // namespace

Encodings warm_start_encodings(const Session& session) {
  const std::filesystem::path& path = session.config().warm_start_from.path;
  if (path.empty()) return {};
  const Manifest source = decode_manifest(from_first_rank(session.communicator(), [&] {
    return located("warm_start_from", [&] { return encode(Checkpoint::at(path).manifest()); });
  }));
  Encodings encodings;
  for (const ModelInput& input : source.model.inputs) {
    if (input.encoding) encodings.push_back(input.encoding);
  }
  return encodings;
}

void warm_start(Session& session, const TrainGraph& traced, const SavedModel& model) {
  const WarmStart& options = session.config().warm_start_from;
  const auto overwrite = [&](VariableStore& variables) {
    const std::set<std::string> names = selected(options, variables.names(), traced.optimizer_variables);
    Checkpoint source = Checkpoint::at(options.path);
    check_fit(options, names, variables, source);
    warn_of_other_inputs(model, source);
    for (const std::string& name : names) variables.write(name, source.read(name_in_source(options, name)));
    if (session.speaks())
      log_line("warm start: ", counted(std::ssize(names), "variable"), " from ", source.folder());
  };
  session.set_variables([&](const std::shared_ptr<VariableStore>& variables) {
    located("warm_start_from", [&] { overwrite(*variables); });
  });
}

}  // namespace lockstep::detail

#include <optional>
#include <span>
#include <utility>

#include "lockstep/detail/yaml.h"
#include "settings/scalars.h"
#include "yaml/syntax.h"

namespace lockstep::detail::inline libbase {
namespace {

constexpr std::string_view kCommandLine = "command line";

// One part of a dotted key.
struct Step {
  std::string_view name;
  std::optional<std::size_t> index;  // If the name is a number.
  bool is_item;                      // Written in brackets, or found to meet a list.
};

std::vector<Step> split_key(std::string_view key) {
  const std::string_view whole = key;
  std::vector<Step> steps;
  do {
    const bool bracketed = key.starts_with('[');
    const bool joined = steps.empty() ? !bracketed : bracketed || key.starts_with('.');
    if (!steps.empty()) key.remove_prefix(1);
    const std::string_view name = key.substr(0, key.find_first_of(".[]"));
    key.remove_prefix(name.size());
    const std::optional<std::size_t> index = read_whole<std::size_t>(name);
    if (!joined || name.empty() || (bracketed && !(index && key.starts_with(']')))) {
      reject(kCommandLine, ": found the key '", whole,
             "', expected one like train.steps or estimator.layers[1].units");
    }
    if (bracketed) key.remove_prefix(1);
    steps.push_back({name, index, bracketed});
  } while (!key.empty());
  return steps;
}

Place after(const Place& place, const Step& step) {
  return step.is_item && step.index ? place.item(*step.index) : place.child(step.name);
}

// Null if the step leads nowhere.
Setting follow(const Setting& parent, const Step& step) {
  if (!step.is_item) return parent.is_map() ? parent[step.name] : Setting();
  const bool present = parent.is_list() && step.index && *step.index < parent.items().size();
  return present ? parent.items()[*step.index] : Setting();
}

// `parent`, which the command line calls `place`, with `value` at the end of `steps`.
Setting with_value(Setting parent, const Place& place, std::span<const Step> steps, const Setting& value) {
  if (steps.empty()) return value;
  const Step& step = steps.front();
  const Setting old = follow(parent, step);
  if (!old && !value && !parent.is_map()) return parent;
  if (step.is_item ? !old : parent.is_scalar()) {
    const char* const expected = !step.is_item ? "a map"
                                 : step.index  ? "a list with that index, counted from 0"
                                               : "an index into it";
    Setting::null(after(place, step))
        .reject("found ", parent.summary(), " at ", place.key.empty() ? "the top" : place.key, ", expected ",
                expected);
  }

  Setting child = with_value(old, after(place, step), steps.subspan(1), value);
  if (step.is_item) {
    std::vector<Setting> items = parent.items();
    const auto item = items.begin() + static_cast<std::ptrdiff_t>(*step.index);
    if (child) {
      *item = std::move(child);
    } else {
      items.erase(item);
    }
    return Setting::list(std::move(items), parent.place());
  }
  if (!parent) parent = Setting::map({}, place);
  if (child) {
    parent.set(step.name, std::move(child));
  } else {
    parent.erase(step.name);
  }
  return parent;
}

}  // namespace

std::string apply_override(Setting& job, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    reject(kCommandLine, ": found '", assignment, "', expected key=value, such as train.steps=100");
  }
  std::vector<Step> steps = split_key(assignment.substr(0, equals));

  // Only the job can tell whether the 1 in `layers.1` is an index or a key.
  const Place top{.source = std::string(kCommandLine)};
  Place place = top;
  Setting reached = job;
  for (Step& step : steps) {
    step.is_item = step.is_item || reached.is_list();
    place = after(place, step);
    reached = follow(reached, step);
  }

  const Setting value = read_yaml(assignment.substr(equals + 1), {.root = place, .has_lines = false});
  job = with_value(job, top, steps, value);
  return place.key;
}

}  // namespace lockstep::detail::inline libbase

#include "lockstep/metric_values.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>
#include <span>

#include "lockstep/detail/text.h"

namespace lockstep {
namespace {

using detail::cat;
using Json = nlohmann::json;

std::string json_text(const std::string& text) { return detail::json_line(Json(text)); }

/// The `index`-th part of shape `dims`, as nested lists. Counts have no decimal point.
std::string json_lists(const Array& array, std::span<const std::int64_t> dims, std::int64_t index) {
  if (dims.empty()) {
    const double value = array.at(index);
    const bool whole = value == std::round(value) && std::abs(value) < 1e15;
    return (whole ? Json(std::llround(value)) : Json(value)).dump();
  }
  std::vector<std::string> items(dims.front());
  for (std::int64_t item = 0; item < dims.front(); ++item)
    items[item] = json_lists(array, dims.subspan(1), index * dims.front() + item);
  return cat('[', detail::join(items), ']');
}

}  // namespace

double Metrics::at(const std::string& name) const {
  if (contains(name)) return figures_.at(name);
  if (arrays.contains(name)) detail::reject("the metric '", name, "' is an array, not one number");
  const auto names = std::views::keys(figures_);
  detail::reject("there is no metric '", name, "'; ", detail::suggest(name, {names.begin(), names.end()}));
}

std::string to_json(const Metrics& metrics) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : metrics) {
    const Json number = name == "global_step" ? Json(std::llround(value)) : Json(value);
    entries.push_back(cat(json_text(name), ": ", number.dump()));
  }
  if (!metrics.feature_extractor.empty())
    entries.push_back(cat(R"("feature_extractor": )", json_text(metrics.feature_extractor)));
  for (const auto& [name, positive] : metrics.positive_classes)
    entries.push_back(cat(json_text(name), ": ", json_text(positive)));
  for (auto [name, classes] : metrics.class_names) {
    for (std::string& text : classes) text = json_text(text);
    entries.push_back(cat(json_text(name), ": [", detail::join(classes), ']'));
  }
  for (const auto& [name, array] : metrics.arrays)
    entries.push_back(cat(json_text(name), ": ", json_lists(array, array.dims(), 0)));
  return cat('{', detail::join(entries), '}');
}

}  // namespace lockstep

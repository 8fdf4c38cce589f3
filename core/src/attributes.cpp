#include "lockstep/detail/attributes.h"

#include <algorithm>

#include "lockstep/detail/graph.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {
namespace {

std::string value_text(const Attributes::Value& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Array>) {
          return held.dims().empty() ? cat(held.at(0)) : cat(held.dtype(), held.dims());
        } else if constexpr (std::is_same_v<T, GraphPtr>) {
          return cat("{\n", *held, '}');
        } else {
          return cat(held);
        }
      },
      value);
}

}  // namespace

Attributes::Attributes() = default;
Attributes::Attributes(Attributes&&) noexcept = default;
Attributes::~Attributes() = default;

void Attributes::put(std::string_view name, Value value) { entries_.emplace_back(name, std::move(value)); }
void Attributes::put(std::string_view name, std::int64_t value) { put(name, Value(value)); }
void Attributes::put(std::string_view name, bool value) { put(name, std::int64_t{value ? 1 : 0}); }
void Attributes::put(std::string_view name, double value) { put(name, Value(value)); }
void Attributes::put(std::string_view name, const std::string& value) { put(name, Value(value)); }
void Attributes::put(std::string_view name, DType value) { put(name, to_string(value)); }
void Attributes::put(std::string_view name, Dim value) { put(name, Shape{value}); }
void Attributes::put(std::string_view name, const Shape& value) { put(name, Value(value)); }
void Attributes::put(std::string_view name, const Dims& value) { put(name, shape_of(value)); }
void Attributes::put(std::string_view name, const Array& value) { put(name, Value(value)); }
void Attributes::put(std::string_view name, const GraphPtr& value) { put(name, Value(value)); }

bool Attributes::contains(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::first) != entries_.end();
}

template <class T>
const T& Attributes::find(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (key == name && std::holds_alternative<T>(value)) return std::get<T>(value);
  }
  reject("the attribute '", name, "' is missing or has the wrong type");
}

void Attributes::get(std::string_view name, std::int64_t& value) const { value = find<std::int64_t>(name); }
void Attributes::get(std::string_view name, bool& value) const { value = find<std::int64_t>(name) != 0; }
void Attributes::get(std::string_view name, double& value) const { value = find<double>(name); }
void Attributes::get(std::string_view name, std::string& value) const { value = find<std::string>(name); }
void Attributes::get(std::string_view name, DType& value) const {
  value = parse_dtype(find<std::string>(name));
}
void Attributes::get(std::string_view name, Dim& value) const { value = find<Shape>(name).at(0); }
void Attributes::get(std::string_view name, Shape& value) const { value = find<Shape>(name); }
void Attributes::get(std::string_view name, Dims& value) const { value = dims_of(find<Shape>(name)); }
void Attributes::get(std::string_view name, Array& value) const { value = find<Array>(name); }
void Attributes::get(std::string_view name, GraphPtr& value) const { value = find<GraphPtr>(name); }

std::string Attributes::fingerprint() const {
  std::string result;
  for (const auto& [name, value] : entries_) {
    std::string part = value_text(value);
    if (const auto* array = std::get_if<Array>(&value)) {
      part += to_string(array->dtype());
      part.append(reinterpret_cast<const char*>(array->bytes().data()), array->bytes().size());
    }
    if (const auto* graph = std::get_if<GraphPtr>(&value)) {
      for (const NodePtr& node : (*graph)->nodes()) part += node->op->attributes().fingerprint();
    }
    result += cat(part.size(), ':', part);
  }
  return result;
}

std::string Attributes::text() const {
  std::vector<std::string> parts;
  parts.reserve(entries_.size());
  for (const auto& [name, value] : entries_) parts.push_back(cat(name, '=', value_text(value)));
  return join(parts);
}

}  // namespace lockstep::detail::inline libcore

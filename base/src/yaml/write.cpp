// From settings to YAML, laid out as a person would write it.
#include <algorithm>
#include <optional>

#include "lockstep/detail/yaml.h"

namespace lockstep::detail::inline libbase {
namespace {

constexpr std::size_t kLineWidth = 100;

// Stricter than YAML, so that the same rule holds for keys and values, inside and outside brackets.
bool can_be_plain(std::string_view text) {
  const auto is_safe = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') ||
           std::string_view("_-+./").find(letter) != std::string_view::npos;
  };
  const bool reserved = text.empty() || text == "null" || text == "Null" || text == "NULL" || text == "-" ||
                        text.starts_with("---") || text.starts_with("...");
  return !reserved && std::ranges::all_of(text, is_safe);
}

std::string scalar_text(std::string_view text) {
  if (can_be_plain(text)) return std::string(text);
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char letter : text) {
    if (const auto byte = static_cast<unsigned char>(letter); byte < ' ' || byte == 0x7F) {
      quoted += letter == '\n'   ? "\\n"
                : letter == '\t' ? "\\t"
                                 : cat("\\x", kHex[byte / 16], kHex[byte % 16]);
    } else {
      quoted += cat(letter == '"' || letter == '\\' ? "\\" : "", letter);
    }
  }
  return quoted + '"';
}

// Formats a value on one line. Empty for a list of collections or a map of maps, which read better as blocks.
std::optional<std::string> flow_text(const Setting& value) {
  if (!value) return "null";
  if (value.is_scalar()) return scalar_text(value.text());
  std::vector<std::string> parts;
  if (value.is_list()) {
    for (const Setting& item : value.items()) {
      if (item.is_list() || item.is_map()) return std::nullopt;
      parts.push_back(item ? scalar_text(item.text()) : "null");
    }
    return cat('[', join(parts), ']');
  }
  for (const auto& [key, entry] : value.entries()) {
    const auto text = entry.is_map() ? std::nullopt : flow_text(entry);
    if (!text) return std::nullopt;
    parts.push_back(cat(scalar_text(key), ": ", *text));
  }
  return cat('{', join(parts), '}');
}

bool has_children(const Setting& value) {
  return value.is_list() ? !value.items().empty() : value.is_map() && !value.entries().empty();
}

// The lines of a list or a map that has children. The caller has indented the first.
std::string block_text(const Setting& value, const std::string& indent) {
  const std::string deeper = indent + "  ";
  std::vector<std::string> lines;
  const auto add = [&](const std::string& head, const Setting& child, std::string_view before_block) {
    const auto flow = flow_text(child);
    const bool fits =
        flow && (!has_children(child) || indent.size() + head.size() + flow->size() < kLineWidth);
    lines.push_back(fits ? cat(head, ' ', *flow) : cat(head, before_block, block_text(child, deeper)));
  };
  if (value.is_list()) {
    for (const Setting& item : value.items()) add("-", item, " ");
  } else {
    for (const auto& [key, entry] : value.entries()) add(scalar_text(key) + ':', entry, '\n' + deeper);
  }
  return join(lines, '\n' + indent);
}

}  // namespace

std::string to_yaml(const Setting& setting) {
  return (has_children(setting) ? block_text(setting, "") : flow_text(setting).value()) + '\n';
}

}  // namespace lockstep::detail::inline libbase

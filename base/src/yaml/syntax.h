// A YAML document as it was written, before aliases and merges are expanded.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libbase {

struct YamlNode {
  enum class Form : std::uint8_t { null, scalar, list, map, alias };

  Form form;
  std::string source;  ///< As in Place.
  std::string text;
  bool plain = false;  ///< Neither quoted nor tagged.
  /// A list's items, a map's keys and values in turn, or an alias's target. There are no cycles.
  std::vector<const YamlNode*> children;
};

struct YamlOrigin {
  Place root;
  bool has_lines;  ///< False for a value from the command line.

  /// Formats "job.yaml:12:5". `line` and `column` count from 0.
  std::string source_at(std::int64_t line, std::int64_t column) const;

  /// Reports a fault in the text, naming the key that it is the value of, if any.
  template <class... Parts>
  [[noreturn]] void reject(const std::string& source, const Parts&... parts) const {
    Setting::null({source, root.key}).reject(parts...);
  }
};

/// The nodes of one document in UTF-8, the root first; none if it is empty.
std::deque<YamlNode> parse_yaml_syntax(std::string_view document, const YamlOrigin& origin);

/// Parses one document into settings. Rejects an empty document.
Setting read_yaml(std::string_view bytes, const YamlOrigin& origin);

}  // namespace lockstep::detail::inline libbase

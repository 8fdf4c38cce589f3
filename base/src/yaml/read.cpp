// From YAML to settings: expanding aliases and merges, and giving each value its place.
#include <unordered_map>
#include <utility>

#include "lockstep/detail/text_encoding.h"
#include "lockstep/detail/yaml.h"
#include "yaml/syntax.h"

namespace lockstep::detail::inline libbase {
namespace {

using Form = YamlNode::Form;

constexpr int kMaxDepth = 100;
// Aliases of aliases grow exponentially, so the memory that their copies take is limited.
constexpr std::size_t kMaxAliasBytes = std::size_t{32} << 20;

Place written_at(const YamlNode& node, Place place) {
  place.source = node.source;
  return place;
}

template <class... Parts>
[[noreturn]] void reject_at(const Place& place, const Parts&... parts) {
  Setting::null(place).reject(parts...);
}

class Expander {
 public:
  Setting expand(const YamlNode& node, const Place& place, int depth) {
    if (depth > kMaxDepth) reject(place.source, ": values are nested too deeply");
    if (alias_ != nullptr) count_alias_bytes(node, place);
    switch (node.form) {
      case Form::scalar: return Setting::scalar(node.text, place);
      case Form::list: return expand_list(node, place, depth + 1);
      case Form::map: return expand_map(node, place, depth + 1);
      case Form::alias: return expand_alias(node, place, depth + 1);
      case Form::null: break;
    }
    return Setting::null(place);
  }

 private:
  void count_alias_bytes(const YamlNode& node, const Place& place) {
    alias_bytes_ += sizeof(Setting::Entry) + node.text.size() + place.source.size() + place.key.size() +
                    place.folder.size();
    if (alias_bytes_ > kMaxAliasBytes) {
      reject(alias_->source, ": aliases expand to more than ", kMaxAliasBytes >> 20, " MiB");
    }
  }

  Setting expand_alias(const YamlNode& node, const Place& place, int depth) {
    const YamlNode* const outer = alias_;
    if (outer == nullptr) alias_ = &node;
    Setting copy = expand(*node.children.front(), place, depth);
    alias_ = outer;
    return copy;
  }

  Setting expand_list(const YamlNode& node, const Place& place, int depth) {
    std::vector<Setting> items;
    items.reserve(node.children.size());
    for (const YamlNode* item : node.children) {
      items.push_back(expand(*item, written_at(*item, place.item(items.size())), depth));
    }
    return Setting::list(std::move(items), place);
  }

  Setting expand_map(const YamlNode& node, const Place& place, int depth) {
    std::vector<Setting::Entry> entries;
    std::vector<Setting> merged;
    std::unordered_map<std::string, std::string> source_of;
    for (std::size_t i = 0; i < node.children.size(); i += 2) {
      const YamlNode& key_node = *node.children[i];
      const YamlNode& value = *node.children[i + 1];
      const Setting key = expand(key_node, written_at(key_node, place), depth);
      if (!key.is_scalar())
        key.reject("found ", key.summary(), " as a key, expected text; quote it if it is");

      // A value is placed at its key, which is where a reader looks for it.
      const Place at = key.place().child(key.text());
      if (const auto [first, fresh] = source_of.emplace(key.text(), at.source); !fresh) {
        reject_at(at, "repeated key ", key.summary(), ", first given at ", first->second);
      }
      if (key_node.plain && key.text() == "<<") {
        merged = expand_merge(value, key.place(), depth);
      } else {
        entries.emplace_back(key.text(), expand(value, at, depth));
      }
    }
    // The map's own keys win, and then those merged first.
    for (const Setting& map : merged) {
      for (const Setting::Entry& entry : map.entries()) {
        if (source_of.emplace(entry.first, entry.second.place().source).second) entries.push_back(entry);
      }
    }
    return Setting::map(std::move(entries), place);
  }

  std::vector<Setting> expand_merge(const YamlNode& value, const Place& place, int depth) {
    const YamlNode& target = value.form == Form::alias ? *value.children.front() : value;
    std::vector<Setting> maps;
    for (const YamlNode* node : target.form == Form::list ? target.children : std::vector{&value}) {
      // Counted as a copy even if written in place, since the list itself may be an alias.
      const YamlNode copy{.form = Form::alias, .source = place.source, .children = {node}};
      const Setting& map = maps.emplace_back(expand(copy, place, depth));
      if (!map.is_map())
        map.reject("found ", map.summary(), " to merge with '<<', expected a map or a list of maps");
    }
    return maps;
  }

  const YamlNode* alias_ = nullptr;  // The outermost one being expanded.
  std::size_t alias_bytes_ = 0;
};

}  // namespace

Setting read_yaml(std::string_view bytes, const YamlOrigin& origin) {
  const std::deque<YamlNode> nodes = parse_yaml_syntax(bytes, origin);
  if (nodes.empty()) {
    reject_at(origin.root, origin.has_lines
                               ? "the file is empty, expected settings in YAML"
                               : "the value is empty; write null to remove the key, or '' for empty text");
  }
  return Expander().expand(nodes.front(), written_at(nodes.front(), origin.root), 0);
}

Setting parse_yaml(std::string_view text, std::string_view name, const std::filesystem::path& base_dir) {
  return read_yaml(text, {.root = {.source = std::string(name), .folder = base_dir}, .has_lines = true});
}

Setting load_yaml(const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  if (std::error_code ignored; fs::is_directory(file, ignored))
    reject(file, ": found a folder, expected a YAML file");
  const std::string text = read_text_file(file);
  // Links in the folder are resolved, so that `../data` means what it does to a shell's commands.
  return parse_yaml(text, file.string(), fs::weakly_canonical(fs::absolute(file).parent_path()));
}

}  // namespace lockstep::detail::inline libbase

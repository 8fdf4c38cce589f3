#include "yaml/syntax.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace lockstep::detail::inline libbase {
namespace {

using Form = YamlNode::Form;

// YAML counts a CR by itself as a line end, but yaml-cpp does not.
void replace_lone_returns(std::string& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
  }
}

// Rejects code fences and no-break spaces pasted from a web page. yaml-cpp's messages do not show them.
void check_pasted_line(std::string_view line, std::int64_t row, const YamlOrigin& origin) {
  if (row == 0 && line.starts_with("```")) {
    origin.reject(origin.source_at(row, 0), "found a Markdown code fence, expected only the YAML inside it");
  }
  const std::size_t space = line.find("\u00A0");
  if (space == std::string_view::npos) return;
  const std::string_view before = line.substr(0, space);
  const bool in_indent = before.find_first_not_of(" -") == std::string_view::npos;
  const bool after_key = before.ends_with(':') && before.find_first_of(":#\"'") == space - 1;
  if (in_indent || after_key) {
    origin.reject(origin.source_at(row, static_cast<std::int64_t>(space)),
                  "found a no-break space, expected a plain one");
  }
}

// yaml-cpp takes control characters as text or as the end, and silently misreads some tab-indented lines.
void check_lines(std::string_view text, const YamlOrigin& origin) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t' && byte != '\r'; };
  for (std::int64_t row = 0; !text.empty(); ++row) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const auto* control = std::ranges::find_if(line, is_control); control != line.end()) {
      origin.reject(origin.source_at(row, control - line.begin()),
                    "found a control character, expected YAML text");
    }
    if (origin.has_lines) check_pasted_line(line, row, origin);
    const std::size_t indent = line.find_first_not_of(" \t\r");
    const std::size_t tab = line.find('\t');
    if (indent != std::string_view::npos && line[indent] != '#' && tab < indent) {
      origin.reject(origin.source_at(row, static_cast<std::int64_t>(tab)),
                    "found a tab, expected spaces for indentation");
    }
  }
}

// Takes the parser's events, since YAML::Node does not tell an alias from its target.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::deque<YamlNode>& nodes, const YamlOrigin& origin) : nodes_(nodes), origin_(origin) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (nodes_.empty()) return;
    origin_.reject(source_at(mark),
                   "found a second document, or text after the end of the first; expected only one");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(Form::null, mark, "", anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode& node = add(Form::scalar, mark, tag, anchor);
    node.text = value;
    node.plain = tag == "?";
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const YamlNode* target = anchored_.at(anchor);
    if (std::ranges::find(open_, target) != open_.end()) {
      origin_.reject(source_at(mark), "found an alias inside the value it names, which would never end");
    }
    add(Form::alias, mark, "", YAML::NullAnchor).children = {target};
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(&add(Form::list, mark, tag, anchor));
  }
  void OnSequenceEnd() override { open_.pop_back(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(&add(Form::map, mark, tag, anchor));
  }
  void OnMapEnd() override { open_.pop_back(); }

  // yaml-cpp places a missing bracket or quote where it gave up, often at the end of the file.
  [[noreturn]] void explain(const YAML::Exception& error) const {
    namespace message = YAML::ErrorMsg;
    if (error.msg == message::EOF_IN_SCALAR) {
      origin_.reject(nodes_.empty() ? origin_.root.source : nodes_.back().source,
                     "a quote after this is never closed");
    }
    if (!open_.empty() && (error.msg == message::END_OF_SEQ_FLOW || error.msg == message::END_OF_MAP_FLOW)) {
      origin_.reject(open_.back()->source, "this bracket lacks a ',' or its closing '",
                     error.msg == message::END_OF_SEQ_FLOW ? ']' : '}', '\'');
    }
    const bool misaligned = error.msg == message::MAP_VALUE || error.msg == message::END_OF_MAP ||
                            error.msg == message::END_OF_SEQ;
    origin_.reject(source_at(error.mark), "invalid YAML: ", error.msg,
                   misaligned ? "; check the indentation, and quote any text that holds ': '" : "");
  }

 private:
  std::string source_at(const YAML::Mark& mark) const {
    return mark.is_null() ? origin_.root.source : origin_.source_at(mark.line, mark.column);
  }

  YamlNode& add(Form form, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    if (!tag.empty() && tag != "?" && tag != "!" && tag != "tag:yaml.org,2002:str") {
      origin_.reject(source_at(mark), "found the tag '", tag, "', expected a value without one");
    }
    YamlNode& node = nodes_.emplace_back(YamlNode{form, source_at(mark)});
    if (!open_.empty()) open_.back()->children.push_back(&node);
    if (anchor != YAML::NullAnchor) {
      anchored_.resize(std::max(anchored_.size(), anchor + 1));
      anchored_[anchor] = &node;
    }
    return node;
  }

  std::deque<YamlNode>& nodes_;
  const YamlOrigin& origin_;
  std::vector<YamlNode*> open_;
  std::vector<const YamlNode*> anchored_;
};

}  // namespace

std::string YamlOrigin::source_at(std::int64_t line, std::int64_t column) const {
  return has_lines ? cat(root.source, ':', line + 1, ':', column + 1) : root.source;
}

std::deque<YamlNode> parse_yaml_syntax(std::string_view document, const YamlOrigin& origin) {
  std::string text(document);
  replace_lone_returns(text);
  check_lines(text, origin);
  // yaml-cpp misses an unclosed quote if the text ends in a line break, so it is made to end in a comment.
  text += text.ends_with('\n') ? "#" : "\n#";

  std::istringstream stream(std::move(text));
  std::deque<YamlNode> nodes;
  TreeBuilder builder(nodes, origin);
  try {
    YAML::Parser parser(stream);
    // The builder rejects a second document as soon as it starts.
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  } catch (const YAML::DeepRecursion&) {
    origin.reject(nodes.back().source, "values are nested too deeply");
  } catch (const YAML::Exception& error) {
    builder.explain(error);
  }
  return nodes;
}

}  // namespace lockstep::detail::inline libbase

#include "lockstep/detail/tokenizer.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"
#include "tokens/steps.h"

namespace lockstep::detail::inline libdata {
namespace tokens {
namespace {

/// A token such as [MASK], which is found in the text before that is split.
struct AddedToken {
  std::string text;
  std::int32_t id;
  bool takes_space_before, takes_space_after;
};
using AddedTokens = std::vector<AddedToken>;

std::string stripped(std::string_view text, bool at_start, bool at_end) {
  const auto is_space = [](char32_t character) {
    return u_isUWhiteSpace(static_cast<UChar32>(character)) != 0;
  };
  const std::u32string all = decode_utf8(text);
  std::u32string_view kept = all;
  while (at_start && !kept.empty() && is_space(kept.front())) kept.remove_prefix(1);
  while (at_end && !kept.empty() && is_space(kept.back())) kept.remove_suffix(1);
  std::string result;
  for (const char32_t character : kept) append_utf8(result, character);
  return result;
}

/// Appends the ids of the added tokens, and hands the text between them to `encode`. `added` has the longest
/// first.
void around_added(const AddedTokens& added, std::string_view text, Ids& ids,
                  const std::function<void(std::string)>& encode) {
  bool strips_start = false;
  const auto finish = [&](std::string_view part, bool strips_end) {
    if (std::string rest = stripped(part, strips_start, strips_end); !rest.empty()) encode(std::move(rest));
  };
  for (std::size_t at = 0; at < text.size();) {
    const auto token = std::ranges::find_if(
        added, [rest = text.substr(at)](const AddedToken& one) { return rest.starts_with(one.text); });
    if (token == added.end()) {
      ++at;
      continue;
    }
    finish(text.substr(0, at), token->takes_space_before);
    ids.push_back(token->id);
    strips_start = token->takes_space_after;
    text.remove_prefix(std::exchange(at, 0) + token->text.size());
  }
  finish(text, false);
}

/// The special tokens before and after a text.
std::pair<Ids, Ids> surroundings(const Json& processor) {
  if (processor.is_null()) return {};
  const std::string type = processor.at("type");
  if (type == "BertProcessing" || type == "RobertaProcessing")
    return {{id_in(processor.at("cls").at(1))}, {id_in(processor.at("sep").at(1))}};
  if (type != "TemplateProcessing") reject("the post_processor '", type, "' is not supported");
  std::pair<Ids, Ids> sides;
  for (Ids* side = &sides.first; const Json& part : processor.at("single")) {
    if (part.contains("Sequence")) {
      side = &sides.second;
      continue;
    }
    const std::string name = part.at("SpecialToken").at("id");
    for (const Json& id : processor.at("special_tokens").at(name).at("ids")) side->push_back(id_in(id));
  }
  return sides;
}

}  // namespace
}  // namespace tokens

struct Tokenizer::Parts {
  explicit Parts(const tokens::Json& all)
      : normalize(tokens::make_normalizer(all.at("normalizer"))),
        split(tokens::make_word_splitter(all.at("pre_tokenizer"))),
        model(tokens::make_word_model(all.at("model"))),
        around(tokens::surroundings(all.at("post_processor"))),
        padding_id(tokens::id_in(all.at("padding").at("pad_id"))),
        limit(tokens::id_in(all.at("truncation").at("max_length"))),
        has_fixed_length(all.at("padding").at("strategy").contains("Fixed")) {
    for (const tokens::Json& token : all.at("added_tokens")) {
      const std::string text = token.at("content");
      if (token.at("single_word"))
        reject("the added token '", text, "' has single_word, which is not supported");
      const bool is_normalized = token.at("normalized");
      tokens::AddedToken added{is_normalized ? normalize(text) : text, tokens::id_in(token.at("id")),
                               token.at("lstrip"), token.at("rstrip")};
      model.size = std::max<std::int64_t>(model.size, added.id + 1);
      if (!added.text.empty()) (is_normalized ? in_normalized : in_raw).push_back(std::move(added));
    }
    for (tokens::AddedTokens* added : {&in_raw, &in_normalized})
      std::ranges::sort(*added, std::greater(),
                        [](const tokens::AddedToken& token) { return token.text.size(); });
  }

  tokens::Normalizer normalize;
  tokens::WordSplitter split;
  tokens::WordModel model;
  std::pair<tokens::Ids, tokens::Ids> around;
  tokens::AddedTokens in_raw, in_normalized;
  std::int32_t padding_id;
  std::int64_t limit;
  bool has_fixed_length;
};

Tokenizer::Tokenizer(std::string definition) : definition_(std::move(definition)) {
  try {
    parts_ = std::make_unique<Parts>(tokens::Json::parse(definition_));
  } catch (const tokens::Json::exception& error) {
    reject("the tokenizer is damaged: ", std::string_view(error.what()).substr(0, 200));
  }
  if (limit() <= special_tokens())
    reject("the tokenizer leaves no room for text in ", counted(limit(), "token"));
}

Tokenizer::~Tokenizer() = default;

std::int64_t Tokenizer::size() const { return parts_->model.size; }
std::int32_t Tokenizer::padding_id() const { return parts_->padding_id; }
std::int64_t Tokenizer::limit() const { return parts_->limit; }
bool Tokenizer::has_fixed_length() const { return parts_->has_fixed_length; }
std::int64_t Tokenizer::special_tokens() const {
  return std::ssize(parts_->around.first) + std::ssize(parts_->around.second);
}

std::vector<std::int32_t> Tokenizer::encode(std::string_view text, std::int64_t most) const {
  const auto& [before, after] = parts_->around;
  const std::int64_t room = std::max<std::int64_t>(most - std::ssize(after), 0);
  tokens::Ids ids = before;
  const auto encode_words = [&](const std::string& part) {
    for (const std::string& word : parts_->split(part)) {
      if (std::ssize(ids) < room) parts_->model.append(word, ids);
    }
  };
  tokens::around_added(parts_->in_raw, text, ids, [&](std::string part) {
    tokens::around_added(parts_->in_normalized, parts_->normalize(std::move(part)), ids, encode_words);
  });
  ids.resize(std::min<std::int64_t>(std::ssize(ids), room));
  ids.insert(ids.end(), after.begin(), after.end());
  return ids;
}

}  // namespace lockstep::detail::inline libdata

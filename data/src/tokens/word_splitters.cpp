#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <unicode/uchar.h>

#include <nlohmann/json.hpp>

#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"
#include "tokens/steps.h"

namespace lockstep::detail::inline libdata::tokens {
namespace {

bool is_white(char32_t character) { return u_isUWhiteSpace(static_cast<UChar32>(character)) != 0; }

Words between_spaces(const std::string& text, bool parts_punctuation) {
  Words words;
  bool in_word = false;
  for (const char32_t character : decode_utf8(text)) {
    const bool stands_alone =
        parts_punctuation && (character < 0x80 ? absl::ascii_ispunct(static_cast<unsigned char>(character))
                                               : (category_of(character) & U_GC_P_MASK) != 0);
    if (!is_white(character))
      append_utf8(in_word && !stands_alone ? words.back() : words.emplace_back(), character);
    in_word = !is_white(character) && !stands_alone;
  }
  return words;
}

/// The length of the word that `text` starts with, by GPT-2's pattern.
std::size_t first_word(std::u32string_view text) {
  for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  const auto kind = [&](std::size_t at) {
    const std::uint32_t category = U_GET_GC_MASK(static_cast<UChar32>(text[at]));
    return is_white(text[at])              ? ' '
           : (category & U_GC_L_MASK) != 0 ? 'L'
           : (category & U_GC_N_MASK) != 0 ? 'N'
                                           : '.';
  };
  const char own = kind(text[0] == ' ' && text.size() > 1 ? 1 : 0);
  std::size_t end = 1;
  while (end < text.size() && kind(end) == own) ++end;
  return own == ' ' && end > 1 && end < text.size() ? end - 1
                                                    : end;  // the last space goes with the next word
}

/// The printable character that stands for a byte in the vocabulary.
char32_t printable(unsigned char byte) {
  if (byte <= ' ') return 0x100 + byte;
  if (byte >= 0x7F && byte <= 0xA0) return 0x121 + byte - 0x7F;
  return byte == 0xAD ? 0x143 : byte;
}

Words in_bytes(const std::string& text, bool adds_space) {
  const std::u32string characters = decode_utf8(adds_space && !text.starts_with(' ') ? ' ' + text : text);
  Words words;
  for (std::u32string_view rest = characters; !rest.empty();) {
    const std::size_t length = first_word(rest);
    std::string bytes;
    for (const char32_t character : rest.substr(0, length)) append_utf8(bytes, character);
    words.emplace_back();
    for (const unsigned char byte : bytes) append_utf8(words.back(), printable(byte));
    rest.remove_prefix(length);
  }
  return words;
}

/// Every word starts with the mark, which takes the place of a space.
Words with_marks(const std::string& text, const std::string& mark) {
  Words words = absl::StrSplit(absl::StrReplaceAll(text, {{" ", mark}}), mark);
  if (words.front().empty()) words.erase(words.begin());
  for (std::string& word : words) word.insert(0, mark);
  return words;
}

WordSplitter one_after_another(const Json& definitions) {
  std::vector<WordSplitter> steps;
  for (const Json& step : definitions) steps.push_back(make_word_splitter(step));
  return [steps](const std::string& text) {
    Words words = {text};
    for (const WordSplitter& step : steps) {
      for (const std::string& word : std::exchange(words, {}))
        std::ranges::move(step(word), std::back_inserter(words));
    }
    return words;
  };
}

}  // namespace

WordSplitter make_word_splitter(const Json& definition) {
  if (definition.is_null()) return [](const std::string& text) { return Words{text}; };
  const std::string type = definition.at("type");
  if (type == "Sequence") return one_after_another(definition.at("pretokenizers"));
  if (type == "BertPreTokenizer" || type == "WhitespaceSplit")
    return
        [parts = type == "BertPreTokenizer"](const std::string& text) { return between_spaces(text, parts); };
  if (type == "ByteLevel" && definition.value("use_regex", true)) {
    return [adds = definition.at("add_prefix_space").get<bool>()](const std::string& text) {
      return in_bytes(text, adds);
    };
  }
  if (type == "Metaspace" && definition.value("add_prefix_space", true) && definition.value("split", true) &&
      definition.value("prepend_scheme", "always") == "always") {
    return [mark = definition.at("replacement").get<std::string>()](const std::string& text) {
      return with_marks(text, mark);
    };
  }
  // Our name for what Keras's TextVectorization does.
  if (type != "AsciiWhitespaceSplit")
    reject("the pre_tokenizer ", json_line(definition), " is not supported");
  return [](const std::string& text) -> Words {
    return absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
  };
}

}  // namespace lockstep::detail::inline libdata::tokens

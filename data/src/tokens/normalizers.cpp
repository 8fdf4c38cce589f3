#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uniset.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"
#include "tokens/steps.h"

namespace lockstep::detail::inline libdata::tokens {
namespace {

/// `change` appends what each character becomes.
std::string with_each(std::string_view text, const std::function<void(char32_t, std::string&)>& change) {
  std::string changed;
  for (const char32_t character : decode_utf8(text)) change(character, changed);
  return changed;
}

/// Character by character, so a last capital sigma is no different from the others.
std::string lowercased(const std::string& text) {
  return with_each(text, [](char32_t character, std::string& out) {
    if (character == U'\u0130') {
      out += "i\u0307";
    } else {
      append_utf8(out, u_tolower(static_cast<UChar32>(character)));
    }
  });
}

std::string without_accents(const std::string& text) {
  UErrorCode status = U_ZERO_ERROR;
  // Hugging Face decomposes by the tables of Unicode 9.
  static const icu::UnicodeSet known(u"[:age=9.0:]", status);
  const icu::Normalizer2* whole = icu::Normalizer2::getNFDInstance(status);
  if (whole == nullptr) fail("ICU cannot decompose text: ", u_errorName(status));
  const icu::Normalizer2& filtered = icu::FilteredNormalizer2(*whole, known);
  std::string decomposed;
  filtered.normalize(icu::UnicodeString::fromUTF8(text), status).toUTF8String(decomposed);
  return with_each(decomposed, [](char32_t character, std::string& out) {
    if (category_of(character) != U_GC_MN_MASK) append_utf8(out, character);
  });
}

bool is_ideograph(char32_t c) {
  return (c >= 0x4E00 && c <= 0x9FFF) || (c >= 0x3400 && c <= 0x4DBF) || (c >= 0xF900 && c <= 0xFAFF) ||
         (c >= 0x20000 && c <= 0x2A6DF) || (c >= 0x2A700 && c <= 0x2B81F) || (c >= 0x2B920 && c <= 0x2CEAF) ||
         (c >= 0x2F800 && c <= 0x2FA1F);
}

bool is_invisible(char32_t character) {
  if (character == '\t' || character == '\n' || character == '\r') return false;
  return character == kReplacementCharacter ||
         (category_of(character) & (U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK)) != 0;
}

struct BertNormalizer {
  bool cleans, parts_ideographs, lowers, strips_accents;

  std::string operator()(std::string text) const {
    text = with_each(text, [&](char32_t character, std::string& out) {
      if (cleans && is_invisible(character)) return;
      const bool stands_alone = parts_ideographs && is_ideograph(character);
      if (stands_alone) out += ' ';
      append_utf8(out, cleans && u_isUWhiteSpace(static_cast<UChar32>(character)) != 0 ? ' ' : character);
      if (stands_alone) out += ' ';
    });
    if (strips_accents) text = without_accents(text);
    return lowers ? lowercased(text) : text;
  }
};

/// SentencePiece's table of replacements: the length of a double-array trie, the trie, and the texts.
class CharacterMap {
 public:
  explicit CharacterMap(const std::string& base64) {
    std::uint32_t trie_bytes = 0;
    if (absl::Base64Unescape(base64, &texts_) && texts_.size() > sizeof trie_bytes)
      std::memcpy(&trie_bytes, texts_.data(), sizeof trie_bytes);
    if (trie_bytes < sizeof trie_bytes || trie_bytes > texts_.size() - sizeof trie_bytes)
      reject("the precompiled_charsmap is damaged");
    trie_.resize(trie_bytes / sizeof trie_bytes);
    std::memcpy(trie_.data(), &texts_[sizeof trie_bytes], trie_.size() * sizeof trie_bytes);
    texts_.erase(0, sizeof trie_bytes + trie_bytes);
  }

  /// Hugging Face looks up a short grapheme as a whole, and otherwise each of its characters.
  std::string operator()(const std::string& text) const {
    constexpr std::size_t kLongestWhole = 5;
    UErrorCode status = U_ZERO_ERROR;
    thread_local const std::unique_ptr<icu::BreakIterator> graphemes(
        icu::BreakIterator::createCharacterInstance(icu::Locale::getRoot(), status));
    const icu::LocalUTextPointer view(utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
    if (graphemes == nullptr) fail("ICU cannot find graphemes: ", u_errorName(status));
    graphemes->setText(view.getAlias(), status);
    std::string mapped;
    for (std::int32_t start = graphemes->first(), end = 0; (end = graphemes->next()) >= 0; start = end) {
      const std::string_view grapheme = std::string_view(text).substr(start, end - start);
      if (grapheme.size() <= kLongestWhole && replace(grapheme, mapped)) continue;
      for (std::size_t at = 0; at < grapheme.size(); at += character_length(grapheme, at)) {
        const std::string_view character = grapheme.substr(at, character_length(grapheme, at));
        if (!replace(character, mapped)) mapped += character;
      }
    }
    return mapped;
  }

 private:
  std::uint32_t unit(std::size_t at) const { return at < trie_.size() ? trie_[at] : 0; }

  /// Appends the replacement of the shortest prefix that has one.
  bool replace(std::string_view key, std::string& out) const {
    const auto offset = [](std::uint32_t node) { return (node >> 10) << ((node & (1U << 9)) >> 6); };
    std::size_t at = offset(unit(0));
    for (const unsigned char byte : key) {
      const std::uint32_t node = unit(at ^= byte);
      if (byte == 0 || (node & 0x800000FF) != byte) return false;
      at ^= offset(node);
      if ((node & (1U << 8)) == 0) continue;
      out += &texts_[std::min<std::size_t>(unit(at) & 0x7FFFFFFF, texts_.size())];
      return true;
    }
    return false;
  }

  std::vector<std::uint32_t> trie_;
  std::string texts_;
};

std::string with_single_spaces(std::string text) {
  const auto repeats = std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(repeats.begin(), repeats.end());
  return text;
}

Normalizer in_turn(const Json& definitions) {
  std::vector<Normalizer> steps;
  for (const Json& step : definitions) steps.push_back(make_normalizer(step));
  return [steps](std::string text) {
    for (const Normalizer& step : steps) text = step(std::move(text));
    return text;
  };
}

}  // namespace

Normalizer make_normalizer(const Json& definition) {
  if (definition.is_null()) return std::identity();
  const std::string type = definition.at("type");
  if (type == "Sequence") return in_turn(definition.at("normalizers"));
  if (type == "Lowercase") return lowercased;
  if (type == "Precompiled") return CharacterMap(definition.at("precompiled_charsmap"));
  if (type == "BertNormalizer") {
    const Json &lowers = definition.at("lowercase"), &strips = definition.at("strip_accents");
    return BertNormalizer{definition.at("clean_text"), definition.at("handle_chinese_chars"), lowers,
                          strips.is_null() ? lowers : strips};
  }
  if (type == "Replace" && definition.at("pattern") == Json{{"Regex", " {2,}"}} &&
      definition.at("content") == " ")
    return with_single_spaces;
  // These two are our names for what Keras's TextVectorization does.
  if (type == "AsciiLowercase") return [](const std::string& text) { return absl::AsciiStrToLower(text); };
  if (type != "StripAsciiPunctuation") reject("the normalizer '", type, "' is not supported");
  return [](std::string text) {
    std::erase_if(text, [](unsigned char byte) { return absl::ascii_ispunct(byte); });
    return text;
  };
}

void append_utf8(std::string& text, char32_t character) {
  icu::UnicodeString(static_cast<UChar32>(character)).toUTF8String(text);
}

std::size_t character_length(std::string_view text, std::size_t at) {
  return std::min<std::size_t>(std::max(std::countl_one(static_cast<unsigned char>(text[at])), 1),
                               text.size() - at);
}

std::uint32_t category_of(char32_t character) {
  constexpr std::uint8_t kLatestVersion = 8;
  UVersionInfo age{};
  u_charAge(static_cast<UChar32>(character), age);
  return age[0] > kLatestVersion ? 0 : U_GET_GC_MASK(static_cast<UChar32>(character));
}

}  // namespace lockstep::detail::inline libdata::tokens

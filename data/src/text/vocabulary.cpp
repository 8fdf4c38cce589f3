#include "lockstep/detail/vocabulary.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "text/word_breaks.h"

namespace lockstep::detail::inline libdata {
namespace {

bool is_letter(char c) { return !is_ascii(c) || is_digit(c) || is_ascii_letter(c); }

/// Replaces the spaces, quotes and other punctuation of Latin-1, General Punctuation and CJK text with ASCII.
std::string with_plain_punctuation(std::string_view text) {
  std::string plain;
  for (std::size_t end = 0; end < text.size();) {
    const std::size_t start = end;
    char32_t code = 0;
    U8_NEXT_OR_FFFD(text, end, text.size(), code);         // NOLINT(bugprone-inc-dec-in-conditions)
    const bool joiner = code == 0x200C || code == 0x200D;  // these are part of words in some scripts
    if (code == 0x2019) {
      plain += '\'';
    } else if (code == 0x2010 || code == 0x2011) {
      plain += '-';
    } else if ((code >= 0x2000 && code <= 0x206F && !joiner) || (code >= 0x3000 && code <= 0x3002) ||
               std::u32string_view(U"\u00A0\u00A1\u00AB\u00BB\u00BF\uFEFF").find(code) !=
                   std::u32string_view::npos) {
      plain += ' ';
    } else {
      plain += text.substr(start, end - start);
    }
  }
  return plain;
}

class TextSource final : public Source {
 public:
  using Locate = std::function<std::string(std::int64_t)>;

  TextSource(std::string name, std::vector<std::string> texts, Locate locate)
      : columns_{{.name = std::move(name), .is_text = true}},
        texts_(std::move(texts)),
        locate_(std::move(locate)) {}

  std::int64_t rows() const override { return std::ssize(texts_); }
  const std::vector<Column>& columns() const override { return columns_; }
  void read(int column, Rows rows, Array& out) const override { check_read(*this, column, rows, out); }
  std::string text(int /*column*/, std::int64_t row) const override { return texts_.at(row); }
  std::string locate(int column, std::int64_t row) const override {
    return locate_ ? locate_(row) : Source::locate(column, row);
  }

 private:
  std::vector<Column> columns_;
  std::vector<std::string> texts_;
  Locate locate_;
};

}  // namespace

std::vector<std::string> split_words(std::string_view text) {
  const std::string plain = with_plain_punctuation(text);
  std::vector<std::string> words;
  bool in_word = false;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    const char c = plain[at];
    const bool joins =
        (c == '-' || c == '\'') && in_word && at + 1 < plain.size() && is_letter(plain[at + 1]);
    if (is_letter(c) && !in_word) words.emplace_back();
    in_word = is_letter(c) || joins;
    if (in_word) words.back() += ascii_lower(c);
  }
  return words;
}

std::vector<std::string> caption_words(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string& piece : split_words(text))
    std::ranges::move(unicode_words(piece), std::back_inserter(words));
  return words;
}

Vocabulary::Vocabulary(std::vector<std::string> words) : words_(std::move(words)) {
  std::int32_t id = 0;
  for (const std::string& word : words_) {
    if (!ids_.emplace(word, ++id).second) reject("the word '", word, "' is in the vocabulary twice");
  }
}

Vocabulary Vocabulary::learn(const Source& source, int column) {
  require_text(source, column);
  std::set<std::string> words;
  for (std::int64_t row = 0; row < source.rows(); ++row) {
    for (std::string& word : caption_words(source.text(column, row))) words.insert(std::move(word));
  }
  return Vocabulary(std::vector(words.begin(), words.end()));
}

Vocabulary::Encoded Vocabulary::encode(std::string_view text) const {
  Encoded encoded;
  const auto add_known = [&](const std::string& word) {
    const auto found = ids_.find(word);
    if (found != ids_.end()) encoded.ids.push_back(found->second);
    return found != ids_.end();
  };
  for (const std::string& piece : split_words(text)) {
    if (add_known(piece)) continue;  // a stored vocabulary may have words that Unicode's rules would change
    for (std::string& word : unicode_words(piece)) {
      if (!add_known(word)) encoded.unknown.push_back(std::move(word));
    }
  }
  return encoded;
}

std::int64_t longest_text(const Source& source, int column) {
  require_text(source, column);
  std::int64_t longest = 0;
  for (std::int64_t row = 0; row < source.rows(); ++row) {
    longest = std::max<std::int64_t>(longest, std::ssize(caption_words(source.text(column, row))));
  }
  return longest;
}

Dataset from_texts(std::string name, std::vector<std::string> texts, TextSource::Locate locate) {
  return Dataset(std::make_shared<TextSource>(std::move(name), std::move(texts), std::move(locate)));
}

}  // namespace lockstep::detail::inline libdata

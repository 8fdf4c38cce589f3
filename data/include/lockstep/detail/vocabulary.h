#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// Lower-cases ASCII letters, and splits at spaces and punctuation, except a - or ' inside a word. The result
/// does not depend on the locale.
std::vector<std::string> split_words(std::string_view text);

/// The words of a caption: split_words(), and then Unicode's rules for any word outside ASCII. They fold case
/// and compatibility forms, find the words of Chinese, Japanese and Thai, and make each emoji a word.
std::vector<std::string> caption_words(std::string_view text);

/// Numbers words from 1. The id 0 is padding.
class Vocabulary {
 public:
  struct Encoded {
    std::vector<std::int32_t> ids;
    std::vector<std::string> unknown;  ///< the words left out of `ids`
  };

  Vocabulary() = default;
  explicit Vocabulary(std::vector<std::string> words);
  /// Every word of a text column, sorted bytewise.
  static Vocabulary learn(const data::Source& source, int column);

  const std::vector<std::string>& words() const { return words_; }
  /// The number of ids, padding included.
  std::int64_t size() const { return std::ssize(words_) + 1; }
  Encoded encode(std::string_view text) const;

 private:
  std::vector<std::string> words_;
  std::unordered_map<std::string, std::int32_t> ids_;
};

/// The most words in one value of a text column.
std::int64_t longest_text(const data::Source& source, int column);

/// One text column. `locate` says where a row comes from, for messages.
Dataset from_texts(std::string name, std::vector<std::string> texts,
                   std::function<std::string(std::int64_t row)> locate = {});

}  // namespace lockstep::detail::inline libdata

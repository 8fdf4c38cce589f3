// The steps of a tokenizer, each made from its part of the definition. Text is valid UTF-8 throughout.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libdata::tokens {

using Json = nlohmann::json;
using Ids = std::vector<std::int32_t>;
using Words = std::vector<std::string>;

using Normalizer = std::function<std::string(std::string text)>;
using WordSplitter = std::function<Words(const std::string& text)>;

struct WordModel {
  std::function<void(const std::string& word, Ids& ids)> append;
  std::int64_t size = 0;  ///< the largest id, plus one
};

Normalizer make_normalizer(const Json& definition);
WordSplitter make_word_splitter(const Json& definition);
WordModel make_word_model(const Json& definition);

/// Rejects a number that is no id.
std::int32_t id_in(const Json& number);
void append_utf8(std::string& text, char32_t character);
/// The bytes of the character that starts at `at`.
std::size_t character_length(std::string_view text, std::size_t at);
/// The general category, as a mask of ICU. Hugging Face's tables are those of Unicode 8, so a later character
/// has none.
std::uint32_t category_of(char32_t character);

}  // namespace lockstep::detail::inline libdata::tokens

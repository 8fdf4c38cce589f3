// From a word to the ids of its pieces.

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <queue>

#include "lockstep/detail/text.h"
#include "tokens/steps.h"

namespace lockstep::detail::inline libdata::tokens {
namespace {

constexpr std::int32_t kAbsent = -1;

struct Pieces {
  /// From a map of ids, or from a list in which each piece comes with a score.
  explicit Pieces(const Json& vocabulary) {
    for (const auto& [key, value] : vocabulary.items()) {
      const std::string piece = vocabulary.is_array() ? value.at(0).get<std::string>() : key;
      const auto id = vocabulary.is_array() ? static_cast<std::int32_t>(size) : id_in(value);
      ids[piece] = id;
      size = std::max<std::int64_t>(size, id + 1);
      longest = std::max(longest, piece.size());
    }
  }

  std::int32_t find(std::string_view piece) const {
    const auto found = ids.find(absl::string_view(piece.data(), piece.size()));
    return found == ids.end() ? kAbsent : found->second;
  }
  std::int32_t require(const std::string& piece) const {
    if (find(piece) == kAbsent) reject("the vocabulary lacks '", piece, '\'');
    return find(piece);
  }

  absl::flat_hash_map<std::string, std::int32_t> ids;
  std::int64_t size = 0;
  std::size_t longest = 0;
};

/// Where each character starts, and then the end.
std::vector<std::size_t> boundaries_of(std::string_view word) {
  std::vector<std::size_t> boundaries = {0};
  while (boundaries.back() < word.size())
    boundaries.push_back(boundaries.back() + character_length(word, boundaries.back()));
  return boundaries;
}

struct WholeWords {
  explicit WholeWords(const Json& model)
      : pieces(model.at("vocab")),
        unknown(model.at("unk_token").is_null() ? kAbsent : pieces.require(model.at("unk_token"))) {}

  void operator()(const std::string& word, Ids& ids) const {
    const std::int32_t id = pieces.find(word);
    if (id == kAbsent && unknown == kAbsent)
      reject("found '", word, "', which is not in the model's vocabulary");
    ids.push_back(id == kAbsent ? unknown : id);
  }

  Pieces pieces;
  std::int32_t unknown;
};

/// Takes the longest piece again and again. A word that cannot be spelt so is unknown as a whole.
struct WordPiece {
  explicit WordPiece(const Json& model)
      : pieces(model.at("vocab")),
        unknown(pieces.require(model.at("unk_token"))),
        prefix(model.at("continuing_subword_prefix")),
        longest_word(model.at("max_input_chars_per_word")) {}

  void operator()(const std::string& word, Ids& ids) const {
    const std::vector<std::size_t> at = boundaries_of(word);
    const std::size_t before = ids.size(), last = at.size() - 1;
    std::size_t start = 0;
    for (std::size_t end = last; last <= longest_word && end > start;) {
      const std::int32_t id =
          pieces.find((start > 0 ? prefix : "") + word.substr(at[start], at[end] - at[start]));
      if (id == kAbsent) {
        --end;
      } else {
        ids.push_back(id);
        start = std::exchange(end, last);
      }
    }
    if (start == last) return;
    ids.resize(before);
    ids.push_back(unknown);
  }

  Pieces pieces;
  std::int32_t unknown;
  std::string prefix;
  std::size_t longest_word;
};

/// Starts from the characters, and joins neighbours in the order in which training did.
struct BytePairs {
  explicit BytePairs(const Json& model) : pieces(model.at("vocab")) {
    for (const char* key :
         {"dropout", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback", "ignore_merges"}) {
      const Json value = model.value(key, Json());
      if (!value.is_null() && value != false && !(value.is_string() && value.get<std::string>().empty()))
        reject("a BPE with ", key, " is not supported");
    }
    if (const Json token = model.value("unk_token", Json()); token.is_string())
      unknown = pieces.find(token.get<std::string>());
    if (unknown != kAbsent && model.value("fuse_unk", Json()) == true)
      reject("a BPE with fuse_unk is not supported");
    for (const Json& merge : model.at("merges")) {
      const Words pair = merge.is_string() ? split_at(merge.get<std::string>(), ' ') : merge.get<Words>();
      if (pair.size() != 2) reject("the merge ", json_line(merge), " is no pair");
      merges.try_emplace({pieces.require(pair[0]), pieces.require(pair[1])},
                         Merge{merges.size(), pieces.require(pair[0] + pair[1])});
    }
  }

  void operator()(const std::string& word, Ids& ids) const {
    const std::vector<std::size_t> at = boundaries_of(word);
    std::vector<Symbol> symbols;
    symbols.reserve(at.size());
    for (std::size_t index = 0; index + 1 < at.size(); ++index) {
      const std::int32_t id = pieces.find(word.substr(at[index], at[index + 1] - at[index]));
      if (id != kAbsent || unknown != kAbsent)
        symbols.push_back({id == kAbsent ? unknown : id, symbols.size() - 1, symbols.size() + 1});
    }
    const auto merge_at = [&](std::size_t left) -> const Merge* {
      if (left >= symbols.size() || symbols[left].next >= symbols.size()) return nullptr;
      const auto found = merges.find({symbols[left].id, symbols[symbols[left].next].id});
      return found == merges.end() ? nullptr : &found->second;
    };
    using Candidate = std::pair<std::size_t, std::size_t>;  // the rank of a merge, and its place
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](std::size_t left) {
      if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
    };
    for (std::size_t left = 0; left < symbols.size(); ++left) consider(left);
    while (!candidates.empty()) {
      const auto [rank, left] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(left);
      if (merge == nullptr || merge->rank != rank) continue;
      Symbol& kept = symbols[left];
      symbols[kept.next].id = kAbsent;
      kept = {merge->id, kept.previous, symbols[kept.next].next};
      if (kept.next < symbols.size()) symbols[kept.next].previous = left;
      consider(kept.previous);
      consider(left);
    }
    for (const Symbol& symbol : symbols) {
      if (symbol.id != kAbsent) ids.push_back(symbol.id);
    }
  }

  struct Merge {
    std::size_t rank;
    std::int32_t id;
  };
  struct Symbol {
    std::int32_t id;
    std::size_t previous, next;  ///< beyond the word at its ends
  };
  Pieces pieces;
  std::int32_t unknown = kAbsent;
  absl::flat_hash_map<std::pair<std::int32_t, std::int32_t>, Merge> merges;
};

/// The spelling whose pieces have the highest sum of scores. A run of unknown characters is one token.
struct Unigram {
  explicit Unigram(const Json& model) : pieces(model.at("vocab")), unknown(id_in(model.at("unk_id"))) {
    if (model.value("byte_fallback", false)) reject("a Unigram with byte_fallback is not supported");
    if (unknown >= pieces.size) reject("the vocabulary lacks the unk_id ", unknown);
    for (const Json& entry : model.at("vocab")) scores.push_back(entry.at(1));
    constexpr double kPenalty = 10;
    unknown_score = std::ranges::min(scores) - kPenalty;
  }

  void operator()(const std::string& word, Ids& ids) const {
    struct Last {
      double score = -HUGE_VAL;
      std::size_t start = 0;
      std::int32_t id = 0;
    };
    const std::vector<std::size_t> at = boundaries_of(word);
    std::vector<Last> best(at.size());
    best.front().score = 0;
    for (std::size_t start = 0; start + 1 < at.size(); ++start) {
      for (std::size_t end = start + 1;
           end < at.size() && (end == start + 1 || at[end] - at[start] <= pieces.longest); ++end) {
        const std::int32_t id = pieces.find(std::string_view(word).substr(at[start], at[end] - at[start]));
        if (id == kAbsent && end > start + 1) continue;
        const double score = best[start].score + (id == kAbsent ? unknown_score : scores[id]);
        if (score > best[end].score) best[end] = {score, start, id == kAbsent ? unknown : id};
      }
    }
    Ids backwards;
    for (std::size_t end = at.size() - 1; end > 0; end = best[end].start) {
      if (best[end].id != unknown || backwards.empty() || backwards.back() != unknown)
        backwards.push_back(best[end].id);
    }
    ids.insert(ids.end(), backwards.rbegin(), backwards.rend());
  }

  Pieces pieces;
  std::int32_t unknown;
  std::vector<double> scores;
  double unknown_score = 0;
};

template <class Model>
WordModel word_model(const Json& definition) {
  Model model(definition);
  const std::int64_t size = model.pieces.size;
  return {std::move(model), size};
}

}  // namespace

std::int32_t id_in(const Json& number) {
  constexpr std::int64_t kLargest = 1 << 30;
  if (!number.is_number_integer() || number < 0 || number > kLargest)
    reject(json_line(number), " is no token's id");
  return number;
}

// Early files leave out the type.
WordModel make_word_model(const Json& definition) {
  const std::string type = definition.value("type", definition.contains("merges")   ? "BPE"
                                                    : definition.contains("unk_id") ? "Unigram"
                                                                                    : "WordPiece");
  if (definition.at("vocab").is_array() != (type == "Unigram"))
    reject("the vocab has not the form of a ", type, "'s");
  if (type == "WordPiece") return word_model<WordPiece>(definition);
  if (type == "BPE") return word_model<BytePairs>(definition);
  if (type == "Unigram") return word_model<Unigram>(definition);
  if (type == "WordLevel") return word_model<WholeWords>(definition);
  reject("the model '", type, "' is not supported");
}

}  // namespace lockstep::detail::inline libdata::tokens

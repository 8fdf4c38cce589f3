#include <algorithm>

#include "lockstep/detail/text.h"
#include "tables/encoders.h"
#include "tables/learners.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kFewestCounted = 1 << 16;
constexpr std::int64_t kMostIdsPerRow = 4096;
constexpr std::int64_t kMostClasses = 100'000;
constexpr std::int64_t kFewClasses = 50;

/// Calls `visit` with each value of a column, and the row that it is in.
template <class Visit>
void visit_values(const EncodingRule& rule, const ColumnValues& column, std::int64_t rows,
                  const Visit& visit) {
  std::int64_t row = 0;
  const std::function<void(const Cell&)> in_row = [&](const Cell& value) { visit(value.text, row); };
  for (; row < rows; ++row) {
    for (const Cell& cell : column[row]) for_each_value(rule, cell, in_row);
  }
}

/// For "3.1" and "3.10", which may be two versions as well as one number.
std::string merge_warning(const std::string& place, std::string_view text, std::string_view key) {
  return cat(place, ": '", text, "' is one category with another spelling of ", key,
             " in this column; if they differ, tell them apart with `replace`");
}

class VocabularyLearner final : public Learner {
 public:
  using Learner::Learner;

  void add(Rows rows) override {
    const std::int64_t capacity = std::clamp(4 * rule_.max_size, kFewestCounted, 2 * kMostCategories);
    for (const std::string& key : rule_.shared_keys.empty() ? rule_.keys : rule_.shared_keys) {
      const ColumnValues column(table_.source(), table_.find(key), rows, true);
      visit_values(rule_, column, std::ssize(rows), [&](std::string_view text, std::int64_t row) {
        const std::string_view value = canonical(text, scratch_);
        const std::size_t spelling = value == text ? 0 : TextHash()(text);
        auto found = counts_.find(value);
        if (found == counts_.end()) found = counts_.emplace(value, Seen{0, spelling}).first;
        ++found->second.count;
        if (found->second.spelling != spelling && warning_.empty() && !rule_.split_words &&
            !std::isnan(number_in(value)))
          warning_ = merge_warning(column.place(row), text, value);
        if (rule_.max_size > 0 && std::ssize(counts_) > capacity) forget_rare();
        if (rule_.max_size == 0 && std::ssize(counts_) > kMostCategories) {
          reject(column.place(row), ": found more than ", kMostCategories,
                 " different values; hash them, or set a vocabulary_size to keep the most frequent");
        }
      });
    }
  }

  void finish() override {
    std::erase_if(counts_, [&](const auto& entry) { return entry.second.count < rule_.min_count; });
    std::vector<Ranked> ranked = ranking();
    std::ranges::sort(ranked);
    if (rule_.max_size > 0 && std::ssize(ranked) > rule_.max_size) ranked.resize(rule_.max_size);
    std::vector<std::string> names;
    names.reserve(ranked.size());
    for (const auto& [rarity, name] : ranked) names.emplace_back(name);
    counts_ = {};
    encoding_.vocabulary = CategoryList(std::move(names));
    if (const std::int64_t id = rule_.default_id.value_or(0); id < 0 || id >= encoding_.id_count())
      reject(origin(), ": found ", counted(encoding_.vocabulary.size(), "value"),
             ", so default_value cannot be ", id);
  }

 private:
  /// Sorts the most frequent first, and then bytewise.
  using Ranked = std::pair<std::int64_t, std::string_view>;

  std::vector<Ranked> ranking() const {
    std::vector<Ranked> ranked;
    ranked.reserve(counts_.size());
    for (const auto& [name, seen] : counts_) ranked.emplace_back(-seen.count, name);
    return ranked;
  }

  /// Halves the table. A value that returns counts from 0 again, which matters only near the cut.
  void forget_rare() {
    std::vector<Ranked> ranked = ranking();
    const auto middle = ranked.begin() + std::ssize(ranked) / 2;
    std::ranges::nth_element(ranked, middle);
    for (auto rare = middle; rare != ranked.end(); ++rare) counts_.erase(counts_.find(rare->second));
  }

  struct Seen {
    std::int64_t count;
    std::size_t spelling;  ///< a hash of the first
  };

  ByText<Seen> counts_;
  std::string scratch_;
};

/// Finds how many ids a row needs room for.
class WidthLearner final : public Learner {
 public:
  WidthLearner(const Table& table, InputEncoding& encoding) : Learner(table, encoding) {
    const auto splits = [](const EncodingRule& rule) { return rule.split_words || !rule.separators.empty(); };
    varies_ = splits(rule_) || std::ranges::any_of(rule_.parts, splits);
    for (const EncodingRule& part : rule_.parts.empty() ? std::vector{rule_} : rule_.parts)
      most_ *= row_width(table.source().columns()[table.find(part.keys.front())]);
  }

  void add(Rows rows) override {
    if (!varies_) return;
    CategoryReader reader(table_, rule_, rule_.given, rows);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row)
      most_ = std::max(most_, std::ssize(reader.read(row, counts_)));
  }

  // Later rows may be longer than any in training.
  void finish() override {
    encoding_.width = varies_ ? std::min(most_ + most_ / 2 + 1, kMostIdsPerRow) : most_;
  }

 private:
  bool varies_ = false;
  std::int64_t most_ = 1;
  ValueCounts counts_;
};

class ClassLearner final : public Learner {
 public:
  ClassLearner(const Table& table, InputEncoding& encoding)
      : Learner(table, encoding),
        flags_(rule_.kind == EncodingRule::Kind::class_flags && reads_flags(table, rule_)) {}

  void add(Rows rows) override {
    if (flags_) return;
    const ColumnValues column(table_.source(), table_.columns_of(rule_).front(), rows, true);
    visit_values(rule_, column, std::ssize(rows), [&](std::string_view text, std::int64_t row) {
      ++labels_;
      const std::string_view key = canonical(text, scratch_);
      auto found = spellings_.find(key);
      if (found == spellings_.end()) found = spellings_.emplace(key, text).first;
      if (found->second != text && warning_.empty() && !std::isnan(number_in(key)))
        warning_ = merge_warning(column.place(row), text, key);
      if (std::ssize(spellings_) > kMostClasses) reject_as_no_classes(cat("more than ", kMostClasses));
    });
  }

  void finish() override {
    std::vector<std::string> names = flags_ ? flag_names() : found_names();
    if (!flags_ && rule_.count > 0 && all_numbers(names)) return;  // they are class numbers
    if (rule_.count > 0 && rule_.count != std::ssize(names))
      reject(origin(), ": found ", names.size(), " classes, but n_classes is ", rule_.count, "; ",
             some_of(names));
    if (names.empty()) reject(origin(), ": no row has a label");
    if (names.size() == 1 && rule_.kind == EncodingRule::Kind::class_id)
      reject(origin(), ": every label is '", names.front(), "', and a classifier needs two classes or more");
    if (!flags_ && all_numbers(names) && std::ssize(names) > kFewClasses && 2 * std::ssize(names) > labels_)
      reject_as_no_classes(cat(names.size()));
    encoding_.vocabulary = CategoryList(std::move(names));
  }

 private:
  static bool all_numbers(const std::vector<std::string>& names) {
    return std::ranges::none_of(names, [](const std::string& name) { return std::isnan(number_in(name)); });
  }

  static std::string some_of(const std::vector<std::string>& names) {
    constexpr std::size_t kShown = 20;
    return cat("they are ", join(std::span(names).first(std::min(names.size(), kShown))),
               names.size() > kShown ? ", ..." : "");
  }

  [[noreturn]] void reject_as_no_classes(const std::string& count) const {
    reject(origin(), ": found ", count, " different labels among ", labels_,
           ", which are no classes; to predict a quantity, use a regressor");
  }

  /// Numbers by their value, and any other labels bytewise.
  std::vector<std::string> found_names() const {
    std::vector<std::string> names;
    names.reserve(spellings_.size());
    for (const auto& [key, spelling] : spellings_) names.push_back(spelling);
    std::ranges::sort(names);
    if (all_numbers(names)) std::ranges::stable_sort(names, {}, number_in);
    return names;
  }

  std::vector<std::string> flag_names() const {
    std::vector<std::string> names;
    std::int64_t width = 0;
    for (const data::Column& column : encoding_.sources) {
      names.push_back(column.name);
      width += row_width(column);
    }
    return width == std::ssize(names) ? names : numbered_categories(width);
  }

  bool flags_;
  ByText<std::string> spellings_;  ///< the first of each class
  std::int64_t labels_ = 0;
  std::string scratch_;
};

}  // namespace

std::unique_ptr<Learner> vocabulary_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<VocabularyLearner>(table, encoding);
}

std::unique_ptr<Learner> width_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<WidthLearner>(table, encoding);
}

std::unique_ptr<Learner> class_learner(const Table& table, InputEncoding& encoding) {
  return std::make_unique<ClassLearner>(table, encoding);
}

}  // namespace lockstep::detail

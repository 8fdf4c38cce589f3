// The encodings of a new model: given, chosen or inherited, and then learned.

#include <algorithm>
#include <iterator>
#include <set>

#include "dnn/column_definition.h"
#include "lockstep/detail/choosing.h"
#include "lockstep/detail/input_learner.h"
#include "lockstep/detail/learning.h"
#include "lockstep/detail/table.h"
#include "lockstep/detail/table_encoding.h"
#include "lockstep/detail/table_learner.h"
#include "lockstep/detail/text.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

using data::Source;
using Kind = EncodingRule::Kind;

constexpr std::int64_t kWidestIndicator = 100'000;

/// Notes learned values such as "Paris" and "PARIS.", which stay apart.
void note_lookalikes(const ColumnEncoding& encoding, Notes& notes) {
  if (!encoding.rule.given.empty() || encoding.rule.split_words) return;
  ByText<std::string_view> first_spellings;
  for (const std::string& name : encoding.vocabulary.names()) {
    // A sign or a digit may carry the meaning, as in "A-" and "1.10".
    if (name.find_first_of("-#0123456789") != std::string::npos) continue;
    const auto [first, fresh] = first_spellings.emplace(name_key(name), name);
    if (fresh) continue;
    notes.emplace_back(cat("column '", encoding.sources.front().name, "' has both '", first->second,
                           "' and '", name,
                           "', which stay apart; if they mean the same, join them with `replace`"));
    return;
  }
}

/// `labels` are the columns that the head reads.
std::vector<ColumnEncoding> given_features(const std::vector<FeatureColumn>& given, const Table& table,
                                           const std::set<int>& labels) {
  std::vector<ColumnEncoding> encodings;
  for (const ColumnDefinition& column : uniquely_named(given)) {
    for (const int index : table.all_columns_of(column.rule)) {
      if (labels.contains(index))
        reject("the feature column '", column.name, "' reads the label '",
               table.source().columns()[index].name, '\'');
    }
    for (ColumnEncoding& encoding : column.encodings()) encodings.push_back(std::move(encoding));
  }
  return encodings;
}

std::set<int> excluded_columns(const TableInputs& inputs, const Table& table) {
  if (!inputs.exclude.empty() && !inputs.feature_columns.empty())
    reject("exclude is for columns that are chosen from the data; leave them out of feature_columns instead");
  std::set<int> columns;
  for (const std::string& name : inputs.exclude)
    columns.insert(located("exclude", [&] { return table.find(name); }));
  return columns;
}

/// Columns of arrays need no encoding. `taken` are the columns that the head reads, or that are excluded.
std::vector<ColumnEncoding> chosen_features(const Source& source, const std::set<int>& taken, bool quantiles,
                                            const Encodings& inherited, Notes& notes) {
  std::vector<ColumnEncoding> encodings;
  std::set<int> covered = taken;
  // An earlier choice without quantiles would leave a number embedding nothing to take.
  const bool keeps_choice =
      !quantiles ||
      std::ranges::any_of(inherited, [](const auto& earlier) { return earlier->rule.quantiles; }) ||
      std::ranges::none_of(inherited, [](const auto& earlier) { return earlier->rule.kind == Kind::number; });
  for (const auto& earlier : inherited) {
    const std::optional<int> column =
        earlier->chosen && keeps_choice ? find_column(source, earlier->rule.keys.front()) : std::nullopt;
    if (!column || taken.contains(*column)) continue;
    covered.insert(*column);
    encodings.push_back({earlier->name, earlier->rule, true, earlier->chosen_dimension});
  }
  std::vector<int> candidates;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (!covered.contains(column) && has_cells(source, column)) candidates.push_back(column);
  }
  Choice choice = choose_columns(source, candidates, quantiles);
  notes.insert(notes.end(), choice.log.begin(), choice.log.end());
  std::ranges::move(choice.encodings, std::back_inserter(encodings));
  return encodings;
}

/// Moves the encodings that are already known from `wanted` to the result. Classes are always learned, since
/// a label that the earlier model lacks must be no error. Weights stay too, for a label that is learned.
Encodings inherit(std::vector<ColumnEncoding>& wanted, const Encodings& inherited,
                  std::optional<bool> day_first, Notes& notes) {
  Encodings kept;
  for (const auto& earlier : inherited) {
    const Kind kind = earlier->rule.kind;
    if (kind == Kind::class_id || kind == Kind::class_flags || kind == Kind::weight) continue;
    const auto same = std::ranges::find(wanted, earlier->name, &ColumnEncoding::name);
    if (same == wanted.end() || same->rule != earlier->rule || same->chosen != earlier->chosen) continue;
    wanted.erase(same);
    const auto copy = std::make_shared<ColumnEncoding>(*earlier);
    copy->inherited = true;
    if (copy->rule.kind == Kind::date && !copy->rule.day_first && day_first) {
      copy->day_first = day_first;
      copy->date_marks.clear();
    }
    kept.push_back(copy);
  }
  if (!kept.empty())
    notes.emplace_back(
        cat("warm start: keeping the vocabularies and statistics of ", counted(std::ssize(kept), "input")));
  return kept;
}

/// New data that lacks some of the earlier model's classes still numbers them as it did.
void keep_earlier_classes(ColumnEncoding& encoding, const Encodings& inherited) {
  const ColumnEncoding* earlier = find_encoding(inherited, encoding.name);
  if (earlier == nullptr || !encoding.rule.is_label() || earlier->rule != encoding.rule ||
      encoding.vocabulary.empty())
    return;
  const Matching matching{.by_spelling = encoding.matching.by_spelling || earlier->matching.by_spelling};
  const auto is_known = [&](const std::string& name) {
    return earlier->vocabulary.find(name, matching) >= 0;
  };
  if (!std::ranges::all_of(encoding.vocabulary.names(), is_known)) return;
  if (!encoding.rows_by_id.empty()) {
    std::vector<std::int64_t> rows(earlier->vocabulary.size() + 1);
    rows.front() = encoding.rows_by_id.front();
    for (std::size_t id = 1; const std::string& name : encoding.vocabulary.names())
      rows[earlier->vocabulary.find(name, matching) + 1] += encoding.rows_by_id[id++];
    encoding.rows_by_id = std::move(rows);
  }
  encoding.vocabulary = earlier->vocabulary;
  encoding.matching = matching;
}

/// Whether a feature that has just been learned is of use. Rejects one that was asked for and is too wide.
bool review(const ColumnEncoding& encoding, Notes& notes) {
  const EncodingRule& rule = encoding.rule;
  if (rule.is_categorical() && rule.form == EncodingRule::Form::multi_hot &&
      encoding.id_count() > kWidestIndicator) {
    reject("the feature column '", encoding.name, "' has ", encoding.id_count(),
           " ids, and an indicator takes at most ", kWidestIndicator, "; use an embedding");
  }
  note_lookalikes(encoding, notes);
  if (rule.kind != Kind::vocabulary || !encoding.vocabulary.empty()) return true;
  notes.emplace_back(
      cat(encoding.chosen ? "left out '" : "learned nothing from '", rule.keys.front(), "', in which no ",
          rule.split_words ? "word" : "value", " occurs in ", counted(rule.min_count, "row")),
      encoding.chosen ? LogLevel::info : LogLevel::warning);
  return !encoding.chosen;
}

void require_features(const Encodings& encodings, const Source& source, const std::set<int>& taken,
                      const Notes& notes) {
  if (!std::ranges::all_of(encodings, [](const auto& encoding) { return encoding->rule.is_label(); })) return;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (!taken.contains(column) && !has_cells(source, column)) return;
  }
  reject(source.origin(0), ": found no column to learn from; give feature_columns", notes.empty() ? "" : "\n",
         join(notes, "\n"));
}

/// `inherited` are those of a model that this one starts from. Its weights suit them alone, so they are kept
/// wherever they read the same columns by the same rule.
Encodings learn_encodings(const HeadlessInputs& inputs, const Source& source, const Encodings& inherited,
                          Notes& notes) {
  const Table table(source);
  std::vector<ColumnEncoding> wanted;
  std::set<int> labels;
  std::set<int> taken;
  for (const auto& of_head : inputs.label_encodings(source)) {
    const std::vector<int> columns = table.columns_of(wanted.emplace_back(*of_head).rule);
    (of_head->rule.kind == Kind::weight ? taken : labels).insert(columns.begin(), columns.end());
  }
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_label) labels.insert(column);
  }
  taken.insert(labels.begin(), labels.end());
  taken.merge(excluded_columns(inputs.table, table));
  std::ranges::move(inputs.table.feature_columns.empty() && inputs.choose_columns
                        ? chosen_features(source, taken, inputs.table.choose_quantiles, inherited, notes)
                        : given_features(inputs.table.feature_columns, table, labels),
                    std::back_inserter(wanted));

  std::ranges::move(given_features(inputs.further_columns, table, labels), std::back_inserter(wanted));

  Encodings encodings = inherit(wanted, inherited, inputs.table.day_first, notes);
  for (ColumnEncoding& encoding : wanted) {
    if (encoding.rule.kind == Kind::date) encoding.day_first = inputs.table.day_first;
  }
  learn(wanted, source);
  for (ColumnEncoding& encoding : wanted) {
    keep_earlier_classes(encoding, inherited);
    if (review(encoding, notes)) encodings.push_back(std::make_shared<ColumnEncoding>(std::move(encoding)));
  }
  if (inputs.choose_columns) require_features(encodings, source, taken, notes);
  return encodings;
}

class TableLearner final : public InputLearner {
 public:
  explicit TableLearner(HeadlessInputs inputs) : inputs_(std::move(inputs)) {}

  /// The labels and arrays that no encoding reads come first, as they are.
  std::vector<ModelInput> learn(const Source& source, std::span<const ModelInput> earlier,
                                Notes& notes) const override {
    const Encodings encodings = learn_encodings(inputs_, source, encodings_of(earlier), notes);
    const Table table(source);
    const std::set<int> excluded = excluded_columns(inputs_.table, table);
    std::set<int> read;
    for (const auto& encoding : encodings) {
      for (const int column : table.all_columns_of(encoding->rule)) read.insert(column);
    }
    std::vector<ModelInput> inputs;
    for (int index = 0; index < std::ssize(source.columns()); ++index) {
      const Column& column = source.columns()[index];
      const bool is_taken =
          column.is_label || (inputs_.table.feature_columns.empty() && !excluded.contains(index) &&
                              !(inputs_.choose_columns && has_cells(source, index)));
      if (!is_taken || read.contains(index)) continue;
      inputs.push_back({column});
      if (inputs_.choose_columns && !column.is_label && column.csv)
        notes.emplace_back(cat("took the array '", column.name, "' as it is"));
    }
    for (const auto& encoding : encodings)
      inputs.push_back({encoding->column(), std::make_shared<TableEncoding>(encoding)});
    return inputs;
  }
  /// For balanced class weights.
  std::vector<ModelInput> recount(const Source& source, std::vector<ModelInput> stored) const override {
    for (ModelInput& input : stored) {
      const auto* table = input.encoded_as<TableEncoding>();
      if (table == nullptr || table->learned->rows_by_id.empty()) continue;
      std::vector<ColumnEncoding> label = {*table->learned};
      count_ids(label, source);
      input.encoding =
          std::make_shared<TableEncoding>(std::make_shared<ColumnEncoding>(std::move(label.front())));
    }
    return stored;
  }
  bool takes_input_range() const override { return !inputs_.choose_columns; }

 private:
  HeadlessInputs inputs_;
};

}  // namespace

std::shared_ptr<const InputLearner> HeadlessInputs::learner() const {
  return std::make_shared<TableLearner>(*this);
}

}  // namespace detail::inline libestimators

std::shared_ptr<const detail::InputLearner> TableInputs::learner() const {
  const auto of_head = [own = head](const data::Source& source) {
    return own ? own->encodings(source) : detail::Encodings();
  };
  return detail::HeadlessInputs{*this, of_head}.learner();
}

}  // namespace lockstep

#include "tables/encoded_data.h"

#include <algorithm>
#include <set>

#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/heads.h"
#include "tables/choosing.h"
#include "tables/column_definition.h"
#include "tables/encoders.h"
#include "tables/learning.h"

namespace lockstep::detail {
namespace {

using Kind = EncodingRule::Kind;

constexpr std::int64_t kWidestIndicator = 100'000;
constexpr std::int64_t kFewestToWarn = 20;  // values
constexpr std::int64_t kAuditElements = 1 << 20;

std::string share_text(std::int64_t part, std::int64_t all) {
  return cat(part, " of ", all, " (",
             rounded_text(100.0 * static_cast<double>(part) / static_cast<double>(all), 3), "%)");
}

/// What is worth saying about the values of one encoding.
Notes notes_on(const InputEncoding& encoding, const ValueCounts& counts, const std::string& place) {
  const EncodingRule& rule = encoding.rule;
  Notes notes;
  if (counts.unknown > 0 && rule.is_categorical()) {
    const bool most =
        2 * counts.unknown > counts.values && counts.values >= kFewestToWarn && !rule.split_words;
    notes.push_back(cat(most ? "warning: " : "", place, share_text(counts.unknown, counts.values),
                        rule.split_words ? " words" : " values", " are unknown to the model, first ",
                        counts.first_unknown));
  } else if (counts.unknown > 0) {
    notes.push_back(cat("warning: ", place, share_text(counts.unknown, counts.values), " values are no ",
                        rule.kind == Kind::date ? "dates" : "numbers", " and count as missing, first ",
                        counts.first_unknown, "; list such text under `missing` or `replace`"));
  }
  if (counts.missing > 0 && rule.is_label()) {
    if (counts.missing == counts.values) reject(place, "no row has a label");
    notes.push_back(cat("warning: ", place, share_text(counts.missing, counts.values),
                        " labels are missing, and count in neither the loss nor the metrics"));
  } else if (counts.missing > 0 && rule.kind == Kind::number && !rule.default_value && !rule.mark_missing &&
             !rule.quantiles) {
    notes.push_back(cat(place, share_text(counts.missing, counts.values),
                        " values are missing, and take the mean of the training rows"));
  }
  if (counts.dropped > 0) {
    notes.push_back(cat("warning: ", place, "leaving out ", counted(counts.dropped, "value"),
                        " of rows that have more than ", encoding.width));
  }
  return notes;
}

/// Warns of learned values such as "Paris" and "PARIS.", which stay apart.
void note_lookalikes(const InputEncoding& encoding, Notes& notes) {
  if (!encoding.rule.given.empty() || encoding.rule.split_words) return;
  ByText<std::string_view> first_spellings;
  for (const std::string& name : encoding.vocabulary.names()) {
    // A sign or a digit may carry the meaning, as in "A-" and "1.10".
    if (name.find_first_of("-#0123456789") != std::string::npos) continue;
    const auto [first, fresh] = first_spellings.emplace(name_key(name), name);
    if (fresh) continue;
    notes.push_back(cat("warning: column '", encoding.sources.front().name, "' has both '", first->second,
                        "' and '", name, "'; if they mean the same, join them with `replace`"));
    return;
  }
}

class EncodedSource final : public SourceAdapter {
 public:
  EncodedSource(SourcePtr inner, Encodings encodings, const std::function<bool(int)>& keep)
      : SourceAdapter(std::move(inner)), table_(*inner_), encodings_(std::move(encodings)) {
    std::set<int> read;
    for (const auto& encoding : encodings_) {
      const std::vector<int> columns = table_.all_columns_of(encoding->rule);
      read.insert(columns.begin(), columns.end());
    }
    columns_.clear();
    for (int column = 0; column < std::ssize(inner_->columns()); ++column) {
      if (read.contains(column) || !keep(column)) continue;
      columns_.push_back(inner_->columns()[column]);
      origins_.push_back(column);
    }
    kept_ = static_cast<int>(columns_.size());
    for (const auto& encoding : encodings_) {
      columns_.push_back(encoding->column());
      origins_.push_back(table_.all_columns_of(encoding->rule).front());
    }
  }

  void read(int column, Rows rows, Array& out) const override {
    if (column < kept_) return inner_->read(origins_.at(column), rows, out);
    check_read(*this, column, rows, out);
    ValueCounts ignored;
    encode_rows(table_, *encodings_[column - kept_], rows, out, ignored);
  }

  std::string text(int column, std::int64_t row) const override {
    return inner_->text(origins_.at(column), row);
  }
  std::string origin(int column) const override { return inner_->origin(origins_.at(column)); }
  std::string locate(int column, std::int64_t row) const override {
    return inner_->locate(origins_.at(column), row);
  }
  const ColumnProfile* profile(int /*column*/) const override { return nullptr; }

  Notes audit() const {
    std::vector<ValueCounts> counts(encodings_.size(), {.wants_place = true});
    scan_rows(*inner_, [&](Rows rows) {
      for (std::size_t index = 0; index < encodings_.size(); ++index) {
        const Column& column = columns_[kept_ + index];
        const std::size_t most = kAuditElements / element_count(column.dims) + 1;
        for (std::size_t first = 0; first < rows.size(); first += most) {
          const Rows some = rows.subspan(first, std::min(most, rows.size() - first));
          Array out = array_for(column, std::ssize(some));
          encode_rows(table_, *encodings_[index], some, out, counts[index]);
        }
      }
    });
    Notes notes;
    for (std::size_t index = 0; index < encodings_.size(); ++index) {
      const std::string place = cat("column '", inner_->columns()[origins_[kept_ + index]].name, "' of ",
                                    counted(rows(), "row"), ": ");
      for (const std::string& note : notes_on(*encodings_[index], counts[index], place)) {
        if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
      }
    }
    return notes;
  }

 private:
  Table table_;
  Encodings encodings_;
  int kept_ = 0;              ///< the columns before the encoded ones
  std::vector<int> origins_;  ///< for each column, the first that it is made from
};

/// `labels` are the columns that the head reads.
std::vector<InputEncoding> given_features(const std::vector<FeatureColumn>& given, const Table& table,
                                          const std::set<int>& labels) {
  std::vector<InputEncoding> encodings;
  for (const ColumnDefinition& column : uniquely_named(given)) {
    for (const int index : table.all_columns_of(column.rule)) {
      if (labels.contains(index))
        reject("the feature column '", column.name, "' reads the label '",
               table.source().columns()[index].name, '\'');
    }
    for (InputEncoding& encoding : column.encodings()) encodings.push_back(std::move(encoding));
  }
  return encodings;
}

/// Columns of arrays need no encoding.
std::vector<InputEncoding> chosen_features(const Source& source, const std::set<int>& taken, Notes& notes) {
  std::vector<int> candidates;
  bool has_arrays = false;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (taken.contains(column)) continue;
    if (has_cells(source, column)) candidates.push_back(column);
    has_arrays = has_arrays || !has_cells(source, column);
  }
  Choice choice = choose_columns(source, candidates);
  if (choice.encodings.empty() && !has_arrays) {
    reject(source.origin(0), ": found no column to learn from; give feature_columns",
           choice.log.empty() ? "" : "; ", join(choice.log, "; "));
  }
  notes.insert(notes.end(), choice.log.begin(), choice.log.end());
  return std::move(choice.encodings);
}

}  // namespace

Encodings learn_encodings(const TableInputs& inputs, const Source& source, Notes& notes) {
  const Table table(source);
  std::vector<InputEncoding> encodings;
  std::set<int> labels;
  std::set<int> labels_and_weights;
  for (const auto& wanted : inputs.head ? inputs.head->encodings(source) : Encodings()) {
    const std::vector<int> columns = table.columns_of(encodings.emplace_back(*wanted).rule);
    (wanted->rule.kind == Kind::weight ? labels_and_weights : labels).insert(columns.begin(), columns.end());
  }
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_label) labels.insert(column);
  }
  labels_and_weights.insert(labels.begin(), labels.end());
  for (InputEncoding& feature : inputs.feature_columns.empty()
                                    ? chosen_features(source, labels_and_weights, notes)
                                    : given_features(inputs.feature_columns, table, labels)) {
    encodings.push_back(std::move(feature));
  }

  learn(encodings, source);
  Encodings learned;
  for (InputEncoding& encoding : encodings) {
    if (encoding.rule.is_categorical() && encoding.rule.form == EncodingRule::Form::multi_hot &&
        encoding.id_count() > kWidestIndicator) {
      reject("the feature column '", encoding.name, "' has ", encoding.id_count(),
             " ids, and an indicator takes at most ", kWidestIndicator, "; use an embedding");
    }
    note_lookalikes(encoding, notes);
    learned.push_back(std::make_shared<InputEncoding>(std::move(encoding)));
  }
  return learned;
}

Dataset with_encodings(const Dataset& dataset, const Encodings& encodings,
                       const std::function<bool(int)>& keep) {
  return read_like(dataset, std::make_shared<EncodedSource>(dataset.source(), encodings, keep));
}

Notes audit(const Source& source) { return dynamic_cast<const EncodedSource&>(source).audit(); }

}  // namespace lockstep::detail

#include "tables/encoded_data.h"

#include <algorithm>
#include <set>

#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "tables/encoders.h"

namespace lockstep::detail {
namespace {

using Kind = EncodingRule::Kind;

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
        counts.unknown == counts.values ||
        (2 * counts.unknown > counts.values && counts.values >= kFewestToWarn && !rule.split_words);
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

}  // namespace

Dataset with_encodings(const Dataset& dataset, const Encodings& encodings,
                       const std::function<bool(int)>& keep) {
  return read_like(dataset, std::make_shared<EncodedSource>(dataset.source(), encodings, keep));
}

Notes audit(const Source& source) { return dynamic_cast<const EncodedSource&>(source).audit(); }

}  // namespace lockstep::detail

#include "tables/encoded_data.h"

#include <algorithm>
#include <set>

#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "tables/audit.h"
#include "tables/encoders.h"
#include "tables/learning.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kAuditElements = 1 << 20;

class EncodedSource final : public SourceAdapter {
 public:
  EncodedSource(SourcePtr inner, Encodings encodings, const std::function<bool(int)>& keep)
      : SourceAdapter(std::move(inner)), table_(*inner_), encodings_(std::move(encodings)) {
    std::set<int> read;
    for (const auto& encoding : encodings_) {
      const std::vector<int> columns = table_.all_columns_of(encoding->rule);
      read.insert(columns.begin(), columns.end());
    }
    for (auto& encoding : encodings_) take_own_date_order(encoding);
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
    std::vector<ValueCounts> counts(encodings_.size(), {.audits = true});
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
      if (is_also_a_number(*encodings_[index])) continue;
      const std::string place = cat("column '", inner_->columns()[origins_[kept_ + index]].name, "' of ",
                                    counted(rows(), "row"), ": ");
      for (const std::string& note : judge_values(*encodings_[index], counts[index], rows(), place)) {
        if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
      }
    }
    return notes;
  }

 private:
  void take_own_date_order(Encodings::value_type& encoding) const {
    if (encoding->rule.kind != EncodingRule::Kind::date || encoding->day_first || encoding->legacy) return;
    const auto own = std::make_shared<InputEncoding>(*encoding);
    own->day_first = own_date_order(*encoding, *inner_);
    encoding = own;
  }

  /// A number outside such a vocabulary, such as next year, still reaches the model.
  bool is_also_a_number(const InputEncoding& encoding) const {
    return encoding.rule.kind == EncodingRule::Kind::vocabulary &&
           std::ranges::any_of(encodings_, [&](const auto& other) {
             return other->rule.kind == EncodingRule::Kind::number && other->rule.keys == encoding.rule.keys;
           });
  }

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

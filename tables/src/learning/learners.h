// Each learner sees all rows in order, and then fills in a part of one encoding.
#pragma once

#include <functional>
#include <memory>

#include "lockstep/detail/table.h"

namespace lockstep::detail::inline libtables {

class Learner {
 public:
  Learner(const Table& table, ColumnEncoding& encoding)
      : table_(table), encoding_(encoding), rule_(encoding.rule) {}
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  virtual void add(Rows rows) = 0;
  virtual void finish() = 0;

 protected:
  /// The file and name of the first column, for messages.
  std::string origin() const;

  const Table& table_;
  ColumnEncoding& encoding_;
  const EncodingRule& rule_;
};

std::unique_ptr<Learner> spelling_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> unit_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> date_notation_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> width_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> class_learner(const Table& table, ColumnEncoding& encoding);

// The next learners run in a second pass, since they need the notation that the first pass found.
std::unique_ptr<Learner> number_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> date_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> vocabulary_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> coverage_learner(const Table& table, ColumnEncoding& encoding);
std::unique_ptr<Learner> rarer_class_learner(const Table& table, ColumnEncoding& encoding);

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

/// Whether a row is in a fixed, scattered sample of about `size` among `rows`.
bool is_sampled(std::int64_t row, std::int64_t rows, std::int64_t size);

}  // namespace lockstep::detail::inline libtables

// Each learner sees all rows in order, and then fills in a part of one encoding.
#pragma once

#include <functional>
#include <memory>
#include <vector>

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

/// The learners that see one source together.
struct LearningPass {
  template <class Type, class... Arguments>
  void add(ColumnEncoding& encoding, const Arguments&... arguments) {
    learners.push_back(std::make_unique<Type>(table, encoding, arguments...));
  }

  Table table;
  std::vector<std::unique_ptr<Learner>> learners;
};

struct LearningPasses {
  /// Classes, width and notation are learned from held-out rows too, so that every row can be encoded.
  LearningPass all_rows;
  /// This pass runs second, since its learners need the notation that the first found.
  LearningPass training_rows;
};

// Each adds those of its file's learners that the encoding needs.
void add_notation_learners(ColumnEncoding& encoding, LearningPasses& passes);
void add_date_notation_learner(ColumnEncoding& encoding, LearningPasses& passes);
/// `weights` is the rule for the weight of a label's rows, or null.
void add_number_learners(ColumnEncoding& encoding, LearningPasses& passes, const EncodingRule* weights);
void add_category_learners(ColumnEncoding& encoding, LearningPasses& passes);
void add_class_learners(ColumnEncoding& encoding, LearningPasses& passes);
void add_bin_learner(ColumnEncoding& encoding, LearningPasses& passes);
/// For an encoding of one id in a row, whose ids are known before `pass`.
void add_id_counter(ColumnEncoding& encoding, LearningPass& pass);

/// Calls `visit` with each value of a column, and the row that it is in.
template <class Visit>
void visit_values(const EncodingRule& rule, const ColumnValues& column, std::int64_t rows,
                  const Visit& visit) {
  std::int64_t row = 0;
  const std::function<void(const Cell&)> in_row = [&](const Cell& value) { visit(value, row); };
  for (; row < rows; ++row) {
    for (const Cell& cell : column[row]) for_each_value(rule, cell, in_row);
  }
}

/// Whether a row is in a fixed, scattered sample of about `size` among `rows`.
bool is_sampled(std::int64_t row, std::int64_t rows, std::int64_t size);

}  // namespace lockstep::detail::inline libtables

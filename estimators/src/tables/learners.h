// Each learner sees all rows in order, and then fills in a part of one encoding.
#pragma once

#include <memory>

#include "tables/table.h"

namespace lockstep::detail {

class Learner {
 public:
  Learner(const Table& table, InputEncoding& encoding)
      : table_(table), encoding_(encoding), rule_(encoding.rule) {}
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  virtual void add(Rows rows) = 0;
  virtual void finish() = 0;
  /// Empty if there is nothing to warn of.
  const std::string& warning() const { return warning_; }

 protected:
  /// The file and name of the first column, for messages.
  std::string origin() const;

  const Table& table_;
  InputEncoding& encoding_;
  const EncodingRule& rule_;
  std::string warning_;
};

std::unique_ptr<Learner> number_learner(const Table& table, InputEncoding& encoding);
std::unique_ptr<Learner> date_learner(const Table& table, InputEncoding& encoding);
std::unique_ptr<Learner> vocabulary_learner(const Table& table, InputEncoding& encoding);
std::unique_ptr<Learner> width_learner(const Table& table, InputEncoding& encoding);
std::unique_ptr<Learner> class_learner(const Table& table, InputEncoding& encoding);

/// Whether a row is in a fixed, scattered sample of about `size` among `rows`.
bool is_sampled(std::int64_t row, std::int64_t rows, std::int64_t size);

}  // namespace lockstep::detail

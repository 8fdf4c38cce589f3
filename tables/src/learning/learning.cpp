#include "lockstep/detail/learning.h"

#include <memory>

#include "encoding/encoders.h"
#include "learning/learners.h"
#include "lockstep/detail/holdout.h"

namespace lockstep::detail::inline libtables {
namespace {

using Kind = EncodingRule::Kind;
using Learners = std::vector<std::unique_ptr<Learner>>;

void run(const Learners& learners, const data::Source& source) {
  if (learners.empty()) return;
  scan_rows(source, [&](Rows rows) {
    for (const std::unique_ptr<Learner>& learner : learners) learner->add(rows);
  });
  for (const std::unique_ptr<Learner>& learner : learners) learner->finish();
}

/// Classes, width and notation are learned from held-out rows too, so that every row can be encoded.
void add_learners_of_all_rows(const Table& table, ColumnEncoding& encoding, Learners& learners) {
  const EncodingRule& rule = encoding.rule;
  const bool has_classes = rule.kind == Kind::class_id || rule.kind == Kind::class_flags;
  const bool lists_classes = rule.kind == Kind::class_id || (has_classes && !reads_flags(table, rule));
  if (rule.is_categorical() || lists_classes) learners.push_back(spelling_learner(table, encoding));
  if (rule.kind == Kind::number && rule.lenient) learners.push_back(unit_learner(table, encoding));
  if (rule.kind == Kind::date) learners.push_back(date_notation_learner(table, encoding));
  if (rule.form != EncodingRule::Form::multi_hot) learners.push_back(width_learner(table, encoding));
  if (has_classes && rule.given.empty()) learners.push_back(class_learner(table, encoding));
}

void add_learners_of_training_rows(const Table& table, ColumnEncoding& encoding, Learners& learners) {
  const EncodingRule& rule = encoding.rule;
  if (rule.kind == Kind::number || rule.kind == Kind::target)
    learners.push_back(number_learner(table, encoding));
  if (rule.kind == Kind::date) learners.push_back(date_learner(table, encoding));
  if (rule.kind == Kind::vocabulary)
    learners.push_back((rule.given.empty() ? vocabulary_learner : coverage_learner)(table, encoding));
  if (rule.kind == Kind::class_id) learners.push_back(rarer_class_learner(table, encoding));
}

}  // namespace

void learn(std::vector<ColumnEncoding>& encodings, const data::Source& source) {
  const data::Source& whole = whole_of(source);
  const Table table(source);
  const Table whole_table(whole);
  Learners of_all;
  Learners of_training;
  for (ColumnEncoding& encoding : encodings) {
    for (const int column : table.all_columns_of(encoding.rule))
      encoding.sources.push_back(source.columns()[column]);
    encoding.vocabulary = encoding.rule.given;
    add_learners_of_all_rows(whole_table, encoding, of_all);
    add_learners_of_training_rows(table, encoding, of_training);
  }
  run(of_all, whole);
  run(of_training, source);
}

}  // namespace lockstep::detail::inline libtables

#include "tables/learning.h"

#include <memory>

#include "lockstep/detail/transforms.h"
#include "tables/learners.h"

namespace lockstep::detail {
namespace {

using Learners = std::vector<std::unique_ptr<Learner>>;

void run(const Learners& learners, const data::Source& source, std::vector<std::string>& notes) {
  if (learners.empty()) return;
  scan_rows(source, [&](Rows rows) {
    for (const std::unique_ptr<Learner>& learner : learners) learner->add(rows);
  });
  for (const std::unique_ptr<Learner>& learner : learners) {
    learner->finish();
    if (!learner->warning().empty()) notes.push_back("warning: " + learner->warning());
  }
}

}  // namespace

void learn(std::vector<InputEncoding>& encodings, const data::Source& source,
           std::vector<std::string>& notes) {
  using Kind = EncodingRule::Kind;
  // The classes alone come from held-out rows too, or a rare one among those would be an unknown label.
  const data::Source& whole = whole_of(source);
  const Table table(source);
  const Table whole_table(whole);
  Learners learners;
  Learners of_whole;
  for (InputEncoding& encoding : encodings) {
    const EncodingRule& rule = encoding.rule;
    for (const int column : table.all_columns_of(rule)) encoding.sources.push_back(source.columns()[column]);
    encoding.vocabulary = rule.given;
    if (rule.kind == Kind::number || rule.kind == Kind::target)
      learners.push_back(number_learner(table, encoding));
    if (rule.kind == Kind::date) learners.push_back(date_learner(table, encoding));
    if (rule.kind == Kind::vocabulary && rule.given.empty())
      learners.push_back(vocabulary_learner(table, encoding));
    if (rule.form != EncodingRule::Form::multi_hot) learners.push_back(width_learner(table, encoding));
    if ((rule.kind == Kind::class_id || rule.kind == Kind::class_flags) && rule.given.empty())
      (&whole == &source ? learners : of_whole).push_back(class_learner(whole_table, encoding));
  }
  run(of_whole, whole, notes);
  run(learners, source, notes);
}

}  // namespace lockstep::detail

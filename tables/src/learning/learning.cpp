#include "lockstep/detail/learning.h"

#include <algorithm>
#include <memory>

#include "learning/learners.h"
#include "lockstep/detail/holdout.h"

namespace lockstep::detail::inline libtables {
namespace {

void run(const LearningPass& pass) {
  if (pass.learners.empty()) return;
  scan_rows(pass.table.source(), [&](Rows rows) {
    for (const std::unique_ptr<Learner>& learner : pass.learners) learner->add(rows);
  });
  for (const std::unique_ptr<Learner>& learner : pass.learners) learner->finish();
}

/// A head names its inputs HEAD/label and HEAD/weight.
const EncodingRule* weights_of(const ColumnEncoding& label, const std::vector<ColumnEncoding>& encodings) {
  if (label.rule.kind != EncodingRule::Kind::target) return nullptr;
  const std::string name = label.name.substr(0, label.name.rfind('/')) + "/weight";
  const auto found = std::ranges::find(encodings, name, &ColumnEncoding::name);
  return found == encodings.end() ? nullptr : &found->rule;
}

}  // namespace

void learn(std::vector<ColumnEncoding>& encodings, const data::Source& source) {
  LearningPasses passes{.all_rows = {Table(whole_of(source))}, .training_rows = {Table(source)}};
  for (ColumnEncoding& encoding : encodings) {
    for (const int column : passes.training_rows.table.all_columns_of(encoding.rule))
      encoding.sources.push_back(source.columns()[column]);
    encoding.vocabulary = encoding.rule.given;
    add_notation_learners(encoding, passes);
    add_date_notation_learner(encoding, passes);
    add_number_learners(encoding, passes, weights_of(encoding, encodings));
    add_bin_learner(encoding, passes);
    add_category_learners(encoding, passes);
    add_class_learners(encoding, passes);
  }
  run(passes.all_rows);
  run(passes.training_rows);
  for (ColumnEncoding& encoding : encodings) {
    const std::vector<std::int64_t>& rows = encoding.rows_by_id;
    encoding.first_class_is_rarer = encoding.rule.is_label() && rows.size() == 3 && rows[1] < rows[2];
  }
}

void count_ids(std::vector<ColumnEncoding>& encodings, const data::Source& source) {
  LearningPass pass{Table(source)};
  for (ColumnEncoding& encoding : encodings) {
    encoding.rows_by_id.clear();
    add_id_counter(encoding, pass);
  }
  run(pass);
}

}  // namespace lockstep::detail::inline libtables

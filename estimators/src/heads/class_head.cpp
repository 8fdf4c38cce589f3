#include <algorithm>
#include <numeric>

#include "heads/label_head.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/table.h"
#include "lockstep/detail/text.h"
#include "lockstep/losses.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

EncodingRule rule_of(const heads::ClassOptions& options) {
  EncodingRule rule = class_rule(EncodingRule::Kind::class_id, options.n_classes, options.label_vocabulary);
  if (!options.label.empty()) rule.keys = {options.label};
  return rule;
}

class ClassHead final : public LabelHead {
 public:
  ClassHead(const heads::ClassOptions& options, bool must_be_binary)
      : LabelHead(options.name, rule_of(options), options.weight_column, options.loss_reduction),
        class_weights_(options.class_weights),
        positive_class_(options.positive_class),
        may_read_arrays_(options.label.empty() && options.label_vocabulary.empty()),
        must_be_binary_(must_be_binary),
        is_balanced_(options.balance_classes) {
    if (is_balanced_ && !class_weights_.empty()) reject("give class_weights or balance_classes, not both");
    if (is_balanced_ && !options.weight_column.empty()) {
      reject(
          "balanced class_weights count rows, and the weight_column would unbalance them again; list the "
          "class_weights, or multiply them into that column");
    }
  }

  /// An array of class numbers goes to the graph as it is, unless its classes must be counted.
  Encodings encodings(const data::Source& data) const override {
    Encodings all = LabelHead::encodings(data);
    if (!may_read_arrays_) return all;
    const int column = Table(data).columns_of(label().rule).front();
    if (has_cells(data, column)) return all;
    if (label().rule.count > 2) {
      if (!is_balanced_) all.erase(all.begin());
    } else {
      all.front() = std::make_shared<ColumnEncoding>(two_class_numbers());
    }
    return all;
  }

  std::int64_t logits_dimension(const Features& features) const override {
    const std::int64_t count = std::ssize(classes(features));
    if (must_be_binary_ && count != 2) reject("a binary head takes 2 classes, but the label has ", count);
    if (!positive_class_.empty()) {
      if (count != 2) reject("positive_class is for 2 classes, but the label has ", count);
      positive_id(features, classes(features));
    }
    return count == 2 ? 1 : count;
  }

  EstimatorSpec spec(const Scope& scope, const Features& features, const Features& labels,
                     const Tensor& logits) const override {
    check_logits(features, logits);
    const std::vector<std::string> names = classes(features);
    const std::int64_t count = std::ssize(names);
    // The one logit of two classes is the second's lead over the first.
    const Tensor scores = count == 2 ? concat({full(logits.shape(), 0, logits.dtype()), logits}, 1) : logits;
    const Tensor predicted = argmax(scores);
    if (scope.mode() == Mode::predict) return predictions(logits, scores, predicted, names);

    Tensor ids = reads_arrays(features) ? array_label(features, labels) : labels[label().name];
    Tensor weights = row_weights(features, labels);
    if (!reads_arrays(features)) {
      weights = product(cast(greater(ids, -1), DType::float32), weights);
      ids = maximum(ids, 0);
    }
    const Tensor losses = losses::sparse_categorical_crossentropy(ids, scores, true);
    ids = reshape(ids, predicted.shape());
    const Tensor class_weights =
        is_balanced_ ? balanced_weights(features) : weights_of_classes(class_weights_, names);
    EstimatorSpec spec = loss_spec(losses, weights, class_weights ? gather(class_weights, ids) : Tensor());

    spec.class_names = names;
    spec.metrics.merge(class_metrics(ids, predicted, softmax(scores), weights, names,
                                     count == 2 ? positive_id(features, names) : 1));
    return spec;
  }

 private:
  ColumnEncoding two_class_numbers() const {
    return {label().name, {.kind = EncodingRule::Kind::class_id, .count = 2}};
  }

  /// Null if the labels go to the graph as they are.
  const ColumnEncoding* label_encoding(const Features& features) const {
    if (reads_arrays(features)) return nullptr;
    const ColumnEncoding* found = find_encoding(features.encodings(), label().name);
    const bool numbered =
        may_read_arrays_ && label().rule.count == 0 && found->rule == two_class_numbers().rule;
    return numbered ? found : &learned(features);
  }

  /// As scikit-learn has them: the rows over the classes times the class's rows.
  Tensor balanced_weights(const Features& features) const {
    const ColumnEncoding* encoding = label_encoding(features);
    if (encoding == nullptr || encoding->rows_by_id.empty()) {
      reject("the model did not count its classes, so it cannot balance them; list the class_weights, or ",
             "warm-start a new model from it");
    }
    const std::span rows = std::span(encoding->rows_by_id).subspan(1);
    const double even = std::accumulate(rows.begin(), rows.end(), 0.0) /
                        static_cast<double>(std::ssize(rows) - std::ranges::count(rows, 0));
    std::vector<float> weights(rows.size());
    std::ranges::transform(rows, weights.begin(), [&](std::int64_t count) {
      return count == 0 ? 1 : even / static_cast<double>(count);
    });
    return constant(Array({std::ssize(weights)}, weights));
  }

  std::int64_t positive_id(const Features& features, const std::vector<std::string>& names) const {
    if (positive_class_.empty()) {
      const ColumnEncoding* encoding = label_encoding(features);
      return encoding != nullptr && encoding->first_class_is_rarer ? 0 : 1;
    }
    return class_named(names, positive_class_, "positive_class");
  }

  bool reads_arrays(const Features& features) const {
    return may_read_arrays_ && find_encoding(features.encodings(), label().name) == nullptr;
  }

  static Tensor array_label(const Features& features, const Features& labels) {
    std::vector<Features::Feature> arrays;
    for (const Features::Feature& label : labels) {
      if (find_encoding(features.encodings(), label.name) == nullptr) arrays.push_back(label);
    }
    return Features(std::move(arrays), "labels").only();
  }

  std::vector<std::string> classes(const Features& features) const {
    const ColumnEncoding* encoding = label_encoding(features);
    return encoding != nullptr ? encoding->class_names()
                               : numbered_categories(std::max<std::int64_t>(label().rule.count, 2));
  }

  static EstimatorSpec predictions(const Tensor& logits, const Tensor& scores, const Tensor& predicted,
                                   const std::vector<std::string>& names) {
    EstimatorSpec spec{
        .predictions = {{"class_ids", predicted}, {"probabilities", softmax(scores)}, {"logits", logits}},
        .class_names = names};
    if (names.size() == 2) spec.predictions.emplace_back("logistic", sigmoid(logits));
    const Array ids = Array({std::ssize(names)}, first_axes(std::ssize(names))).cast(DType::int32);
    spec.predictions.emplace_back("all_class_ids", broadcast_to(constant(ids), scores.shape()));
    return spec;
  }

  std::map<std::string, double> class_weights_;
  std::string positive_class_;
  bool may_read_arrays_, must_be_binary_, is_balanced_;
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<const Head> heads::multi_class(const ClassOptions& options) {
  return std::make_shared<detail::ClassHead>(options, false);
}

std::shared_ptr<const Head> heads::binary(const ClassOptions& options) {
  return std::make_shared<detail::ClassHead>(options, true);
}

}  // namespace lockstep

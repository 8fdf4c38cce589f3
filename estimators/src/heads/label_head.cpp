#include "heads/label_head.h"

#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libestimators {

LabelHead::LabelHead(std::string name, EncodingRule rule, const std::string& weight_column,
                     LossReduction reduction)
    : name_(std::move(name)), reduction_(reduction) {
  const std::string prefix = name_.empty() ? "head/" : cat("head/", name_, '/');
  label_ = {prefix + "label", std::move(rule)};
  if (!weight_column.empty())
    weight_ = {prefix + "weight", {.kind = EncodingRule::Kind::weight, .keys = {weight_column}}};
}

Encodings LabelHead::encodings(const data::Source& /*training_data*/) const {
  Encodings all = {std::make_shared<ColumnEncoding>(label_)};
  if (weight_) all.push_back(std::make_shared<ColumnEncoding>(*weight_));
  return all;
}

Tensor LabelHead::row_weights(const Features& features, const Features& labels) const {
  return weight_ ? labels[encoding_for(features.encodings(), *weight_).name] : Tensor();
}

EstimatorSpec LabelHead::loss_spec(const Tensor& losses, const Tensor& weights,
                                   const Tensor& emphasis) const {
  const Tensor all_weights = product(weights, emphasis);
  const Tensor terms = product(losses, all_weights);
  EstimatorSpec spec{.loss = reduction_ == LossReduction::sum ? sum(terms) : mean(terms),
                     .metrics = {{"average_loss", metrics::mean(losses, weights)}}};
  if (reduction_ == LossReduction::mean_with_sample_weight && all_weights) {
    const Tensor total = sum(cast(all_weights, terms.dtype()));
    spec.loss = sum(terms) / select(equal(total, 0), 1 + total, total);
    spec.metrics["loss"] = metrics::mean(losses, all_weights);
  }
  return spec;
}

void LabelHead::check_logits(const Features& features, const Tensor& logits) const {
  const Shape expected = {Dim::batch(), logits_dimension(features)};
  if (logits.shape() != expected)
    reject("the head takes logits of shape ", expected, ", found ", logits.shape());
}

EncodingRule class_rule(EncodingRule::Kind kind, std::int64_t n_classes,
                        const std::vector<std::string>& vocabulary) {
  if (n_classes != 0 && n_classes < 2) reject("expected n_classes of 2 or more, found ", n_classes);
  if (vocabulary.empty()) return {.kind = kind, .count = n_classes};
  if (vocabulary.size() < 2) reject("expected a label_vocabulary of 2 classes or more, found 1");
  if (n_classes != 0 && n_classes != std::ssize(vocabulary))
    reject("label_vocabulary has ", vocabulary.size(), " classes, but n_classes is ", n_classes);
  return {.kind = kind, .given = located("label_vocabulary", [&] { return CategoryList(vocabulary); })};
}

}  // namespace lockstep::detail::inline libestimators

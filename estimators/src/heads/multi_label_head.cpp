#include "heads/label_head.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

EncodingRule rule_of(const heads::MultiLabelOptions& options) {
  EncodingRule rule =
      class_rule(EncodingRule::Kind::class_flags, options.n_classes, options.label_vocabulary);
  if (options.separator.empty()) reject("a multi-label head needs a separator");
  rule.keys = options.label;
  rule.separators = options.separator;
  return rule;
}

class MultiLabelHead final : public LabelHead {
 public:
  explicit MultiLabelHead(const heads::MultiLabelOptions& options)
      : LabelHead(options.name, rule_of(options), options.weight_column, options.loss_reduction),
        class_weights_(options.class_weights) {}

  std::int64_t logits_dimension(const Features& features) const override {
    return learned(features).id_count();
  }

  EstimatorSpec spec(const Scope& scope, const Features& features, const Features& labels,
                     const Tensor& logits) const override {
    check_logits(features, logits);
    const std::vector<std::string> names = learned(features).class_names();
    const Tensor probabilities = sigmoid(logits);
    if (scope.mode() == Mode::predict)
      return {.predictions = {{"probabilities", probabilities}, {"logits", logits}}, .class_names = names};

    const Tensor flags = cast(labels[label().name], logits.dtype());
    const Tensor weights = row_weights(features, labels);
    const Tensor present = flags * softplus(-logits);
    const Tensor absent = (1 - flags) * softplus(logits);
    EstimatorSpec spec =
        loss_spec(mean(product(present, weights_of_classes(class_weights_, names)) + absent, {1}), weights);

    const Tensor column = weights ? expand_dims(weights, 1) : weights;
    spec.class_names = names;
    spec.metrics["average_loss"] = metrics::mean(present + absent, column);
    spec.metrics.merge(multi_label_metrics(flags, greater(probabilities, 0.5), probabilities, weights));
    return spec;
  }

 private:
  std::map<std::string, double> class_weights_;
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<const Head> heads::multi_label(const MultiLabelOptions& options) {
  return std::make_shared<detail::MultiLabelHead>(options);
}

}  // namespace lockstep

#include <cmath>
#include <set>

#include "lockstep/detail/text.h"
#include "lockstep/heads.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

using detail::cat;
using detail::reject;
using Heads = std::vector<std::shared_ptr<const Head>>;

/// `total` plus `weight` times `term`, each worked out from its own totals. `total` may be empty.
Metric plus_weighted(const Metric& total, double weight, const Metric& term) {
  if (term.merge || !term.result)
    reject("among several heads, a head's `loss` metric must add up to one number");
  Tensors state = total.state;
  state.insert(state.end(), term.state.begin(), term.state.end());
  return {state, [first = total.result, second = term.result, weight,
                  size = std::ssize(total.state)](const std::vector<Array>& totals) {
            const auto middle = totals.begin() + size;
            return (first ? first({totals.begin(), middle}) : 0) + weight * second({middle, totals.end()});
          }};
}

class MultiHead final : public Head {
 public:
  MultiHead(Heads heads, std::vector<double> weights)
      : heads_(std::move(heads)), weights_(std::move(weights)) {
    if (heads_.empty()) reject("expected at least one head");
    if (weights_.empty()) weights_.assign(heads_.size(), 1);
    if (weights_.size() != heads_.size())
      reject("found ", weights_.size(), " head_weights, expected one for each of ", heads_.size(), " heads");
    for (const double weight : weights_) {
      if (!(weight >= 0 && std::isfinite(weight)))
        reject("found the head weight ", weight, ", expected 0 or more");
    }
    std::set<std::string> names;
    for (const auto& head : heads_) {
      if (!head || head->name().empty()) reject("each of several heads needs a name");
      if (!names.insert(head->name()).second) reject("two heads are named '", head->name(), '\'');
    }
  }

  detail::Encodings encodings(const data::Source& training_data) const override {
    detail::Encodings all;
    for (const auto& head : heads_) {
      for (auto& encoding : head->encodings(training_data)) all.push_back(std::move(encoding));
    }
    return all;
  }

  std::int64_t logits_dimension(const Features& features) const override {
    std::int64_t total = 0;
    for (const auto& head : heads_) total += head->logits_dimension(features);
    return total;
  }

  EstimatorSpec spec(const Scope& scope, const Features& features, const Features& labels,
                     const Tensor& logits) const override {
    const Shape expected = {Dim::batch(), logits_dimension(features)};
    if (logits.shape() != expected)
      reject("the heads take logits of shape ", expected, ", found ", logits.shape());
    EstimatorSpec all;
    Metric loss;
    bool has_own_loss_metric = false;
    std::int64_t first = 0;
    for (std::size_t index = 0; index < heads_.size(); ++index) {
      const Head& head = *heads_[index];
      const std::int64_t width = head.logits_dimension(features);
      const EstimatorSpec own = head.spec(scope, features, labels, slice(logits, 1, first, width));
      add(all, head.name(), weights_[index], own);
      if (own.loss) loss = plus_weighted(loss, weights_[index], all.metrics.at("loss/" + head.name()));
      has_own_loss_metric = has_own_loss_metric || own.metrics.contains("loss");
      first += width;
    }
    // A head has such a metric where the mean of its batches' losses is not the loss of all rows.
    if (has_own_loss_metric) all.metrics["loss"] = loss;
    return all;
  }

 private:
  static void add(EstimatorSpec& all, const std::string& name, double weight, EstimatorSpec own) {
    for (const auto& [key, tensor] : own.predictions)
      all.predictions.emplace_back(cat(name, '/', key), tensor);
    if (!own.class_names.empty()) all.head_class_names[name] = own.class_names;
    if (own.loss) {
      all.loss = all.loss ? all.loss + weight * own.loss : weight * own.loss;
      own.metrics.try_emplace("loss", metrics::mean(broadcast_to(own.loss, {Dim::batch()})));
      own.summaries.try_emplace("loss", Summary::scalar(own.loss));
    }
    for (const auto& [key, metric] : own.metrics) all.metrics[cat(key, '/', name)] = metric;
    for (const auto& [key, summary] : own.summaries) all.summaries[cat(key, '/', name)] = summary;
  }

  Heads heads_;
  std::vector<double> weights_;
};

}  // namespace

std::shared_ptr<const Head> heads::multi(Heads heads, std::vector<double> head_weights) {
  return std::make_shared<MultiHead>(std::move(heads), std::move(head_weights));
}

}  // namespace lockstep

// What the heads that read one label share.
#pragma once

#include "lockstep/detail/column_encoding.h"
#include "lockstep/detail/head_metrics.h"
#include "lockstep/heads.h"

namespace lockstep::detail::inline libestimators {

class LabelHead : public Head {
 public:
  std::string name() const final { return name_; }
  Encodings encodings(const data::Source& training_data) const override;

 protected:
  LabelHead(std::string name, EncodingRule rule, const std::string& weight_column, LossReduction reduction);

  /// The rule and the input's name. learned() adds what training found.
  const ColumnEncoding& label() const { return label_; }
  const ColumnEncoding& learned(const Features& features) const {
    return encoding_for(features.encodings(), label_);
  }

  /// [batch], or empty without a weight column.
  Tensor row_weights(const Features& features, const Features& labels) const;
  /// The spec's `loss` and `average_loss`, from losses of shape [batch]. `emphasis` weighs `loss` alone.
  /// Both weights may be empty.
  EstimatorSpec loss_spec(const Tensor& losses, const Tensor& weights, const Tensor& emphasis = {}) const;
  void check_logits(const Features& features, const Tensor& logits) const;

 private:
  std::string name_;
  ColumnEncoding label_;
  std::optional<ColumnEncoding> weight_;
  LossReduction reduction_;
};

/// The part of a rule that says which classes there are.
EncodingRule class_rule(EncodingRule::Kind kind, std::int64_t n_classes,
                        const std::vector<std::string>& vocabulary);

}  // namespace lockstep::detail::inline libestimators

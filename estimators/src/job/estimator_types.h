// The `estimator` section of a job: one entry per value of its `type`.
#pragma once

#include "lockstep/detail/schema.h"
#include "lockstep/estimator.h"

namespace lockstep::detail {

struct EstimatorType {
  schema::Variant schema;
  /// The schema of the job's `optimizer`.
  Schema optimizer;
  Estimator (*make)(const Setting& estimator, const Setting& optimizer, const RunConfig& config) = nullptr;
  /// Checks that the training data suits the estimator, and fills in the settings that follow from it.
  void (*adapt)(Setting& estimator, const data::Source& training_data) = nullptr;
  /// Whether `make` lacks a setting that `adapt` fills in.
  bool (*incomplete)(const Setting& estimator) = nullptr;
  data::ImageOptions (*pictures)(const Setting& estimator) = nullptr;
  /// In YAML, if the job need not give one.
  const char* default_optimizer = nullptr;
  /// Gives any data set the columns that the estimator takes. It comes before `adapt`.
  Dataset (*prepare)(const Setting& estimator, const Dataset& dataset) = nullptr;
  /// In place of `make`, for a GAN. All ranks call it alike and outside any agreement, since it may load a
  /// model.
  Estimator (*make_gan)(const Setting& job, const RunConfig& config) = nullptr;
};

EstimatorType dnn_classifier_type();
EstimatorType dnn_estimator_type();
EstimatorType dnn_regressor_type();
EstimatorType gan_type();
EstimatorType layers_model_type();
EstimatorType text_to_image_gan_type();

}  // namespace lockstep::detail

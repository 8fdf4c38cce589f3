// The values of a job's `estimator.type`.
#pragma once

#include "keys/data_keys.h"
#include "lockstep/detail/keys.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/registries.h"
#include "lockstep/estimator.h"
#include "lockstep/gan_estimator.h"
#include "types/pretrained_layers.h"

// The registry. Each NAME has a file in this folder that defines NAME_type().
#define LOCKSTEP_ESTIMATOR_TYPES(X) \
  X(dnn_classifier)                 \
  X(dnn_regressor)                  \
  X(dnn_estimator)                  \
  X(dnn_linear_combined_classifier) \
  X(table_gan)                      \
  X(gan)                            \
  X(text_to_image_gan)              \
  X(image_to_image_gan)             \
  X(cycle_gan)                      \
  X(model)                          \
  X(model_fn)

namespace lockstep::detail::inline libjobs {

/// What an estimator is made from.
struct EstimatorSource {
  const Setting& job;  ///< resolved, and with what adapt() has filled in
  RunConfig config;
  const std::optional<SavedModel>& stored;      ///< the model in the job's directory, if it has one
  const std::optional<Dataset>& training_data;  ///< unless an evaluation does without it
  bool trains;
  const PretrainedLayers& pretrained;
  bool evaluates = false;
  ModelFn model_fn = {};  ///< of the program that runs the job
};

/// All that jobs know of a kind of estimator. A new type needs only keys() and make(). An argument named
/// `estimator` is that section of a resolved job.
class EstimatorType {
 public:
  virtual ~EstimatorType() = default;

  /// The keys of `estimator`, beside `type`.
  virtual schema::Fields keys() const = 0;
  virtual Estimator make(const EstimatorSource& source) const = 0;
  /// Whether make() uses collectives, as loading another model does. It must then fail on all ranks or none.
  virtual bool makes_collectively() const { return false; }

  /// The schema of the job's `optimizer`.
  virtual Schema optimizer_keys() const { return optimizer_schema(); }
  /// In YAML. Null if the job must give an optimizer.
  virtual const char* default_optimizer() const { return nullptr; }
  /// Fills in the keys of a checked job that follow from others.
  virtual void complete(Setting& /*job*/) const {}
  /// Rewrites what an earlier Lockstep may have stored in a job.yaml, and this one would refuse.
  virtual void migrate(Setting& /*stored_job*/) const {}

  /// Whether it encodes the columns of a table by itself, so that numbers in memory should come as one.
  virtual bool reads_table() const { return false; }

  /// The form in which a folder's images are read, and what the model needs to know of them.
  virtual FolderSettings folder_settings(const Setting& /*estimator*/) const {
    return {.folder = {.annotation = data::Annotation::labels}};
  }
  /// Gives training and evaluation data the columns that the estimator takes.
  virtual Dataset prepare(const Setting& /*estimator*/, const Dataset& dataset) const { return dataset; }
  /// Checks the prepared training data, fills in the keys that follow from it, and returns what to train on.
  virtual Dataset adapt(Setting& /*estimator*/, const Dataset& training_data,
                        const std::optional<SavedModel>& /*stored*/) const {
    return training_data;
  }
  /// Whether make() lacks a key that adapt() fills in, so that even `evaluate` needs the training data.
  virtual bool needs_adapting(const Setting& /*estimator*/) const { return false; }
  /// Whether a column of the training data says which class a row is of.
  virtual bool holds_classes(const Setting& /*estimator*/, const data::Column& column) const {
    return column.is_label;
  }

  /// Whether `predict` and `export` can build the model again for inputs of another size.
  virtual bool takes_any_size() const { return false; }

  /// Whether the model makes samples that should resemble its data, as a GAN does.
  virtual bool is_generative() const { return false; }
  /// Whether it takes `train.samples` and `eval.feature_extractor`.
  virtual bool makes_pictures() const { return is_generative(); }
  /// The hook that draws those samples.
  virtual std::shared_ptr<Hook> grids(const Dataset& /*training_data*/,
                                      const SampleGridOptions& /*options*/) const {
    return nullptr;
  }
  /// A GAN is judged by how like its data its samples are, so it needs no rows of its own for that.
  virtual bool evaluates_on_training_data() const { return is_generative(); }
  /// Of a generative model, whose loss is lowest where its samples are easiest to tell from real ones.
  virtual const char* default_monitor() const { return "sliced_wasserstein_distance"; }

  /// Whether an evaluation on other rows than those of training ends with compare().
  virtual bool compares_with_training_data() const { return false; }
  virtual Metrics compare(const Estimator& /*estimator*/, const Dataset& /*training*/,
                          const Dataset& /*held_out*/) const {
    return {};
  }
};

/// The key `weight_average`, which all types but the GANs have.
schema::Field weight_average_field();

#define LOCKSTEP_DECLARE_TYPE(name) std::unique_ptr<EstimatorType> name##_type();
LOCKSTEP_ESTIMATOR_TYPES(LOCKSTEP_DECLARE_TYPE)
#undef LOCKSTEP_DECLARE_TYPE

struct RegisteredType {
  schema::Variant schema;
  std::shared_ptr<const EstimatorType> type;
};
const std::vector<RegisteredType>& estimator_types();
/// The type that a job names. A job that names none gets the first, and its schema then reports the fault.
const EstimatorType& estimator_type(const Setting& job);

}  // namespace lockstep::detail::inline libjobs

// A model's signature says how raw data becomes its inputs. It is made once, from the first training data,
// and conform() brings all later data to it.
#pragma once

#include <optional>

#include "lockstep/estimator.h"
#include "run/inputs.h"

namespace lockstep::detail {

struct NewModel {
  const ModelFn& model_fn;
  const TableInputs* table_inputs;  ///< without them it takes all the features
  const RunConfig& config;
  const SavedModel* earlier = nullptr;  ///< the source of a warm start, whose signature it keeps where it can
};

/// For a new model, which learns its vocabularies, statistics and pixel ranges here.
ModelData prepare_new(const Dataset& dataset, const NewModel& model);

/// Adds the parts of the signature that belong to no single input.
void add_signature(SavedModel& model, const Dataset& training_data, const RunConfig& config);

/// Rejects training data that is read otherwise than the model's was, in a way that changes what its weights
/// mean.
void require_same_reading(const data::Source& source, const SavedModel& model);

}  // namespace lockstep::detail

// Between a data set and the inputs of a graph.
#pragma once

#include <vector>

#include "lockstep/dataset.h"
#include "storage/formats.h"

namespace lockstep::detail {

/// A data set with its text turned into ids, and what it is to the model.
struct ModelData {
  Dataset dataset;
  std::vector<ModelInput> columns;   ///< one per column of the data set
  std::vector<ModelInput> features;  ///< in the model's order, whatever the data set's

  /// The features, then the labels.
  std::vector<ModelInput> inputs() const;
};

/// Not shuffled, and with a batch size.
Dataset in_order(const Dataset& dataset);

/// For a new model, which takes all the features and learns its vocabularies from them.
ModelData prepare_new(const Dataset& dataset);

/// For a model that has `features`. Rejects data that lacks one or has it in another shape, and converts each
/// to its dtype or ids.
ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& features);

/// The indices of the inputs that the graph reads.
std::vector<int> inputs_read(const Graph& graph, const std::vector<ModelInput>& inputs);

/// Rejects a label or id that is out of range for the graph, by file and row.
void check_ids(const Graph& graph, const ModelData& data);

}  // namespace lockstep::detail

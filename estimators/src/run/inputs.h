// Between a data set and the inputs of a graph.
#pragma once

#include <vector>

#include "lockstep/dataset.h"
#include "storage/formats.h"

namespace lockstep::detail {

/// A data set of numbers alone, and what each of its columns is to the model.
struct ModelData {
  Dataset dataset;
  std::vector<ModelInput> inputs;
};

bool has_text(const Dataset& dataset);

/// Text becomes ids: by the vocabulary of the input of that name in `earlier`, or else by a new one.
ModelData prepare_for_training(const Dataset& dataset, const std::vector<ModelInput>& earlier = {});

/// Rejects data that lacks one of `features` or has it in another shape, and converts each to its dtype or
/// ids. Labels pass through. The result is in its natural order, and batched.
ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& features);

/// The features of the training data, as the stored predict graph takes them.
std::vector<ModelInput> serving_features(const std::vector<ModelInput>& inputs);

/// The indices of the inputs that the graph reads.
std::vector<int> inputs_read(const Graph& graph, const std::vector<ModelInput>& inputs);

/// Rejects a label or id that is out of range for the graph, by file and row.
void check_ids(const Graph& graph, const ModelData& data);

}  // namespace lockstep::detail

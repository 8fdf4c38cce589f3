// Between a data set and the inputs of a graph.
#pragma once

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/number_signs.h"
#include "lockstep/run_config.h"

namespace lockstep::detail::inline libtrain {

/// A data set as a model reads it.
struct ModelData {
  Dataset dataset;
  /// One for each column of `dataset`: those of `signature`, and then the data's other labels.
  std::vector<ModelInput> columns;
  std::vector<ModelInput> signature;   ///< as SavedModel::inputs
  std::vector<EncodedColumn> encoded;  ///< one for each column
};

/// Encodes a data set for a model. Rejects data that lacks one of the features, or has it in another shape.
/// The data need not have the labels that are arrays.
ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& signature);
/// Not shuffled, and with a batch size.
Dataset in_order(const Dataset& dataset);
/// None for a model before version 3 of the checkpoint.
std::optional<ColumnSigns> signs_of(const std::vector<ModelInput>& inputs);
using libtables::signs_of;
/// The indices of the inputs that the graph reads.
std::vector<int> inputs_read(const Graph& graph, const std::vector<ModelInput>& inputs);
/// Rejects a label, id or cell that the model cannot take, by file and row. Reports how many values are
/// unknown or missing.
Notes check_values(const Graph& graph, const ModelData& data);
/// Logs on rank 0. A quiet run logs only the warnings.
void log_notes(const Notes& notes, const RunConfig& config);

}  // namespace lockstep::detail::inline libtrain

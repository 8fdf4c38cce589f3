// Between a data set and the inputs of a graph.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/detail/number_signs.h"
#include "lockstep/run_config.h"
#include "storage/formats.h"
#include "tables/encoded_data.h"

namespace lockstep::detail {

/// A data set with its text turned into ids, and what it is to the model.
struct ModelData {
  Dataset dataset;
  std::vector<ModelInput> columns;   ///< one per column of the data set
  std::vector<ModelInput> features;  ///< as SavedModel::inputs: in the model's order, whatever the data set's
  std::shared_ptr<const data::Source> encoded;  ///< the step of `dataset` that applies the encodings, if any
  Notes notes;                                  ///< on how a new model reads it

  /// The features, then the labels.
  std::vector<ModelInput> inputs() const;
};

/// Not shuffled, and with a batch size.
Dataset in_order(const Dataset& dataset);

Encodings encodings_of(const std::vector<ModelInput>& inputs);
/// None for a model before version 3 of the checkpoint.
std::optional<ColumnSigns> signs_of(const std::vector<ModelInput>& inputs);

/// The columns that `keep` picks among those that no encoding reads, and then one for each encoding.
ModelData as_encoded(const Dataset& dataset, const Encodings& encodings,
                     const std::function<bool(int)>& keep);
/// Turns a column of text into ids.
void tokenize(ModelData& data, int column, const Vocabulary& vocabulary, std::int64_t length);

/// For a model that has `features`. Rejects data that lacks one or has it in another shape. Converts each to
/// its dtype, ids, pixel range and class numbers, and matches labels by name.
ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& features);

/// The indices of the inputs that the graph reads.
std::vector<int> inputs_read(const Graph& graph, const std::vector<ModelInput>& inputs);

/// Rejects a label, id or cell that the model cannot take, by file and row. Reports how many values are
/// unknown or missing.
Notes check_values(const Graph& graph, const ModelData& data);

/// On rank 0.
void log_notes(const Notes& notes, const RunConfig& config);

}  // namespace lockstep::detail

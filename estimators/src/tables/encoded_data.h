// Tables as a model sees them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/features.h"

namespace lockstep {
struct TableInputs;
}

namespace lockstep::detail {

/// Lines for the log. Those that start with "warning: " are shown even in a quiet run.
using Notes = std::vector<std::string>;

/// Learns what the feature columns and the head need from the training rows. Without feature columns, it
/// chooses some for each column of cells, and adds the choice to `notes`.
/// `inherited` are those of a model that this one starts from. Its weights suit them alone, so they are kept
/// wherever they read the same columns by the same rule.
Encodings learn_encodings(const TableInputs& inputs, const data::Source& source, const Encodings& inherited,
                          Notes& notes);

/// The columns that no encoding reads and that `keep` accepts, and then one for each encoding.
Dataset with_encodings(const Dataset& dataset, const Encodings& encodings,
                       const std::function<bool(int column)>& keep);

/// Encodes every row of a source that with_encodings() made, so that a bad value shows before a run, and
/// reports the unknown and missing ones.
Notes audit(const data::Source& source);

}  // namespace lockstep::detail

#pragma once

#include "storage/formats.h"

namespace lockstep::detail {

/// What a user of an .onnx file needs beside the graph, as JSON by key: the names of the classes, and how
/// each of `features` is encoded.
std::map<std::string, std::string> onnx_properties(const SavedModel& model,
                                                   const std::vector<ModelInput>& features);

}  // namespace lockstep::detail

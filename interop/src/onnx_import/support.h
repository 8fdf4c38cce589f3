// Which nodes can be traced, and by what.
#pragma once

#include <onnx/defs/schema.h>

#include "onnx_import/rules.h"
#include "onnx_import/tensors.h"

namespace lockstep::detail::inline libinterop::onnx_import {

using OperatorSets = google::protobuf::RepeatedPtrField<proto::OperatorSetIdProto>;

/// The version of the standard ops. Rejects one that is not supported.
int standard_version(const OperatorSets& sets);

/// How a node is traced: by our rule, or by the body that the standard or the file defines its op by.
struct Definition {
  const proto::OpSchema* schema = nullptr;  ///< null for one of the file's functions
  const Rule* rule = nullptr;
  const proto::FunctionProto* function = nullptr;  ///< of the file
  std::vector<std::string> unsupported = {};
};
Definition definition_of(const proto::NodeProto& node, const proto::ModelProto& model, int version);

/// Rejects a model that has any op, attribute or type that is not supported, with a list of all.
void require_supported(const proto::ModelProto& model);

}  // namespace lockstep::detail::inline libinterop::onnx_import

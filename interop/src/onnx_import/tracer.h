#pragma once

#include <set>

#include "onnx_import/support.h"

namespace lockstep::detail::inline libinterop::onnx_import {

/// The values of one graph by name. A branch also sees those of the graph around it.
struct Environment {
  /// Makes a value that is stored in the file when it is first read. Empty if there is none of that name.
  std::function<Value(const std::string& name)> stored = {};
  Environment* outer = nullptr;
  std::map<std::string, Value> values = {};

  Value operator[](const std::string& name);
};

/// The nodes that the values `wanted` are computed by, in the graph's order.
std::vector<const proto::NodeProto*> nodes_for(const proto::GraphProto& graph,
                                               const std::vector<std::string>& wanted);

/// Turns nodes into our ops.
class Tracer {
 public:
  Tracer(const proto::ModelProto& model, std::int64_t fixed_batch)
      : model_(model), fixed_batch_(fixed_batch) {}

  /// Adds the node's outputs to the environment. `version` is that of the standard ops.
  void trace(const proto::NodeProto& node, Environment& environment, int version);

 private:
  Values results_of(const proto::NodeProto& node, Environment& environment, int version);
  Values by_rule(const proto::NodeProto& node, const Definition& definition, Values inputs);
  Values by_body(const proto::FunctionProto& function, const proto::NodeProto& caller,
                 const proto::OpSchema* schema, const Values& inputs, int version);
  Values by_branch(const proto::NodeProto& node, const Value& condition, Environment& outer, int version);

  const proto::ModelProto& model_;
  std::int64_t fixed_batch_;
  StaticValues statics_;
  int depth_ = 0;
  std::int64_t inner_nodes_ = 0;
};

}  // namespace lockstep::detail::inline libinterop::onnx_import

// What a file leaves unsaid about its tensors, as far as the graph and the exporter's notes show it.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "onnx_import/tensors.h"

namespace lockstep::detail::inline libinterop::onnx_import {

enum class Role : std::uint8_t {
  constant,  ///< a shape or a factor, which stays in the network
  buffer,    ///< a variable that does not train, such as a mask or a table of positions
  parameter,
};

class InitializerRoles {
 public:
  explicit InitializerRoles(const proto::GraphProto& graph);
  Role of(const proto::TensorProto& tensor, const Array& value) const;

 private:
  bool is_buffer_by_notes(const std::string& name) const;

  std::map<std::string, std::set<std::string>> readers_;  ///< the ops that read each name
  std::map<std::string, std::map<std::string, std::string>> notes_;
  std::set<std::string> parameters_;  ///< as PyTorch lists them
};

/// The axis of a value's channels, by the nearest op that tells. A negative one counts from the end.
std::optional<std::int64_t> channel_axis_of(const proto::GraphProto& graph, const std::string& value);

}  // namespace lockstep::detail::inline libinterop::onnx_import

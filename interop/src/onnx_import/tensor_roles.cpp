#include "onnx_import/tensor_roles.h"

#include <algorithm>
#include <deque>

#include "lockstep/detail/text.h"
#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

bool has_weights(const std::string& op) {
  return op.starts_with("Conv") || op.ends_with("Normalization") || op == "Gemm" || op == "MatMul" ||
         op == "PRelu";
}

/// Zeros and one other number.
bool is_mask(const Array& value) {
  std::set<double> numbers;
  for (std::int64_t at = 0; at < value.size() && numbers.size() < 3; ++at) numbers.insert(value.at(at));
  return numbers.size() == 2 && numbers.contains(0);
}

std::optional<std::int64_t> channel_axis_of_result(const std::string& op) {
  if (op.starts_with("Conv") || op.ends_with("Pool") || op == "BatchNormalization" ||
      op == "InstanceNormalization" || op == "GroupNormalization")
    return 1;
  if (op == "MatMul" || op == "LayerNormalization" || op == "RMSNormalization") return -1;
  return std::nullopt;
}

/// `order` is where each axis of the result came from, and empty if none has moved.
Dims order_before(const proto::NodeProto& transposition, Dims order) {
  if (transposition.attribute_size() != 1) return order;
  Dims own(transposition.attribute(0).ints().begin(), transposition.attribute(0).ints().end());
  if (order.size() != own.size()) return own;
  for (std::int64_t& axis : order) axis = axis >= 0 && axis < std::ssize(own) ? own[axis] : -1;
  return order;
}

}  // namespace

InitializerRoles::InitializerRoles(const proto::GraphProto& graph) {
  // An Identity's readers count as those of its input too.
  for (int index = graph.node_size(); index-- > 0;) {
    const proto::NodeProto& node = graph.node(index);
    for (int place = 0; const std::string& name : node.input()) {
      if (node.op_type() == "Identity" && node.output_size() == 1) {
        readers_[name].merge(std::set(readers_[node.output(0)]));
      } else if (place++ > 0 || node.op_type() != "Resize") {
        readers_[name].insert(node.op_type());
      }
    }
  }
  for (const proto::ValueInfoProto& info : graph.value_info()) {
    for (const auto& note : info.metadata_props()) notes_[info.name()][note.key()] = note.value();
  }
  for (const auto& note : graph.metadata_props()) {
    if (note.key() != "pkg.torch.export.ExportedProgram.graph_signature") continue;
    for (const std::string& line : split_at(note.value(), '\n')) {
      const std::vector<std::string> parts = split_at(line, '\'');
      if (parts.size() > 1 && parts[0].ends_with("PARAMETER target=")) parameters_.insert(parts[1]);
    }
  }
}

bool InitializerRoles::is_buffer_by_notes(const std::string& name) const {
  const auto notes = notes_.find(name);
  if (parameters_.empty() || parameters_.contains(name) || notes == notes_.end()) return false;
  if (const auto folded = notes->second.find("pkg.onnxscript.optimizer.folded_from");
      folded != notes->second.end())
    return std::ranges::none_of(split_at(folded->second, '\''),
                                [&](const auto& from) { return parameters_.contains(from); });
  const auto kind = notes->second.find("pkg.torch.export.graph_signature.InputSpec.kind");
  return kind != notes->second.end() && kind->second != "PARAMETER";
}

Role InitializerRoles::of(const proto::TensorProto& tensor, const Array& value) const {
  const auto found = readers_.find(tensor.name());
  const std::set<std::string> readers = found == readers_.end() ? std::set<std::string>() : found->second;
  if (!is_floating(value.dtype()) || value.size() == 0 || value.dims().empty() || !is_finite(value) ||
      readers.contains("Resize") || readers.contains("Upsample"))
    return Role::constant;
  const bool is_plainly_learned = parameters_.contains(tensor.name()) ||
                                  std::ranges::any_of(readers, has_weights) ||
                                  tensor.name().ends_with("bias") || tensor.name().ends_with("weight");
  if (!is_plainly_learned && value.size() == 1) return Role::constant;  // likelier a factor or an exponent
  const bool normalizes = readers == std::set<std::string>{"Sub"} || readers == std::set<std::string>{"Div"};
  return is_buffer_by_notes(tensor.name()) || (!is_plainly_learned && (normalizes || is_mask(value)))
             ? Role::buffer
             : Role::parameter;
}

std::optional<std::int64_t> channel_axis_of(const proto::GraphProto& graph, const std::string& value) {
  std::map<std::string, const proto::NodeProto*> makers;
  for (const proto::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) makers[name] = &node;
  }
  const std::set<std::string> rearranging = {"Reshape", "Flatten", "Squeeze", "Unsqueeze",
                                             "Gather",  "Shape",   "Einsum"};
  for (std::deque<std::pair<std::string, Dims>> open = {{value, {}}}; !open.empty(); open.pop_front()) {
    const auto& [name, order] = open.front();
    const auto maker = makers.extract(name);
    if (maker.empty()) continue;
    const proto::NodeProto& node = *maker.mapped();
    // A group norm is written as an instance norm between two reshapes.
    const auto first = node.input().empty() ? makers.end() : makers.find(node.input(0));
    const bool ends_group_norm = first != makers.end() && first->second->op_type() == "InstanceNormalization";
    if (rearranging.contains(node.op_type()) && !ends_group_norm) continue;
    if (const std::optional<std::int64_t> axis = channel_axis_of_result(node.op_type())) {
      if (order.empty()) return axis;
      return std::ranges::find(order, *axis < 0 ? std::ssize(order) - 1 : *axis) - order.begin();
    }
    for (const std::string& input : node.input())
      open.emplace_back(input, node.op_type() == "Transpose" ? order_before(node, order) : order);
  }
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

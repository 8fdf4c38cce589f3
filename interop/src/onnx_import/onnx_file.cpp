#include "onnx_import/onnx_file.h"

#include <algorithm>
#include <limits>

#include "lockstep/detail/input_file.h"
#include "lockstep/detail/manifest.h"
#include "onnx_import/support.h"
#include "onnx_import/tensor_roles.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

/// They mark an initializer whose data has been taken out.
constexpr const char* kParameterMark = "weight";
constexpr const char* kBufferMark = "buffer";

proto::TensorProto without_data(const proto::TensorProto& tensor, const std::string& name) {
  proto::TensorProto bare;
  bare.set_name(name);
  bare.set_data_type(tensor.data_type());
  *bare.mutable_dims() = tensor.dims();
  return bare;
}

proto::TensorProto as_constant(const proto::TensorProto& tensor, const Array& value) {
  proto::TensorProto whole = without_data(tensor, tensor.name());
  if (value.dtype() == DType::float32) whole.set_data_type(proto::TensorProto::FLOAT);
  whole.set_raw_data(std::string(reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()));
  return whole;
}

/// They hold the exporter's stack traces, with the paths of its machine.
void drop_notes(google::protobuf::RepeatedPtrField<proto::NodeProto>& nodes) {
  for (proto::NodeProto& node : nodes) {
    node.clear_doc_string();
    node.clear_metadata_props();
    for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) drop_notes(*attribute.mutable_g()->mutable_node());
    }
  }
}

proto::ModelProto parsed(const std::filesystem::path& path) {
  const InputFile file(path);
  proto::ModelProto model;
  if (file.size() > std::numeric_limits<int>::max())
    reject(path, ": it exceeds ONNX's 2 GB; save it with external data");
  if (!model.ParseFromString(file.read(0, file.size())) || model.graph().output().empty())
    reject(path, ": it is damaged or cut short, or is no ONNX model");
  return model;
}

}  // namespace

bool is_parameter(const proto::TensorProto& initializer) {
  return initializer.doc_string() == kParameterMark;
}

bool is_weight(const proto::TensorProto& initializer) {
  return is_parameter(initializer) || initializer.doc_string() == kBufferMark;
}

OnnxFile::OnnxFile(const std::filesystem::path& file) : path(file) {
  proto::ModelProto model = parsed(file);
  proto::GraphProto& from = *model.mutable_graph();
  proto::GraphProto& graph = *network.mutable_graph();
  const InitializerRoles roles(from);
  std::map<std::string, Role> taken;
  const auto add_weight = [&](const std::string& name,
                              const std::shared_ptr<const proto::TensorProto>& tensor, Role role) {
    taken[name] = role;
    if (!weights.emplace(name, tensor).second) reject(file, ": two tensors are named '", name, '\'');
    (*graph.add_initializer() = without_data(*tensor, name))
        .set_doc_string(role == Role::buffer ? kBufferMark : kParameterMark);
  };
  for (proto::TensorProto& tensor : *from.mutable_initializer()) {
    if (!dtype_numbered(tensor.data_type())) {
      *graph.add_initializer() = without_data(tensor, tensor.name());  // for require_supported() to list
      continue;
    }
    const Array value = located(file.string(), [&] { return read_tensor(tensor, file); });
    if (const Role role = roles.of(tensor, value); role != Role::constant) {
      const std::string name = tensor.name();
      weights_checksum = checksum(weights_checksum, value.bytes());
      add_weight(name, std::make_shared<proto::TensorProto>(std::move(tensor)), role);
    } else {
      *graph.add_initializer() = as_constant(tensor, value);
    }
  }
  for (proto::NodeProto& node : *from.mutable_node()) {
    // PyTorch stores equal weights once, and copies them so. Training must not tie them.
    if (node.op_type() == "Identity" && node.input_size() == 1 && node.output_size() == 1 &&
        weights.contains(node.input(0))) {
      add_weight(node.output(0), weights.at(node.input(0)), taken.at(node.input(0)));
    } else {
      *graph.add_node() = std::move(node);
    }
  }
  const auto add_ports = [](const auto& ports, auto& into) {
    for (const proto::ValueInfoProto& port : ports) {
      into.Add()->set_name(port.name());
      *into.rbegin()->mutable_type() = port.type();
    }
  };
  add_ports(from.input(), *graph.mutable_input());
  add_ports(from.output(), *graph.mutable_output());
  *graph.mutable_sparse_initializer() = from.sparse_initializer();
  *network.mutable_opset_import() = model.opset_import();
  *network.mutable_functions() = model.functions();
  for (const auto& property : model.metadata_props()) properties[property.key()] = property.value();
  drop_notes(*graph.mutable_node());
  for (proto::FunctionProto& function : *network.mutable_functions()) drop_notes(*function.mutable_node());
}

Array OnnxFile::read(const std::string& weight) const {
  return located(path.string(), [&] { return read_tensor(*weights.at(weight), path); });
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

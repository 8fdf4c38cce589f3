#include <absl/strings/escaping.h>

#include <algorithm>

#include "formats.h"
#include "lockstep/detail/json.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "onnx_import/onnx_file.h"
#include "onnx_import/tensor_roles.h"
#include "onnx_import/tracer.h"

namespace lockstep::detail::inline libinterop {
namespace onnx_import {
namespace {

/// A name of the file as a path below a scope.
std::string path_for(const std::string& name) {
  const std::size_t first = name.find_first_not_of('/');
  return first == std::string::npos ? "unnamed" : name.substr(first, name.find_last_not_of('/') + 1 - first);
}

struct Port {
  explicit Port(const proto::ValueInfoProto& info)
      : input{info.name(), widened(dtype_numbered(info.type().tensor_type().elem_type()).value())} {
    if (!info.type().tensor_type().has_shape()) reject("the input '", info.name(), "' has no shape");
    for (const proto::TensorShapeProto::Dimension& size : info.type().tensor_type().shape().dim())
      whole.push_back(size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : -1);
    Shape known = shape_of(whole);
    std::ranges::replace(known, Dim(-1), Dim(1));
    located(cat("the input '", info.name(), '\''), [&] { checked_shape(known); });
    if (!whole.empty()) input.dims.assign(whole.begin() + 1, whole.end());
  }

  /// A tensor without a batch axis is taken whole.
  Value fitted(const Tensor& x) const {
    if (is_floating(x.dtype()) && !is_floating(input.dtype))
      reject("the input '", input.name, "' takes ", input.dtype, ", but found ", x.dtype());
    Shape shape = x.shape();
    if (has_batch_axis(x)) {
      if (whole.empty()) reject("the input '", input.name, "' has no axis for the batch");
      shape = shape_of(fitted_dims(input, dims_of({shape.begin() + 1, shape.end()})));
      shape.insert(shape.begin(), x.dim(0));
    } else {
      shape = shape_of(fitted_dims({.name = input.name, .dims = whole}, dims_of(shape)));
    }
    // Knowing that a mask holds only 0 and 1 lets attention be one op.
    const bool is_mask =
        input.name == "attention_mask" && input.dtype != DType::boolean && !is_floating(input.dtype);
    Value value = cast(reshape(is_mask ? checked_ids(x, 2) : x, shape), input.dtype);
    value.is_static = Node::of(x).op_as<Constant>() != nullptr;
    return value;
  }

  ImportedModel::Input input;
  Dims whole;  ///< with the batch
};

/// A file of a fixed batch size says nothing of other sizes, unless its rows do not meet.
void require_separate_rows(const Tensors& outputs, std::uint64_t oldest) {
  for (const NodePtr& node : ancestors(outputs, oldest)) {
    if (treats_rows_alike(*node)) continue;
    reject("its batch size is fixed, and '", node->origin.layer,
           "' mixes the rows of a batch; export the network with a dynamic batch");
  }
}

class Network final : public Import {
 public:
  /// Without a file, the weights start as zeros.
  Network(proto::ModelProto model, std::string checksum, std::shared_ptr<const OnnxFile> file)
      : model_(std::move(model)), checksum_(std::move(checksum)), file_(std::move(file)) {
    require_supported(model_);
    for (const proto::TensorProto& tensor : graph().initializer()) initializers_[tensor.name()] = &tensor;
    for (const proto::ValueInfoProto& info : graph().input()) {
      if (!initializers_.contains(info.name())) inputs_.push_back(ports_.emplace_back(info).input);
    }
    for (const proto::NodeProto& node : graph().node()) {
      if (node.op_type() == "BatchNormalization" && node.input_size() == 5)
        statistics_.insert({node.input(3), node.input(4)});
    }
  }

  Setting description() const override {
    return Setting::map({{"onnx", Setting::scalar(absl::Base64Escape(model_.SerializeAsString()))},
                         {"weights_checksum", Setting::scalar(checksum_)}});
  }

  const std::vector<ImportedModel::Input>& inputs() const override { return inputs_; }
  bool is_onnx() const override { return true; }

  Setting stated_pixels(const std::string& input) const override {
    if (!file_) return {};
    const auto found = file_->properties.find("features/" + input);
    if (found == file_->properties.end() || !found->second.starts_with(R"({"kind":"pixels")")) return {};
    return located(found->first, [&] { return parse_json(found->second); });
  }

  std::optional<std::int64_t> channel_axis(const std::string& value) const override {
    return channel_axis_of(graph(), values_named({value}).front());
  }

  std::vector<std::string> output_names() const override {
    std::vector<std::string> names;
    for (const proto::ValueInfoProto& output : graph().output()) names.push_back(output.name());
    return names;
  }

  std::vector<Masked> build(const Scope& scope, const Tensors& given, Freezing& freezing,
                            const std::vector<std::string>& wanted) const override {
    return located(file_ ? file_->path.string() : "the ONNX network", [&] {
      if (given.size() != ports_.size())
        reject("the model takes ", counted(std::ssize(ports_), "input"), ", but is given ", given.size());
      const std::vector<std::string> names = wanted.empty() ? output_names() : values_named(wanted);
      const std::uint64_t oldest = Node::of(constant(0)).serial;
      Environment values{
          .stored = [&](const std::string& name) { return stored_value(name, scope, freezing); }};
      std::int64_t fixed_batch = 0;
      for (std::size_t index = 0; index < given.size(); ++index) {
        values.values[inputs_[index].name] = ports_[index].fitted(given[index]);
        if (has_batch_axis(given[index])) fixed_batch = std::max(fixed_batch, ports_[index].whole.front());
      }
      try {
        trace_nodes(scope, names, values, fixed_batch);
      } catch (const InputError& error) {
        if (fixed_batch == 0) throw;
        reject(error.what(),
               ". The file's batch size is fixed; it may help to export it with a dynamic batch");
      }
      Tensors outputs;
      for (const std::string& name : names) outputs.push_back(values[name].plain());
      if (fixed_batch > 0) require_separate_rows(outputs, oldest);
      std::vector<Masked> results;
      for (const Tensor& output : outputs) results.push_back({output});
      return results;
    });
  }

 private:
  const proto::GraphProto& graph() const { return model_.graph(); }

  std::vector<std::string> values_named(std::vector<std::string> names) const {
    std::map<std::string, std::string> by_path;
    std::vector<std::string> known;
    for (const std::string& name : output_names()) by_path[path_for(name)] = name;
    for (const proto::NodeProto& node : graph().node()) {
      for (const std::string& name : node.output()) by_path[known.emplace_back(path_for(name))] = name;
    }
    for (std::string& name : names) {
      if (!by_path.contains(path_for(name)))
        reject("the model has no value '", name, "'; ", suggest(name, known));
      name = by_path.at(path_for(name));
    }
    return names;
  }

  /// Each node that depends on the data is a layer, named after its first output.
  void trace_nodes(const Scope& scope, const std::vector<std::string>& wanted, Environment& values,
                   std::int64_t fixed_batch) const {
    Tracer tracer(model_, fixed_batch);
    const int version = standard_version(model_.opset_import());
    for (const proto::NodeProto* node : nodes_for(graph(), wanted)) {
      const Scope own = scope.in(path_for(node->output(0)));
      const OriginGuard origin(origin_in(own));
      tracer.trace(*node, values, version);
      const Value& result = values.values[node->output(0)];
      if (result && !result.is_static && has_batch_axis(result.stored))
        Trace::of(scope).record_layer(own, node->op_type(), result.plain());
    }
  }

  Value stored_value(const std::string& name, const Scope& scope, Freezing& freezing) const {
    const auto found = initializers_.find(name);
    if (found == initializers_.end()) return {};
    if (!is_weight(*found->second)) {
      Value fixed = constant(read_tensor(*found->second));
      fixed.is_static = true;
      return fixed;
    }
    const PresetGuard preset(scope, [&](const std::string& variable, const TensorType& type) {
      if (!file_) return full(type.shape, 0, type.dtype);
      return external_value(variable, type, [file = file_, name](const View& into) {
        const Array value = file->read(name);
        convert_elements(view_of(value), into);
      });
    });
    const TensorType type = type_of_tensor(*found->second);
    return freezing.applied(scope, path_for(name))
        .variable(path_for(name), type.shape, type.dtype,
                  {.trainable = is_parameter(*found->second) && !statistics_.contains(name)})
        .value();
  }

  proto::ModelProto model_;
  std::string checksum_;
  std::shared_ptr<const OnnxFile> file_;
  std::map<std::string, const proto::TensorProto*> initializers_;
  std::set<std::string> statistics_;  ///< of batch norm
  std::vector<Port> ports_;
  std::vector<ImportedModel::Input> inputs_;
};

}  // namespace
}  // namespace onnx_import

ImportPtr open_onnx(const std::filesystem::path& file) {
  const auto parted = std::make_shared<const onnx_import::OnnxFile>(file);
  return located(file.string(), [&] {
    return std::make_shared<const onnx_import::Network>(parted->network, cat(parted->weights_checksum),
                                                        parted);
  });
}

ImportPtr described_onnx(const Setting& description) {
  std::string bytes;
  ::onnx::ModelProto model;
  if (!absl::Base64Unescape(description["onnx"].text(), &bytes) || !model.ParseFromString(bytes))
    reject("the stored ONNX network is damaged");
  return std::make_shared<const onnx_import::Network>(std::move(model),
                                                      description["weights_checksum"].text(), nullptr);
}

WeightSource onnx_weights(const std::filesystem::path& file) {
  const auto parted = std::make_shared<const onnx_import::OnnxFile>(file);
  std::map<std::string, std::string> names;
  WeightSource source{.origin = file};
  for (const auto& [name, tensor] : parted->weights) {
    names[onnx_import::path_for(name)] = name;
    source.types[onnx_import::path_for(name)] = onnx_import::type_of_tensor(*tensor);
  }
  source.read = [parted, names](const std::string& name) { return parted->read(names.at(name)); };
  return source;
}

}  // namespace lockstep::detail::inline libinterop

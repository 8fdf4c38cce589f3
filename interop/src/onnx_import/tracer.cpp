#include "onnx_import/tracer.h"

#include <algorithm>

#include "onnx_import/attention.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

using Proto = proto::AttributeProto;

/// ONNX's bytes wrap round in these, and ours do not.
constexpr std::array kWrapping = {"Add",      "Sub", "Mul", "Neg", "Pow", "CumSum", "ScatterElements",
                                  "ScatterND"};

/// libonnx reports a node that breaks its schema by exceptions of its own.
void checked_by_libonnx(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    reject("it is not valid: ", std::string_view(error.what()).substr(0, 300));
  }
}

/// A slice's bounds are clamped, since the largest integer is its way to say "the end".
std::int64_t checked_integer(const Proto& attribute, std::int64_t value) {
  if (attribute.name().starts_with("value") || attribute.name() == "seed") return value;
  const std::int64_t bounded = std::clamp(value, -kLargestSize, kLargestSize);
  if (bounded != value && !attribute.name().starts_with("start") && !attribute.name().starts_with("end"))
    reject("its '", attribute.name(), "' is too large");
  return bounded;
}

Call::Attribute attribute_value(const Proto& attribute) {
  switch (attribute.type()) {
    case Proto::INT: return checked_integer(attribute, attribute.i());
    case Proto::FLOAT: return attribute.f();
    case Proto::STRING: return attribute.s();
    case Proto::TENSOR: return read_tensor(attribute.t());
    case Proto::FLOATS:
      return Array({attribute.floats_size()},
                   std::vector(attribute.floats().begin(), attribute.floats().end()));
    default: break;
  }
  Dims list;
  for (const std::int64_t value : attribute.ints()) list.push_back(checked_integer(attribute, value));
  return list;
}

/// The node's own, and the defaults of the others.
std::map<std::string, Proto> attributes_of(const proto::NodeProto& node, const proto::OpSchema* schema) {
  std::map<std::string, Proto> all;
  for (const Proto& attribute : node.attribute()) {
    if (attribute.has_ref_attr_name() || !all.emplace(attribute.name(), attribute).second)
      reject("its '", attribute.name(), "' has no value, or two");
  }
  if (schema == nullptr) return all;
  for (const auto& [name, known] : schema->attributes()) {
    if (known.default_value.has_type()) all.emplace(name, known.default_value);
  }
  return all;
}

/// A node of a function, with the caller's values for the attributes that refer to them.
proto::NodeProto bound(proto::NodeProto node, const std::map<std::string, Proto>& given) {
  for (const Proto& attribute : std::exchange(*node.mutable_attribute(), {})) {
    const auto value = given.find(attribute.ref_attr_name());
    if (attribute.has_ref_attr_name() && value == given.end()) continue;
    Proto& own = *node.add_attribute() = attribute.has_ref_attr_name() ? value->second : attribute;
    own.set_name(attribute.name());
  }
  return node;
}

proto::TypeProto type_proto(const Value& value) {
  proto::TypeProto type;
  if (!value) return type;
  int number = proto::TensorProto::FLOAT;
  while (dtype_numbered(number) != value.dtype()) ++number;
  type.mutable_tensor_type()->set_elem_type(number);
  proto::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (const Dim size : value.shape()) {
    proto::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (!size.batched()) dimension.set_dim_value(size.size());
  }
  return type;
}

proto::FunctionProto standard_body(const proto::OpSchema& schema, const proto::NodeProto& node,
                                   const Values& inputs, int version) {
  std::vector<proto::TypeProto> types;
  std::ranges::transform(inputs, std::back_inserter(types), type_proto);
  proto::FunctionProto body;
  checked_by_libonnx([&] {
    if (schema.HasContextDependentFunction()) {
      schema.BuildContextDependentFunction(proto::FunctionBodyBuildContextImpl(node, types), body, version);
    } else if (const proto::FunctionProto* fixed =
                   schema.GetFunction(schema.function_opset_versions().back())) {
      body = *fixed;
    }
  });
  if (body.node().empty()) reject("the standard does not define it for these operands");
  return body;
}

void add_read_names(const proto::NodeProto& node, std::set<std::string>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const Proto& attribute : node.attribute()) {
    for (const proto::NodeProto& inner : attribute.g().node()) add_read_names(inner, names);
    for (const proto::ValueInfoProto& output : attribute.g().output()) names.insert(output.name());
  }
}

}  // namespace

Value Environment::operator[](const std::string& name) {
  if (const auto found = values.find(name); found != values.end()) {
    if (!found->second) reject("it reads '", name, "', an optional output that is not supported");
    return found->second;
  }
  if (const Value made = stored ? stored(name) : Value()) return values[name] = made;
  if (outer == nullptr) reject("it reads '", name, "', which no earlier node makes");
  return (*outer)[name];
}

std::vector<const proto::NodeProto*> nodes_for(const proto::GraphProto& graph,
                                               const std::vector<std::string>& wanted) {
  std::set<std::string> needed(wanted.begin(), wanted.end());
  std::vector<const proto::NodeProto*> nodes;
  for (int index = graph.node_size(); index-- > 0;) {
    const proto::NodeProto& node = graph.node(index);
    if (std::ranges::none_of(node.output(),
                             [&](const std::string& name) { return !name.empty() && needed.contains(name); }))
      continue;
    add_read_names(node, needed);
    nodes.push_back(&node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

void Tracer::trace(const proto::NodeProto& node, Environment& environment, int version) {
  constexpr int kDeepest = 16;
  constexpr std::int64_t kMostInnerNodes = 100'000;
  located(cat(node.op_type(), node.name().empty() ? "" : cat(" '", node.name(), '\'')), [&] {
    if (depth_ > kDeepest || (depth_ > 0 && ++inner_nodes_ > kMostInnerNodes))
      reject("the model's functions call each other too deeply or too often");
    ++depth_;
    Values results = results_of(node, environment, version);
    --depth_;
    results.resize(node.output_size());
    for (int index = 0; index < node.output_size(); ++index)
      environment.values[node.output(index)] = results[index];
  });
}

Values Tracer::results_of(const proto::NodeProto& node, Environment& environment, int version) {
  const Definition definition = definition_of(node, model_, version);
  if (!definition.unsupported.empty()) reject(definition.unsupported.front(), " is not supported");
  Values inputs;
  for (const std::string& name : node.input()) {
    const auto given = environment.values.find(name);  // a function's caller may leave an input out
    const bool is_left_out =
        name.empty() || (depth_ > 1 && given != environment.values.end() && !given->second);
    inputs.push_back(is_left_out ? Value() : environment[name]);
  }
  if (definition.function != nullptr) return by_body(*definition.function, node, nullptr, inputs, version);
  checked_by_libonnx([&] { definition.schema->Verify(node); });
  if (definition.rule != nullptr) return by_rule(node, definition, std::move(inputs));
  if (node.op_type() == "If") return by_branch(node, inputs.front(), environment, version);
  return by_body(standard_body(*definition.schema, node, inputs, version), node, definition.schema, inputs,
                 version);
}

Values Tracer::by_rule(const proto::NodeProto& node, const Definition& definition, Values inputs) {
  Call call{.op = node.op_type(),
            .version = definition.schema->since_version(),
            .inputs = std::move(inputs),
            .outputs = static_cast<std::size_t>(node.output_size()),
            .statics = statics_,
            .fixed_batch = fixed_batch_};
  for (const auto& [name, attribute] : attributes_of(node, definition.schema))
    call.attributes[name] = attribute_value(attribute);
  if (call.has(0) && call[0].dtype() == DType::uint8 && std::ranges::count(kWrapping, call.op) > 0)
    reject("it computes in uint8, which wraps round; cast to a wider type first");

  const auto* one = std::get_if<Rule::One>(&definition.rule->build);
  Values results = one != nullptr ? Values{with_attention(call, (*one)(call))}
                                  : std::get<Rule::Several>(definition.rule->build)(call);
  const bool is_static = call.op == "Shape" || call.op == "Size" ||
                         std::ranges::all_of(call.inputs, [](const Value& x) { return !x || x.is_static; });
  for (Value& result : results) {
    checked_shape(result.stored.shape());
    result.is_static = is_static;
  }
  return results;
}

Values Tracer::by_body(const proto::FunctionProto& function, const proto::NodeProto& caller,
                       const proto::OpSchema* schema, const Values& inputs, int version) {
  std::map<std::string, Proto> attributes = attributes_of(caller, schema);
  for (const Proto& fallback : function.attribute_proto()) attributes.emplace(fallback.name(), fallback);
  Environment inner;
  for (int index = 0; index < function.input_size(); ++index)
    inner.values[function.input(index)] = index < std::ssize(inputs) ? inputs[index] : Value();
  if (schema != nullptr) version = standard_version(function.opset_import());
  for (const proto::NodeProto& node : function.node()) trace(bound(node, attributes), inner, version);
  Values results;
  for (const std::string& name : function.output()) results.push_back(inner.values[name]);
  return results;
}

Values Tracer::by_branch(const proto::NodeProto& node, const Value& condition, Environment& outer,
                         int version) {
  const Call call{.inputs = {condition}, .statics = statics_};
  const Proto branch = attributes_of(node, nullptr)[call.number_at(0) != 0 ? "then_branch" : "else_branch"];
  Environment inner{.outer = &outer};
  for (const proto::TensorProto& tensor : branch.g().initializer())
    (inner.values[tensor.name()] = constant(read_tensor(tensor))).is_static = true;
  for (const proto::NodeProto& own : branch.g().node()) trace(own, inner, version);
  Values results;
  for (const proto::ValueInfoProto& output : branch.g().output()) results.push_back(inner[output.name()]);
  return results;
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

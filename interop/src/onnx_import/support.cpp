#include "onnx_import/support.h"

#include <algorithm>

#include "lockstep/detail/listing.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

/// Before it, operands did not broadcast as in NumPy.
constexpr int kFirstVersion = 7;
/// Up to it, the sets that libonnx 1.22 does not know yet only add ops, attributes and types, which are
/// refused.
constexpr int kLastCheckedVersion = 29;

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

const Rule* rule_named(const std::string& op) {
  static const Rules kAll = [] {
    Rules all;
    for (const auto family : {elementwise_rules, shape_rules, index_rules, reduction_rules, product_rules,
                              window_rules, resize_rules})
      std::ranges::move(family(), std::back_inserter(all));
    return all;
  }();
  const auto found = std::ranges::find(kAll, op, &Rule::op);
  return found == kAll.end() ? nullptr : &*found;
}

std::string value_text(const proto::AttributeProto& attribute) {
  if (attribute.type() == proto::AttributeProto::STRING) return attribute.s();
  if (attribute.type() == proto::AttributeProto::FLOAT) return cat(attribute.f());
  return attribute.type() == proto::AttributeProto::INT ? cat(attribute.i()) : "...";
}

bool takes(const Rule& rule, const proto::OpSchema& schema, const proto::AttributeProto& attribute) {
  for (const std::string& entry : split_at(rule.attributes, ' ')) {
    if (entry == attribute.name()) return true;
    if (entry.starts_with(attribute.name() + '='))
      return std::ranges::count(split_at(entry.substr(attribute.name().size() + 1), '|'),
                                value_text(attribute)) > 0;
  }
  const auto known = schema.attributes().find(attribute.name());
  return known != schema.attributes().end() && known->second.default_value.has_type() &&
         value_text(attribute) != "..." && value_text(known->second.default_value) == value_text(attribute);
}

void check_attributes(const proto::NodeProto& node, Definition& definition) {
  for (const proto::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_ref_attr_name()) continue;  // a function's caller gives the value
    const bool is_type = node.op_type() == "Cast" && attribute.name() == "to";
    const std::int64_t type = is_type ? attribute.i() : attribute.has_t() ? attribute.t().data_type() : 1;
    if (!dtype_numbered(type)) {
      definition.unsupported.push_back(cat(node.op_type(), " with the type ", type_name(type)));
    } else if (!takes(*definition.rule, *definition.schema, attribute)) {
      definition.unsupported.push_back(
          cat(node.op_type(), " with ", attribute.name(), " = ", value_text(attribute)));
    }
  }
}

/// Counts each unsupported thing, and keeps the first place that has it.
class Findings {
 public:
  explicit Findings(const proto::ModelProto& model)
      : model_(model), version_(standard_version(model.opset_import())) {
    add_graph(model.graph());
    for (const proto::FunctionProto& function : model.functions()) add_nodes(function.node());
  }

  std::vector<std::string> lines() const {
    std::vector<std::string> all;
    for (const auto& [what, found] : found_) {
      const auto& [first, count] = found;
      all.push_back(cat(what, first.empty() ? "" : cat(", at '", first, '\''),
                        count > 1 ? cat(" and ", count - 1, " more") : ""));
    }
    return all;
  }

 private:
  void add(const std::string& what, const std::string& place) {
    ++found_.try_emplace(what, place, 0).first->second.second;
  }

  void add_graph(const proto::GraphProto& graph) {
    for (const proto::ValueInfoProto& input : graph.input()) {
      const std::int64_t type = input.type().tensor_type().elem_type();
      if (!input.type().has_tensor_type()) {
        add("an input that is no tensor", input.name());
      } else if (!dtype_numbered(type)) {
        add("an input of the type " + type_name(type), input.name());
      }
    }
    for (const proto::TensorProto& tensor : graph.initializer()) {
      if (!dtype_numbered(tensor.data_type()))
        add("a tensor of the type " + type_name(tensor.data_type()), tensor.name());
    }
    for (const proto::SparseTensorProto& tensor : graph.sparse_initializer())
      add("a sparse tensor", tensor.values().name());
    add_nodes(graph.node());
  }

  void add_nodes(const google::protobuf::RepeatedPtrField<proto::NodeProto>& nodes) {
    for (const proto::NodeProto& node : nodes) {
      for (const std::string& what : definition_of(node, model_, version_).unsupported)
        add(what, node.name());
      for (const proto::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) add_graph(attribute.g());
      }
    }
  }

  const proto::ModelProto& model_;
  int version_;
  std::map<std::string, std::pair<std::string, int>> found_;
};

}  // namespace

int standard_version(const OperatorSets& sets) {
  const int last =
      proto::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at(proto::ONNX_DOMAIN).second;
  const auto own = std::ranges::find_if(sets, [](const auto& set) { return is_standard(set.domain()); });
  const std::int64_t version = own == sets.end() ? last : own->version();
  const int newest = std::max(last, kLastCheckedVersion);
  if (version < kFirstVersion || version > newest)
    reject("it has the operator set ", version, ", but only ", kFirstVersion, " to ", newest,
           " are supported");
  return static_cast<int>(std::min<std::int64_t>(version, last));
}

Definition definition_of(const proto::NodeProto& node, const proto::ModelProto& model, int version) {
  for (const proto::FunctionProto& function : model.functions()) {
    if (function.domain() == node.domain() && function.name() == node.op_type() &&
        function.overload() == node.overload())
      return {.function = &function};
  }
  if (!is_standard(node.domain()))
    return {.unsupported = {cat("the op ", node.domain(), '.', node.op_type())}};
  Definition definition{proto::OpSchemaRegistry::Schema(node.op_type(), version), rule_named(node.op_type())};
  const proto::OpSchema* schema = definition.schema;
  if (schema != nullptr && definition.rule != nullptr) {
    check_attributes(node, definition);
  } else if (schema == nullptr || node.op_type() == "HammingWindow" ||  // set 29 changed its coefficients
             !(schema->HasFunction() || schema->HasContextDependentFunction() || node.op_type() == "If")) {
    definition.unsupported = {"the op " + node.op_type()};
  } else if (node.op_type() == "Attention" && node.input_size() > 6) {
    definition.unsupported = {
        "Attention with nonpad_kv_seqlen"};  // libonnx 1.22's body misplaces its causal mask
  }
  return definition;
}

void require_supported(const proto::ModelProto& model) {
  if (const std::vector<std::string> lines = Findings(model).lines(); !lines.empty())
    reject("the model has what Lockstep does not support:", listed(lines));
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

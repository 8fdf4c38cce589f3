#include "lockstep/detail/manifest.h"

#include <zlib.h>

#include <algorithm>
#include <bit>

#include "formats.pb.h"
#include "formats/envelope.h"
#include "formats/signature_format.h"
#include "lockstep/detail/attributes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

static_assert(std::endian::native == std::endian::little, "stored arrays are little-endian");

constexpr Format kManifestFormat{"lockstep.checkpoint", 3};

void store(const Shape& shape, stored::Shape& out) {
  for (const Dim dim : shape) {
    stored::Dim& entry = *out.add_dims();
    entry.set_factor(dim.factor());
    entry.set_batched(dim.batched());
  }
}

Shape load(const stored::Shape& shape) {
  Shape result;
  for (const stored::Dim& dim : shape.dims())
    result.push_back(dim.batched() ? Dim::batch(dim.factor()) : Dim(dim.factor()));
  return result;
}

using StoredNodes = google::protobuf::RepeatedPtrField<stored::Node>;
using ValueNumbers = std::map<ValueId, std::uint32_t>;

ValueNumbers store_nodes(const Graph& graph, StoredNodes& out);
Tensors load_nodes(const StoredNodes& nodes);

const Tensor& value_at(const Tensors& values, std::uint32_t number) {
  if (number >= values.size()) reject("the graph reads a value before it is made");
  return values[number];
}

GraphPtr load(const stored::Subgraph& graph) {
  const Tensors values = load_nodes(graph.nodes());
  Tensors outputs;
  for (const std::uint32_t number : graph.outputs()) outputs.push_back(value_at(values, number));
  return std::make_shared<Graph>(std::move(outputs));
}

void store(const Attributes::Value& value, stored::Attribute& out) {
  if (const auto* graph = std::get_if<GraphPtr>(&value)) {
    const ValueNumbers numbers = store_nodes(**graph, *out.mutable_graph()->mutable_nodes());
    for (const Tensor& output : (*graph)->outputs()) out.mutable_graph()->add_outputs(numbers.at(output));
  }
  if (const auto* integer = std::get_if<std::int64_t>(&value)) out.set_integer(*integer);
  if (const auto* number = std::get_if<double>(&value)) out.set_number(*number);
  if (const auto* text = std::get_if<std::string>(&value)) out.set_text(*text);
  if (const auto* shape = std::get_if<Shape>(&value)) store(*shape, *out.mutable_shape());
  if (const auto* array = std::get_if<Array>(&value)) {
    out.mutable_array()->set_dtype(to_string(array->dtype()));
    store(shape_of(array->dims()), *out.mutable_array()->mutable_shape());
    out.mutable_array()->set_data(array->bytes().data(), array->bytes().size());
  }
}

Array load(const stored::Array& stored_array) {
  const TensorType type{parse_dtype(stored_array.dtype()), load(stored_array.shape())};
  if (byte_size(type) != stored_array.data().size()) reject("a constant of ", type, " has the wrong size");
  Array array(type.dtype, dims_of(type.shape));
  std::ranges::copy(std::as_bytes(std::span(stored_array.data())), array.bytes().begin());
  return array;
}

Attributes::Value load(const stored::Attribute& attribute) {
  switch (attribute.value_case()) {
    case stored::Attribute::kInteger: return attribute.integer();
    case stored::Attribute::kNumber: return attribute.number();
    case stored::Attribute::kText: return attribute.text();
    case stored::Attribute::kShape: return load(attribute.shape());
    case stored::Attribute::kArray: return load(attribute.array());
    case stored::Attribute::kGraph: return load(attribute.graph());
    case stored::Attribute::VALUE_NOT_SET: break;
  }
  reject("the attribute '", attribute.name(), "' has no value");
}

ValueNumbers store_nodes(const Graph& graph, StoredNodes& out) {
  ValueNumbers numbers;
  for (const NodePtr& node : graph.nodes()) {
    stored::Node& entry = *out.Add();
    entry.set_op(std::string(node->op->name()));
    entry.set_layer(node->origin.layer);
    const Attributes attributes = node->op->attributes();
    for (const auto& [name, value] : attributes.entries()) {
      stored::Attribute& attribute = *entry.add_attributes();
      attribute.set_name(name);
      store(value, attribute);
    }
    for (const Tensor& input : node->inputs) entry.add_inputs(numbers.at(input));
    for (const Tensor& output : node->outputs()) numbers.emplace(output, numbers.size());
  }
  return numbers;
}

Tensors load_nodes(const StoredNodes& nodes) {
  Tensors values;
  for (const stored::Node& node : nodes) {
    Attributes attributes;
    for (const stored::Attribute& attribute : node.attributes())
      attributes.put(attribute.name(), load(attribute));
    Tensors inputs;
    for (const std::uint32_t number : node.inputs()) inputs.push_back(value_at(values, number));
    const OriginGuard origin({.layer = node.layer()});
    for (const Tensor& output : detail::apply(load_op(node.op(), attributes), inputs))
      values.push_back(output);
  }
  return values;
}

void store_graph(const SavedModel& model, stored::Model& out) {
  const ValueNumbers numbers = store_nodes(model.graph, *out.mutable_nodes());
  for (std::size_t index = 0; index < model.output_names.size(); ++index) {
    stored::Model::Output& output = *out.add_outputs();
    output.set_name(model.output_names[index]);
    output.set_value(numbers.at(model.graph.outputs()[index]));
  }
  for (const LayerRecord& layer : model.layers) {
    stored::Model::Layer& entry = *out.add_layers();
    entry.set_path(layer.path);
    entry.set_type(layer.type);
    store(layer.output, *entry.mutable_output());
    entry.set_trainable_parameters(layer.trainable_parameters);
    entry.set_other_parameters(layer.other_parameters);
    if (layer.value && numbers.contains(layer.value)) entry.set_value(numbers.at(layer.value));
  }
}

void load_graph(const stored::Model& in, SavedModel& model) {
  const Tensors values = load_nodes(in.nodes());
  Tensors outputs;
  for (const stored::Model::Output& output : in.outputs()) {
    model.output_names.push_back(output.name());
    outputs.push_back(value_at(values, output.value()));
  }
  model.graph = Graph(std::move(outputs));
  for (const stored::Model::Layer& entry : in.layers()) {
    model.layers.push_back({entry.path(), entry.type(), load(entry.output()), entry.trainable_parameters(),
                            entry.other_parameters(),
                            entry.has_value() ? value_at(values, entry.value()) : Tensor()});
  }
}

void store(const SavedModel& model, stored::Model& out) {
  for (const ModelInput& input : model.inputs) store_input(input, *out.add_inputs());
  if (model.csv) store_csv_options(*model.csv, *out.mutable_csv());
  out.set_imported_network(model.imported_network);
  store_graph(model, out);
  for (const std::string& name : model.class_names) out.add_class_names(name);
  for (const auto& [name, classes] : model.head_class_names) {
    stored::Model::Head& head = *out.add_heads();
    head.set_name(name);
    head.mutable_class_names()->Add(classes.begin(), classes.end());
  }
}

SavedModel load(const stored::Model& in) {
  SavedModel model{.class_names = {in.class_names().begin(), in.class_names().end()}};
  for (const stored::Model::Input& entry : in.inputs()) model.inputs.push_back(load_input(entry));
  if (in.has_csv()) model.csv = std::make_shared<data::CsvOptions>(load_csv_options(in.csv()));
  model.imported_network = in.imported_network();
  for (const stored::Model::Head& head : in.heads())
    model.head_class_names[head.name()] = {head.class_names().begin(), head.class_names().end()};
  load_graph(in, model);
  return model;
}

void store(const EarlyStoppingState::Score& score, stored::EarlyStoppingState::Score& out) {
  out.set_step(score.step);
  out.set_value(score.value);
}

void store(const EarlyStoppingState& early_stopping, stored::EarlyStoppingState& out) {
  out.set_metric(early_stopping.metric);
  out.set_maximize(early_stopping.maximize);
  out.set_rows(early_stopping.rows);
  if (early_stopping.best) store(*early_stopping.best, *out.mutable_best());
  if (early_stopping.last_improvement)
    store(*early_stopping.last_improvement, *out.mutable_last_improvement());
  out.set_evaluations_without_improvement(early_stopping.evaluations_without_improvement);
  out.set_data_checksum(early_stopping.data_checksum);
}

EarlyStoppingState load(const stored::EarlyStoppingState& in) {
  EarlyStoppingState early_stopping{.metric = in.metric(),
                                    .maximize = in.maximize(),
                                    .rows = in.rows(),
                                    .evaluations_without_improvement = in.evaluations_without_improvement(),
                                    .data_checksum = in.data_checksum()};
  if (in.has_best()) early_stopping.best = {in.best().step(), in.best().value()};
  if (in.has_last_improvement())
    early_stopping.last_improvement = {in.last_improvement().step(), in.last_improvement().value()};
  return early_stopping;
}

}  // namespace

std::string encode(const ModelInput& input) {
  stored::Model out;
  store(SavedModel{.inputs = {input}}, out);
  return out.SerializeAsString();
}

std::uint32_t checksum(std::uint32_t so_far, std::span<const std::byte> bytes) {
  if (bytes.empty()) return so_far;  // zlib would take a null pointer for a request to start again
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string encode(const Manifest& manifest) {
  stored::Manifest out;
  out.set_step(manifest.progress.step);
  out.set_epoch(manifest.progress.position.epoch);
  out.set_row(manifest.progress.position.row);
  out.set_rows(manifest.progress.rows);
  out.set_record(manifest.progress.record);
  if (!manifest.progress.early_stopping.metric.empty())
    store(manifest.progress.early_stopping, *out.mutable_early_stopping());
  store(manifest.model, *out.mutable_model());
  out.set_grain(manifest.progress.grain);
  out.set_hash(manifest.hash);
  out.set_file_bytes(manifest.file_bytes);
  out.set_file_crc32(manifest.file_crc32);
  for (const auto& [name, variable] : manifest.variables) {
    stored::Manifest::Variable& entry = *out.add_variables();
    entry.set_name(name);
    entry.set_dtype(to_string(variable.type.dtype));
    store(variable.type.shape, *entry.mutable_shape());
    entry.set_offset(variable.offset);
  }
  return serialize_with_envelope(kManifestFormat, out);
}

std::string hash_in_manifest(std::string_view bytes) {
  stored::Manifest in;
  parse_with_envelope(kManifestFormat, bytes, in);
  return in.hash();
}

Manifest decode_manifest(std::string_view bytes) {
  stored::Manifest in;
  parse_with_envelope(kManifestFormat, bytes, in);
  Manifest manifest{
      .progress =
          {in.step(), {in.epoch(), in.row()}, in.rows(), load(in.early_stopping()), in.record(), in.grain()},
      .file_bytes = in.file_bytes(),
      .file_crc32 = in.file_crc32(),
      .hash = in.hash()};
  try {
    manifest.model = load(in.model());
  } catch (const InputError& error) {
    throw NewerFormat(error.what());  // the checksum holds, so an unknown op is no damage
  }
  for (const stored::Manifest::Variable& entry : in.variables()) {
    manifest.variables[entry.name()] = {{parse_dtype(entry.dtype()), load(entry.shape())}, entry.offset()};
  }
  return manifest;
}

}  // namespace lockstep::detail::inline libstore

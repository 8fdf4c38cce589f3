#include "lockstep/detail/model_data.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libtrain {

Dataset in_order(const Dataset& dataset) {
  constexpr std::int64_t kDefaultBatch = 128;
  return Dataset(dataset.source()).batch(dataset.batch_size() > 0 ? dataset.batch_size() : kDefaultBatch);
}

std::optional<ColumnSigns> signs_of(const std::vector<ModelInput>& inputs) {
  if (!inputs.empty() && !inputs.front().signs) return std::nullopt;
  ColumnSigns signs;
  for (const ModelInput& input : inputs) signs.merge(input.signs.value_or(ColumnSigns()));
  return signs;
}

ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& signature) {
  const RawData raw(with_signs(dataset, signs_of(signature)), signature);
  const SourcePtr& source = raw.dataset().source();
  const std::vector<int> labels = label_columns(*source);
  ModelData data{dataset};
  std::set<int> read;
  for (ModelInput input : signature) {
    if (input.column.is_label && input.encoded_as<ArrayEncoding>()) {
      if (labels.empty()) continue;
      // A loss takes labels of several dtypes and shapes, so they keep those that they have.
      const Column& given = numeric_column(*source, raw.column_for(input));
      input.column.dtype = given.dtype;
      input.column.dims = given.dims;
    }
    const EncodedColumn& encoded = data.encoded.emplace_back(input.encoding->apply(input, raw));
    read.insert(encoded.raw_columns.begin(), encoded.raw_columns.end());
    data.signature.push_back(std::move(input));
  }
  data.columns = data.signature;
  for (const int column : std::set(labels.begin(), labels.end())) {
    if (read.contains(column)) continue;
    data.columns.push_back({source->columns()[column]});
    data.encoded.push_back({source, column, {column}});
  }
  data.dataset = joined(raw.dataset(), data.encoded);
  return data;
}

std::vector<int> inputs_read(const Graph& graph, const std::vector<ModelInput>& inputs) {
  std::set<std::string> keys;
  for (const NodePtr& node : graph.nodes()) {
    if (const auto* input = node->op_as<Input>()) keys.insert(input->key);
  }
  std::vector<int> read;
  for (int index = 0; index < std::ssize(inputs); ++index) {
    if (keys.contains(inputs[index].key())) read.push_back(index);
  }
  return read;
}

Notes check_values(const Graph& graph, const ModelData& data) {
  std::map<std::string, std::int64_t> limits;
  for (const IdInput& ids : id_inputs(graph)) {
    std::int64_t& limit = limits.try_emplace(ids.name, ids.count).first->second;
    limit = std::min(limit, ids.count);
  }
  for (int column = 0; column < std::ssize(data.columns); ++column) {
    const auto limit = limits.find(data.columns[column].key());
    if (limit != limits.end()) class_count(*data.dataset.source(), column, limit->second);
  }

  std::vector<std::unique_ptr<Audit>> audits;
  for (const EncodedColumn& column : data.encoded) {
    if (column.audit) audits.push_back(column.audit());
  }
  if (audits.empty()) return {};
  scan_rows(*data.dataset.source(), [&](Rows rows) {
    for (const auto& audit : audits) audit->add(rows);
  });
  Notes notes;
  for (const auto& audit : audits) {
    for (const Note& note : audit->finish()) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  return notes;
}

void log_notes(const Notes& notes, const RunConfig& config) {
  if (config.communicator->rank().index != 0) return;
  for (const Note& note : notes) {
    if (!config.quiet || note.level != LogLevel::info) write_log(note.level, note.text);
  }
}

}  // namespace lockstep::detail::inline libtrain

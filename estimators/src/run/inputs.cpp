#include "run/inputs.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "lockstep/detail/cells.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/heads.h"
#include "tables/table.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kDefaultBatch = 128;

/// Text has one length in every mode, or the model would compute another function. It leaves room for texts
/// that are longer than any in training.
std::int64_t padded_length(std::int64_t longest) { return std::max<std::int64_t>(longest + longest / 2, 32); }

ModelData as_given(const Dataset& dataset) {
  ModelData data{dataset};
  for (const data::Column& column : dataset.source()->columns())
    data.columns.push_back({column, std::nullopt});
  return data;
}

/// `keep` picks among the columns that no encoding reads.
ModelData as_encoded(const Dataset& dataset, const Encodings& encodings,
                     const std::function<bool(int)>& keep) {
  if (encodings.empty()) return as_given(dataset);
  ModelData data = as_given(with_encodings(dataset, encodings, keep));
  data.encoded = data.dataset.source();
  const std::span encoded = std::span(data.columns).last(encodings.size());
  for (std::size_t index = 0; index < encodings.size(); ++index) encoded[index].encoding = encodings[index];
  return data;
}

ModelData as_learned(const Dataset& dataset, const TableInputs& inputs, const Encodings& inherited) {
  const data::Source& source = *dataset.source();
  Notes notes;
  const Encodings encodings = learn_encodings(inputs, source, inherited, notes);
  ModelData data = as_encoded(dataset, encodings, [&](int column) {
    return source.columns()[column].is_label ||
           (inputs.feature_columns.empty() && !has_cells(source, column));
  });
  data.notes = std::move(notes);
  return data;
}

void tokenize(ModelData& data, int column, const Vocabulary& vocabulary, std::int64_t length) {
  data.dataset = with_tokens(data.dataset, column, vocabulary, length);
  data.columns[column] = {data.dataset.source()->columns()[column], vocabulary};
}

int column_for(const ModelInput& feature, const data::Source& source, bool any_name) {
  std::vector<std::string> names;
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_label) continue;
    if (source.columns()[column].name == feature.column.name) return column;
    names.push_back(source.columns()[column].name);
    columns.push_back(column);
  }
  if (any_name && columns.size() == 1) return columns.front();
  const std::optional<int> alike = find_column(source, feature.column.name);
  if (alike && !source.columns()[*alike].is_label) return *alike;
  reject("the model takes the feature '", feature.column.name, "', but the data has ",
         names.empty() ? "none" : join(names));
}

}  // namespace

Dataset in_order(const Dataset& dataset) {
  return Dataset(dataset.source()).batch(dataset.batch_size() > 0 ? dataset.batch_size() : kDefaultBatch);
}

ModelData prepare_new(const Dataset& dataset, const TableInputs* table_inputs, const Encodings& inherited) {
  ModelData data =
      table_inputs != nullptr ? as_learned(dataset, *table_inputs, inherited) : as_given(dataset);
  const data::Source& source = *data.dataset.source();  // each adapter that follows keeps it alive
  for (int column = 0; column < std::ssize(data.columns); ++column) {
    if (!data.columns[column].column.is_text) continue;
    const std::int64_t longest = longest_text(source, column);
    if (longest == 0)
      reject(source.origin(column), ": no row has a word in '", source.columns()[column].name, "'");
    tokenize(data, column, Vocabulary::learn(source, column), padded_length(longest));
  }
  std::ranges::copy_if(data.columns, std::back_inserter(data.features),
                       [](const ModelInput& input) { return !input.column.is_label || input.encoding; });
  return data;
}

ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& features) {
  Encodings encodings;
  for (const ModelInput& feature : features) {
    if (feature.encoding) encodings.push_back(feature.encoding);
  }
  const std::size_t plain_features = features.size() - encodings.size();
  ModelData data = as_encoded(dataset, encodings, [&](int column) {
    return dataset.source()->columns()[column].is_label ||
           (plain_features > 0 && !has_cells(*dataset.source(), column));
  });
  const data::Source& source = *data.dataset.source();
  data.features = features;
  for (const ModelInput& feature : features) {
    if (feature.encoding) continue;
    const int column = column_for(feature, source, plain_features == 1);
    const data::Column& given = source.columns()[column];
    const data::Column& wanted = feature.column;
    if (given.is_text != feature.vocabulary.has_value() || (!given.is_text && given.dims != wanted.dims)) {
      reject(source.origin(column), ": found ", given.is_text ? "text" : cat("rows of shape ", given.dims),
             ", but the model's '", wanted.name, "' takes ",
             feature.vocabulary ? "text" : cat("rows of shape ", wanted.dims));
    }
    if (given.is_text) {
      tokenize(data, column, *feature.vocabulary, wanted.dims.front());
    } else if (given.dtype != wanted.dtype) {
      data.dataset = with_dtype(data.dataset, column, wanted.dtype);
    }
    data.columns[column] = feature;
  }
  return data;
}

std::vector<ModelInput> ModelData::inputs() const {
  std::vector<ModelInput> all = features;
  std::ranges::copy_if(columns, std::back_inserter(all),
                       [](const ModelInput& input) { return input.column.is_label && !input.encoding; });
  return all;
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
  return data.encoded ? audit(*data.encoded) : Notes();
}

void log_notes(const Notes& notes, const RunConfig& config) {
  if (config.communicator->rank().index != 0) return;
  for (const std::string& note : notes) {
    if (!config.quiet || note.starts_with("warning: ")) log_line(note);
  }
}

}  // namespace lockstep::detail

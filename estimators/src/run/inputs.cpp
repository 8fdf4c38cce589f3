#include "run/inputs.h"

#include <algorithm>
#include <iterator>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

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
  reject("the model takes the feature '", feature.column.name, "', but the data has ",
         names.empty() ? "none" : join(names));
}

}  // namespace

Dataset in_order(const Dataset& dataset) {
  return Dataset(dataset.source()).batch(dataset.batch_size() > 0 ? dataset.batch_size() : kDefaultBatch);
}

ModelData prepare_new(const Dataset& dataset) {
  ModelData data = as_given(dataset);
  const data::Source& source = *dataset.source();
  for (int column = 0; column < std::ssize(data.columns); ++column) {
    if (!data.columns[column].column.is_text) continue;
    const std::int64_t longest = longest_text(source, column);
    if (longest == 0)
      reject(source.origin(column), ": no row has a word in '", source.columns()[column].name, "'");
    tokenize(data, column, Vocabulary::learn(source, column), padded_length(longest));
  }
  std::ranges::copy_if(data.columns, std::back_inserter(data.features),
                       [](const ModelInput& input) { return !input.column.is_label; });
  return data;
}

ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& features) {
  const data::Source& source = *dataset.source();
  ModelData data = as_given(dataset);
  data.features = features;
  for (const ModelInput& feature : features) {
    const int column = column_for(feature, source, features.size() == 1);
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
                       [](const ModelInput& input) { return input.column.is_label; });
  return all;
}

std::vector<int> inputs_read(const Graph& graph, const std::vector<ModelInput>& inputs) {
  std::vector<int> read;
  for (int index = 0; index < std::ssize(inputs); ++index) {
    const auto is_this_input = [key = inputs[index].key()](const NodePtr& node) {
      const auto* input = node->op_as<Input>();
      return input && input->key == key;
    };
    if (std::ranges::any_of(graph.nodes(), is_this_input)) read.push_back(index);
  }
  return read;
}

void check_ids(const Graph& graph, const ModelData& data) {
  std::map<std::string, std::int64_t> limits;
  for (const IdInput& ids : id_inputs(graph)) {
    std::int64_t& limit = limits.try_emplace(ids.name, ids.count).first->second;
    limit = std::min(limit, ids.count);
  }
  for (int column = 0; column < std::ssize(data.columns); ++column) {
    const auto limit = limits.find(data.columns[column].key());
    if (limit != limits.end()) class_count(*data.dataset.source(), column, limit->second);
  }
}

}  // namespace lockstep::detail

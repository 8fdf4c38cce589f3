#include "run/inputs.h"

#include <algorithm>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kDefaultBatch =
    128;                                   // for evaluating and predicting, whose results do not depend on it
constexpr std::int64_t kServedWords = 64;  // so that a caption may be longer than any in training

ModelData as_given(const Dataset& dataset) {
  ModelData data{dataset, {}};
  for (const data::Column& column : dataset.source()->columns())
    data.inputs.push_back({column, std::nullopt});
  return data;
}

void tokenize(ModelData& data, int column, const Vocabulary& vocabulary, std::int64_t length) {
  data.dataset = with_tokens(data.dataset, column, vocabulary, length);
  data.inputs[column] = {data.dataset.source()->columns()[column], vocabulary};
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

bool has_text(const Dataset& dataset) {
  return std::ranges::any_of(dataset.source()->columns(), &data::Column::is_text);
}

ModelData prepare_for_training(const Dataset& dataset, const std::vector<ModelInput>& earlier) {
  if (dataset.batch_size() == 0) reject("training needs a batch size: call batch() on the data set");
  ModelData data = as_given(dataset);
  const data::Source& source = *dataset.source();
  for (int column = 0; column < std::ssize(data.inputs); ++column) {
    if (!data.inputs[column].column.is_text) continue;
    const std::int64_t longest = longest_text(source, column);
    if (longest == 0)
      reject(source.origin(column), ": no row has a word in '", source.columns()[column].name, "'");
    const auto known = std::ranges::find(earlier, data.inputs[column].key(), &ModelInput::key);
    const bool reuse = known != earlier.end() && known->vocabulary;
    tokenize(data, column, reuse ? *known->vocabulary : Vocabulary::learn(source, column), longest);
  }
  return data;
}

ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& features) {
  const data::Source& source = *dataset.source();
  ModelData data = as_given(
      Dataset(dataset.source()).batch(dataset.batch_size() > 0 ? dataset.batch_size() : kDefaultBatch));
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
    data.inputs[column] = feature;
  }
  return data;
}

std::vector<ModelInput> serving_features(const std::vector<ModelInput>& inputs) {
  std::vector<ModelInput> features;
  for (const ModelInput& input : inputs) {
    if (input.column.is_label) continue;
    features.push_back(input);
    if (input.vocabulary) features.back().column.dims = {std::max(input.column.dims.front(), kServedWords)};
  }
  return features;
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
  for (int column = 0; column < std::ssize(data.inputs); ++column) {
    const auto limit = limits.find(data.inputs[column].key());
    if (limit != limits.end()) class_count(*data.dataset.source(), column, limit->second);
  }
}

}  // namespace lockstep::detail

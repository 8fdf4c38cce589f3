#include "run/inputs.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "lockstep/detail/cells.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/pictures.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "run/label_columns.h"
#include "run/pixel_inputs.h"
#include "tables/categories.h"
#include "tables/table.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kDefaultBatch = 128;

bool is_plain_feature(const ModelInput& input) { return !input.encoding && !input.column.is_label; }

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

/// A head that names no label reads the data's labels by their places.
Dataset in_order_of_heads(Dataset dataset, const Encodings& encodings) {
  for (const auto& encoding : encodings) {
    if (!encoding->rule.is_label() || !encoding->rule.keys.empty() || encoding->sources.size() < 2) continue;
    std::vector<std::string> names;
    for (const data::Column& column : encoding->sources) names.push_back(column.name);
    dataset = with_label_order(dataset, names);
  }
  return dataset;
}

/// Grey pictures come with or without an axis for their one channel.
bool differs_by_grey_axis(const data::Column& given, const data::Column& wanted) {
  return (given.pixels || wanted.pixels) && given.dims != wanted.dims && is_picture(given.dims) &&
         is_picture(wanted.dims) && given.dims[0] == wanted.dims[0] && given.dims[1] == wanted.dims[1] &&
         element_count(given.dims) == element_count(wanted.dims);
}

/// Numbers that stand for classes of the same names, such as 10 for the folder "10".
class NumbersAsClasses final : public SourceAdapter {
 public:
  NumbersAsClasses(SourcePtr inner, int column, std::int64_t count) : SourceAdapter(std::move(inner)) {
    class_count(*inner_, column, count);
    columns_[column].classes = numbered_categories(count);
  }
};

void conform_classes(ModelData& data, int column, const data::Column& wanted) {
  if (wanted.classes.empty()) return;
  if (const data::Column& given = data.columns[column].column; given.classes.empty()) {
    if (element_count(given.dims) != 1 || !are_reordered_numbers(wanted.classes)) return;
    data.dataset = read_like(data.dataset, std::make_shared<NumbersAsClasses>(data.dataset.source(), column,
                                                                              std::ssize(wanted.classes)));
  }
  data.dataset = with_classes(data.dataset, column, wanted.classes);
}

void conform_feature(ModelData& data, int column, const ModelInput& feature) {
  const data::Column& wanted = feature.column;
  if (differs_by_grey_axis(data.columns[column].column, wanted))
    data.dataset = with_dims(data.dataset, column, wanted.dims);
  const data::Source& source = *data.dataset.source();  // each adapter that follows keeps it alive
  const data::Column& given = source.columns()[column];
  if (given.is_text != feature.vocabulary.has_value() || (!given.is_text && given.dims != wanted.dims)) {
    reject(source.origin(column), ": found ", given.is_text ? "text" : cat("rows of shape ", given.dims),
           ", but the model's '", wanted.name, "' takes ",
           feature.vocabulary ? "text" : cat("rows of shape ", wanted.dims));
  }
  if (given.is_text) {
    tokenize(data, column, *feature.vocabulary, wanted.dims.front());
  } else {
    conform_classes(data, column, wanted);
    data.dataset = conform_values(data.dataset, column, feature);
  }
  data.columns[column] = feature;
}

/// Labels keep the dtype and shape that they have, since a loss takes several.
void conform_labels(ModelData& data) {
  const auto is_plain_label = [](const ModelInput& input) {
    return input.column.is_label && !input.encoding;
  };
  std::vector<ModelInput*> labels;
  std::vector<std::string> names;
  for (ModelInput& input : data.features) {
    if (!is_plain_label(input)) continue;
    labels.push_back(&input);
    names.push_back(input.column.name);
  }
  const std::vector<int> columns = match_labels(*data.dataset.source(), names);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const data::Column& given = numeric_column(*data.dataset.source(), columns[index]);
    data::Column& wanted = labels[index]->column;
    wanted.dtype = given.dtype;
    wanted.dims = given.dims;
    conform_classes(data, columns[index], wanted);
    data.columns[columns[index]] = *labels[index];
  }
  if (columns.empty()) std::erase_if(data.features, is_plain_label);
}

}  // namespace

Dataset in_order(const Dataset& dataset) {
  return Dataset(dataset.source()).batch(dataset.batch_size() > 0 ? dataset.batch_size() : kDefaultBatch);
}

Encodings encodings_of(const std::vector<ModelInput>& inputs) {
  Encodings encodings;
  for (const ModelInput& input : inputs) {
    if (input.encoding) encodings.push_back(input.encoding);
  }
  return encodings;
}

std::optional<ColumnSigns> signs_of(const std::vector<ModelInput>& inputs) {
  if (!inputs.empty() && !inputs.front().signs) return std::nullopt;
  ColumnSigns signs;
  for (const ModelInput& input : inputs) signs.merge(input.signs.value_or(ColumnSigns()));
  return signs;
}

ModelData as_encoded(const Dataset& dataset, const Encodings& encodings,
                     const std::function<bool(int)>& keep) {
  ModelData data{encodings.empty() ? dataset : with_encodings(dataset, encodings, keep)};
  for (const data::Column& column : data.dataset.source()->columns()) data.columns.push_back({column});
  if (!encodings.empty()) data.encoded = data.dataset.source();
  const std::span encoded = std::span(data.columns).last(encodings.size());
  for (std::size_t index = 0; index < encodings.size(); ++index) encoded[index].encoding = encodings[index];
  return data;
}

void tokenize(ModelData& data, int column, const Vocabulary& vocabulary, std::int64_t length) {
  data.dataset = with_tokens(data.dataset, column, vocabulary, length);
  data.columns[column] = {data.dataset.source()->columns()[column], vocabulary};
}

ModelData conform(const Dataset& dataset, const std::vector<ModelInput>& features) {
  const Encodings encodings = encodings_of(features);
  const Dataset rows = in_order_of_heads(with_signs(dataset, signs_of(features)), encodings);
  const auto plain_features = std::ranges::count_if(features, is_plain_feature);
  ModelData data = as_encoded(rows, encodings, [&](int column) {
    return rows.source()->columns()[column].is_label ||
           (plain_features > 0 && !has_cells(*rows.source(), column));
  });
  data.features = features;
  for (const ModelInput& feature : features) {
    if (is_plain_feature(feature))
      conform_feature(data, column_for(feature, *data.dataset.source(), plain_features == 1), feature);
  }
  conform_labels(data);
  return data;
}

std::vector<ModelInput> ModelData::inputs() const {
  std::vector<ModelInput> all = features;
  std::ranges::copy_if(columns, std::back_inserter(all), [&](const ModelInput& input) {
    return input.column.is_label && std::ranges::count(features, input.key(), &ModelInput::key) == 0;
  });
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

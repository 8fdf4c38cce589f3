#include "run/signature.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "lockstep/csv.h"
#include "lockstep/detail/text.h"
#include "lockstep/heads.h"
#include "run/graph_inputs.h"
#include "run/label_columns.h"
#include "run/pixel_inputs.h"
#include "run/tracing.h"
#include "tables/table.h"

namespace lockstep::detail {
namespace {

using Inputs = std::vector<ModelInput>;
using Pixels = ModelInput::Pixels;

/// Text has one length in every mode, or the model would compute another function. It leaves room for texts
/// that are longer than any in training.
std::int64_t padded_length(std::int64_t longest) { return std::max<std::int64_t>(longest + longest / 2, 32); }

ModelData as_learned(const Dataset& dataset, const TableInputs& inputs, const Inputs& earlier) {
  const data::Source& source = *dataset.source();
  Notes notes;
  const Encodings encodings = learn_encodings(inputs, source, encodings_of(earlier), notes);
  ModelData data = as_encoded(dataset, encodings, [&](int column) {
    return source.columns()[column].is_label ||
           (inputs.feature_columns.empty() && !has_cells(source, column));
  });
  data.notes = std::move(notes);
  return data;
}

/// The earlier model's input of that name, or else its only one of the same kind.
const ModelInput* counterpart(const ModelInput& input, const Inputs& earlier,
                              bool (*is_of_kind)(const ModelInput&)) {
  const auto named = std::ranges::find(earlier, input.key(), &ModelInput::key);
  if (named != earlier.end()) return is_of_kind(*named) ? &*named : nullptr;
  return std::ranges::count_if(earlier, is_of_kind) == 1 ? &*std::ranges::find_if(earlier, is_of_kind)
                                                         : nullptr;
}

/// New words follow those of the earlier model, which so keep their ids.
void learn_words(ModelData& data, int column, const Inputs& earlier) {
  const data::Source& source = *data.dataset.source();
  const std::int64_t longest = longest_text(source, column);
  if (longest == 0)
    reject(source.origin(column), ": no row has a word in '", source.columns()[column].name, "'");
  const Vocabulary own = Vocabulary::learn(source, column);
  const ModelInput* before = counterpart(
      data.columns[column], earlier, [](const ModelInput& input) { return input.vocabulary.has_value(); });
  if (before == nullptr) return tokenize(data, column, own, padded_length(longest));
  std::vector<std::string> words = before->vocabulary->words();
  const std::set<std::string> known(words.begin(), words.end());
  std::ranges::copy_if(own.words(), std::back_inserter(words),
                       [&](const std::string& word) { return !known.contains(word); });
  tokenize(data, column, Vocabulary(std::move(words)),
           std::max(padded_length(longest), before->column.dims.front()));
}

/// The features, and then the labels that later data must match. Beside a head's encoded label, others are
/// unused.
Inputs listed_inputs(const ModelData& data) {
  Inputs inputs;
  std::ranges::copy_if(data.columns, std::back_inserter(inputs),
                       [](const ModelInput& input) { return !input.column.is_label || input.encoding; });
  if (std::ranges::any_of(inputs, [](const ModelInput& input) { return input.column.is_label; }))
    return inputs;
  for (const int column : label_columns(*data.dataset.source())) {
    if (!data.columns[column].vocabulary) inputs.push_back(data.columns[column]);
  }
  return inputs;
}

/// Weights know the columns of a table by their places.
void keep_earlier_order(Inputs& inputs, const Inputs& earlier) {
  const auto place = [&](const ModelInput& input) {
    return std::ranges::find(earlier, input.key(), &ModelInput::key) - earlier.begin();
  };
  const auto is_placed = [&](const ModelInput& input) {
    return input.column.is_label || place(input) < std::ssize(earlier);
  };
  if (encodings_of(inputs).empty() && std::ranges::all_of(inputs, is_placed))
    std::ranges::stable_sort(inputs, {}, place);
}

/// Whether the weights of an earlier model came to suit a range that it does not record.
bool hides_range(const ModelInput& before, const NewModel& model) {
  if (model.table_inputs != nullptr) return false;  // a ready-made DNN has no key for the range
  return before.pixels == Pixels::unknown ||
         range_by_rescaling(model.earlier->graph, before.key()).has_value();
}

/// Sets the range that the config, the graph or the earlier model asks for. Returns false if none does.
bool take_required_range(ModelInput& input, const Graph& graph, const NewModel& model,
                         const std::string& origin) {
  if (inputs_read(graph, {input}).empty()) return false;  // such as a GAN's real samples
  const ModelInput* before =
      model.earlier ? counterpart(input, model.earlier->inputs, may_be_pictures) : nullptr;
  std::optional<data::PixelRange> range = range_by_rescaling(graph, input.key());
  // An earlier model that rescales alike shows what the weights were really given.
  if (before != nullptr && range == range_by_rescaling(model.earlier->graph, before->key())) range.reset();
  if (model.config.input_range) range = model.config.input_range;
  if (range) {
    set_pixels(input, *range);
    return true;
  }
  if (before != nullptr && (before->column.pixels || before->column.dtype == DType::uint8)) {
    input.pixels = input.column.pixels ? Pixels::known : std::max(before->pixels, Pixels::inferred);
    input.column.pixels = before->column.pixels.value_or(kBytePixels);
    return true;
  }
  const bool is_trained =
      before != nullptr ? hides_range(*before, model) : !model.config.imported_network.empty();
  if (is_trained && input.column.pixels) reject_unknown_range(origin, input);
  return false;
}

void choose_pixel_ranges(ModelData& data, const NewModel& model) {
  const std::vector<ModelInput*> pictures = picture_inputs(data.features);
  if (pictures.empty()) {
    if (model.config.input_range) reject("input_range would do nothing, since the data has no pictures");
    return;
  }
  const Graph graph = trace_predict(model.model_fn, data.features).graph;
  for (ModelInput* picture : pictures) {
    ModelInput& input = *picture;
    const auto column = static_cast<int>(std::ranges::find(data.columns, input.key(), &ModelInput::key) -
                                         data.columns.begin());
    if (take_required_range(input, graph, model, data.dataset.source()->origin(column))) {
      if (!is_floating(input.column.dtype) && input.column.pixels != kBytePixels)
        input.column.dtype = DType::float32;
      ModelInput uncropped = input;  // training crops at random
      uncropped.column.random_crop = 0;
      data.dataset = conform_values(data.dataset, column, uncropped);
    } else if (input.column.pixels) {
      input.pixels = Pixels::known;
    } else {
      infer_pixels(input, *data.dataset.source(), column);
    }
    data.columns[column] = input;
  }
}

/// The earlier model's reading holds for the columns that it has.
std::optional<ColumnSigns> signs_for(const data::Source& source, const Inputs& earlier) {
  std::optional<ColumnSigns> signs = signs_of(earlier);
  if (signs) signs->merge(signs_of(source));
  return signs;
}

ColumnSigns signs_read_by(const ModelInput& input, const ColumnSigns& all) {
  ColumnSigns signs;
  for (const data::Column& column : input.encoding ? input.encoding->sources : std::vector{input.column}) {
    if (const auto found = all.find(column.name); found != all.end()) signs.insert(*found);
  }
  return signs;
}

std::shared_ptr<const data::CsvOptions> csv_options_of(const data::Source& source) {
  return source.columns().empty() ? nullptr : source.columns().front().csv;
}

std::optional<std::set<std::string>> missing_words(const data::CsvOptions& options) {
  if (!options.missing) return std::nullopt;
  return std::set(options.missing->begin(), options.missing->end());
}

bool changes_percents(const data::CsvOptions& now, const SavedModel& model) {
  const std::optional<ColumnSigns> signs = signs_of(model.inputs);
  const data::NumberSigns usual = signs ? data::NumberSigns::convert : data::NumberSigns::drop;
  if (now.signs.value_or(usual) == model.csv->signs.value_or(usual)) return false;
  // Under the key, a model does not record which columns had a sign.
  return !signs || model.csv->signs ||
         std::ranges::any_of(*signs, [](const auto& column) { return column.second == "%"; });
}

[[noreturn]] void reject_change(const data::Source& source, const char* key) {
  reject(source.origin(0), ": `", key,
         "` differs from what the model was trained with; restore it, or train in "
         "another model_dir, with warm_start_from to keep the weights");
}

}  // namespace

ModelData prepare_new(const Dataset& dataset, const NewModel& model) {
  const Inputs earlier = model.earlier != nullptr ? model.earlier->inputs : Inputs();
  const std::optional<ColumnSigns> signs = signs_for(*dataset.source(), earlier);
  const Dataset rows = with_signs(dataset, signs);
  ModelData data = model.table_inputs != nullptr ? as_learned(rows, *model.table_inputs, earlier)
                                                 : as_encoded(rows, {}, {});
  for (int column = 0; column < std::ssize(data.columns); ++column) {
    if (data.columns[column].column.is_text) learn_words(data, column, earlier);
    ModelInput& input = data.columns[column];
    input.pixels = Pixels::unknown;
    if (signs) input.signs = signs_read_by(input, *signs);
  }
  data.features = listed_inputs(data);
  keep_earlier_order(data.features, earlier);
  choose_pixel_ranges(data, model);
  return data;
}

void add_signature(SavedModel& model, const Dataset& training_data, const RunConfig& config) {
  model.imported_network = config.imported_network;
  const auto as_read = csv_options_of(*training_data.source());
  if (!as_read) return;
  data::CsvOptions options = *as_read;
  for (const auto& encoding : encodings_of(model.inputs)) {
    if (!encoding->rule.is_label() || encoding->rule.kind == EncodingRule::Kind::weight) continue;
    for (const std::string& key : encoding->rule.keys) {
      if (std::ranges::count(options.labels, key) == 0) options.labels.push_back(key);
    }
  }
  model.csv = std::make_shared<data::CsvOptions>(std::move(options));
}

void require_same_reading(const data::Source& source, const SavedModel& model) {
  if (const auto now = csv_options_of(source); now && model.csv) {
    if (missing_words(*now) != missing_words(*model.csv)) reject_change(source, "missing");
    if (now->replace != model.csv->replace) reject_change(source, "replace");
    if (changes_percents(*now, model)) reject_change(source, "signs");
  }
  const auto pictures = std::ranges::find_if(source.columns(), &data::Column::is_file);
  const auto input = std::ranges::find_if(model.inputs, may_be_pictures);
  if (pictures == source.columns().end() || input == model.inputs.end() ||
      input->pixels == Pixels::unrecorded)
    return;
  if (pictures->random_crop != input->column.random_crop) reject_change(source, "random_crop");
}

}  // namespace lockstep::detail

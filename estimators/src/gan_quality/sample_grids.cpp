#include <algorithm>
#include <map>

#include "gan_quality/collapse.h"
#include "gan_quality/grid_hook.h"
#include "gan_quality/quality.h"
#include "lockstep/detail/gan_inputs.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/transforms.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

constexpr std::size_t kMaxLabels = 16;
constexpr std::int64_t kUnlabelledRows = 8;  // of `count` images each
constexpr std::int64_t kSearchedRows = 1024;
constexpr std::int64_t kStepsBetweenChecks = 250;  // for collapse

/// What to generate from: `per_label` consecutive rows for each label.
struct SampleGrid {
  ModelData inputs;
  std::vector<std::string> labels;
  std::int64_t per_label;
};

/// Rows from all over the data whose conditions differ, by their labels. The data may be sorted, so each
/// halves the gap between earlier ones.
std::map<std::string, std::int64_t> distinct_rows(const Source& source, int column, const SavedModel& model) {
  const Column& condition = source.columns()[column];
  std::map<std::string, std::int64_t> rows;
  for (std::int64_t parts = 2; parts <= kSearchedRows; parts *= 2) {
    for (std::int64_t part = 1; part < parts && rows.size() < kMaxLabels; part += 2) {
      const std::int64_t row = source.rows() * part / parts;
      if (condition.is_text || condition.has_names) {
        rows.try_emplace(source.text(column, row), row);
      } else if (!model.class_names.empty() && element_count(condition.dims) == 1) {
        rows.try_emplace(model.class_names.at(read_rows(source, column, {&row, 1}).at(0)), row);
      } else {
        rows.try_emplace(cat("row ", row), row);
      }
    }
  }
  return rows;
}

/// One column of these rows, in memory.
Dataset excerpt(const Source& source, int column, Rows rows) {
  const Column& described = source.columns()[column];
  if (!described.is_text) return data::from_arrays({{described.name, read_rows(source, column, rows)}});
  std::vector<std::string> texts;
  for (const std::int64_t row : rows) texts.push_back(source.text(column, row));
  return from_texts(described.name, std::move(texts));
}

class SampleGrids final : public GridHook {
 public:
  using GridHook::GridHook;

  void prepare(const SavedModel& model) override {
    std::vector<ModelInput> conditions;
    for (const int index : inputs_read(model.graph, model.inputs)) conditions.push_back(model.inputs[index]);
    prepare_from_data(model, conditions);
    if (!options_.captions.empty()) prepare_captions(conditions);
  }

  void run_model(const Session& session, const SavedModel& model, std::int64_t step) override {
    const bool draws = is_due(session, step);
    if (!draws && step % kStepsBetweenChecks != 0) return;
    const Array samples = predict_rows(session, model, from_data_->inputs);
    const Array drawn = draws && captioned_ ? predict_rows(session, model, captioned_->inputs) : samples;
    session.on_first_rank([&] {
      collapse_.observe(diversity_of(samples, real_, from_data_->per_label, needs_noise_), step);
      if (draws && is_image(std::span(drawn.dims()).subspan(1)))
        write_grid(session, step, drawn, (captioned_ ? captioned_ : from_data_)->labels);
    });
  }

  void after_evaluation(TrainContext& context, const Metrics& metrics) override {
    if (context.rank() == 0 && needs_noise_ && metrics.contains(kDiversity))
      collapse_.observe(metrics.at(kDiversity), context.step());
  }

 private:
  void prepare_from_data(const SavedModel& model, const std::vector<ModelInput>& conditions) {
    const Source& source = *dataset_.source();
    std::vector<std::int64_t> rows;
    std::vector<std::string> labels;
    if (conditions.empty()) {
      labels = {""};
      const std::int64_t count = kUnlabelledRows * options_.count;
      for (std::int64_t index = 0; index < count; ++index) rows.push_back(source.rows() * index / count);
    } else {
      const int column = column_named(source, conditions.front().column.name);
      for (const auto& [label, row] : distinct_rows(source, column, model)) {
        labels.push_back(label);
        rows.insert(rows.end(), options_.count, row);
      }
      needs_noise_ = labels.size() == 1 || conditions_repeat(source, column);
    }
    std::vector<Dataset> columns;
    std::vector<std::string> names;
    for (const ModelInput& condition : conditions) {
      names.push_back(condition.column.name);
      columns.push_back(excerpt(source, column_named(source, names.back()), rows));
    }
    const Dataset inputs = columns.empty() ? empty_rows(std::ssize(rows)) : zip_columns(columns, names);
    from_data_ = {conform(inputs.batch(dataset_.batch_size()), conditions), labels,
                  std::ssize(rows) / std::ssize(labels)};
    const std::string& name = model.output_names.front();
    const auto samples = std::ranges::find_if(
        model.inputs, [&](const ModelInput& input) { return input.column.name == name; });
    const bool are_pixels = samples != model.inputs.end() && samples->pixels == ModelInput::Pixels::known;
    real_ = read_rows(*GanInputs({name}, are_pixels).prepare(dataset_).source(), column_named(source, name),
                      rows);
  }

  void prepare_captions(const std::vector<ModelInput>& conditions) {
    if (conditions.size() != 1 || !conditions.front().sources().front().is_text)
      reject("the samples have captions, but the model does not take text");
    const ModelInput& input = conditions.front();
    std::vector<std::string> texts;
    for (const std::string& caption : options_.captions) {
      if (const Vocabulary* words = input.vocabulary()) {
        const std::int64_t known = std::ssize(words->encode(caption).ids);
        if (known == 0 || known > input.column.dims.front()) {
          reject("the samples' caption '", caption, "' has ", counted(known, "word"),
                 " from the training data, expected 1 to ", input.column.dims.front());
        }
      }
      texts.insert(texts.end(), options_.count, caption);
    }
    captioned_ = {conform(from_texts(input.column.name, texts).batch(dataset_.batch_size()), conditions),
                  options_.captions, options_.count};
  }

  std::optional<SampleGrid> from_data_, captioned_;
  Array real_;               ///< the samples that go with `from_data_`
  bool needs_noise_ = true;  ///< whether a condition has several right samples
  CollapseWarning collapse_;
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<Hook> sample_grids(const Dataset& dataset, const SampleGridOptions& options) {
  return std::make_shared<detail::SampleGrids>(dataset, options);
}

}  // namespace lockstep

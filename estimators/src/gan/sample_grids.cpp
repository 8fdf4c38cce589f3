#include <algorithm>
#include <cmath>
#include <map>

#include "gan/quality.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/model_hook.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/runner.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/transforms.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

constexpr std::size_t kMaxLabels = 16;
constexpr std::int64_t kUnlabelledRows = 8;  // of `count` images each
constexpr std::int64_t kSearchedRows = 1024;
constexpr double kCollapsedBelow = 0.2;

/// What to generate from: `per_label` consecutive rows for each label.
struct SampleGrid {
  ModelData inputs;
  std::vector<std::string> labels;
  std::int64_t per_label;
};

Array read_rows(const Source& source, int column, Rows rows) {
  Array values = array_for(source.columns()[column], std::ssize(rows));
  source.read(column, rows, values);
  return values;
}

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

Array generate(const Session& session, const SavedModel& model, const SampleGrid& grid) {
  const Tensor& output = model.graph.outputs().front();
  Array samples(output.dtype(), dims_of(at_batch(output.shape(), grid.inputs.dataset.source()->rows())));
  std::byte* to = samples.bytes().data();
  Runner(session, model.graph, model.inputs)
      .run_epoch(grid.inputs, [&](const Batch&, std::span<const View> outputs) {
        to = std::copy_n(outputs.front().data, outputs.front().bytes(), to);
      });
  return samples;
}

/// As the metric of that name. The other generated sample is the next of the same label.
double diversity_of(const Array& generated, const Array& real, std::int64_t per_label) {
  const std::int64_t width = generated.size() / generated.dims().front();
  const auto distance = [&](std::int64_t row, const Array& others, std::int64_t other) {
    double squares = 0;
    for (std::int64_t at = 0; at < width; ++at)
      squares += std::pow(generated.at(row * width + at) - others.at(other * width + at), 2);
    return std::sqrt(squares);
  };
  double among = 0, from_real = 0;
  for (std::int64_t row = 0; row < generated.dims().front(); ++row) {
    among += distance(row, generated, row - row % per_label + (row + 1) % per_label);
    from_real += distance(row, real, row);
  }
  return among / from_real;
}

class SampleGrids final : public ModelHook {
 public:
  SampleGrids(Dataset dataset, SampleGridOptions options)
      : dataset_(std::move(dataset)), options_(std::move(options)) {
    if (options_.every_steps < 1) reject("expected every_steps of 1 or more, found ", options_.every_steps);
    if (options_.count < 2) reject("expected a count of 2 or more samples, found ", options_.count);
  }

  void prepare(const SavedModel& model) override {
    std::vector<ModelInput> conditions;
    for (const int index : inputs_read(model.graph, model.inputs)) conditions.push_back(model.inputs[index]);
    prepare_from_data(model, conditions);
    if (!options_.captions.empty()) prepare_captions(conditions);
  }

  void run_model(const Session& session, const SavedModel& model, std::int64_t step) override {
    if (step % options_.every_steps != 0) return;
    const Array samples = generate(session, model, *from_data_);
    const Array drawn = captioned_ ? generate(session, model, *captioned_) : samples;
    session.on_first_rank([&] {
      warn_of_collapse(diversity_of(samples, real_, from_data_->per_label), step);
      if (!is_image(std::span(drawn.dims()).subspan(1))) return;
      const SampleGrid& grid = captioned_ ? *captioned_ : *from_data_;
      try {
        write_png(session.config().model_dir / "samples" / cat("step-", step, ".png"),
                  labelled_grid(to_pixels(drawn), grid.labels, grid.per_label));
      } catch (const Error& error) {
        warn("training goes on without the samples of step ", step, ": ", error.what());
      }
    });
  }

  void after_evaluation(TrainContext& context, const Metrics& metrics) override {
    if (context.rank() == 0 && metrics.contains(kDiversity))
      warn_of_collapse(metrics.at(kDiversity), context.step());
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
      for (const auto& [label, row] :
           distinct_rows(source, column_named(source, conditions.front().column.name), model)) {
        labels.push_back(label);
        rows.insert(rows.end(), options_.count, row);
      }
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
    real_ = read_rows(source, column_named(source, model.output_names.front()), rows);
  }

  void prepare_captions(const std::vector<ModelInput>& conditions) {
    if (conditions.size() != 1 || !conditions.front().vocabulary())
      reject("the samples have captions, but the model does not take text");
    const ModelInput& input = conditions.front();
    std::vector<std::string> texts;
    for (const std::string& caption : options_.captions) {
      const std::int64_t known = std::ssize(input.vocabulary()->encode(caption).ids);
      if (known == 0 || known > input.column.dims.front()) {
        reject("the samples' caption '", caption, "' has ", counted(known, "word"),
               " from the training data, expected 1 to ", input.column.dims.front());
      }
      texts.insert(texts.end(), options_.count, caption);
    }
    captioned_ = {conform(from_texts(input.column.name, texts).batch(dataset_.batch_size()), conditions),
                  options_.captions, options_.count};
  }

  /// One low figure may only show that an averaged generator is still near its start.
  void warn_of_collapse(double diversity, std::int64_t step) {
    const std::int64_t previous = std::exchange(low_at_, diversity < kCollapsedBelow ? step : 0);
    if (low_at_ == 0) has_warned_ = false;
    if (low_at_ == 0 || previous == 0 || previous == step || std::exchange(has_warned_, true)) return;
    warn("at step ", step, " the generator makes little use of its noise: its diversity is ",
         rounded_text(diversity, 2),
         ". Unless each caption or class has only one right picture, it has collapsed");
  }

  Dataset dataset_;
  SampleGridOptions options_;
  std::optional<SampleGrid> from_data_, captioned_;
  Array real_;               ///< the samples that go with `from_data_`
  std::int64_t low_at_ = 0;  ///< the step of the latest figure, if that was low
  bool has_warned_ = false;  ///< since the figure was last high
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<Hook> sample_grids(const Dataset& dataset, const SampleGridOptions& options) {
  return std::make_shared<detail::SampleGrids>(dataset, options);
}

}  // namespace lockstep

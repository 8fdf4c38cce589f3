#include <algorithm>

#include "gan_quality/grid_hook.h"
#include "lockstep/detail/gan_inputs.h"
#include "lockstep/detail/generation.h"
#include "lockstep/detail/images.h"
#include "lockstep/translation_gans.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

/// The first image of each array, then the second of each, and so on. Grey ones become colour.
Array interleaved(const std::vector<Array>& columns) {
  const Dims& dims = columns.front().dims();
  const std::int64_t across = std::ssize(columns), size = dims[1] * dims[2] * 3;
  Array all(DType::float32, {dims[0] * across, dims[1], dims[2], 3});
  for (std::int64_t column = 0; column < across; ++column) {
    const Array images = fit_images(columns[column].cast(DType::float32), dims[1], dims[2], 3);
    for (std::int64_t row = 0; row < dims[0]; ++row) {
      std::ranges::copy(images.values<float>().subspan(row * size, size),
                        &all.values<float>()[(row * across + column) * size]);
    }
  }
  return all;
}

class TranslationGrids final : public GridHook {
 public:
  using GridHook::GridHook;

  void prepare(const SavedModel& model) override {
    if (!options_.captions.empty()) reject("the samples have captions, but the model does not take text");
    const Dataset rows = GanInputs({kInputImage, kTargetImage}, true).prepare(dataset_);
    const Source& source = *rows.source();
    const std::int64_t count = std::min(options_.count, source.rows());
    std::vector<std::int64_t> chosen(count);
    for (std::int64_t index = 0; index < count; ++index)
      chosen[index] = source.rows() * (2 * index + 1) / (2 * count);
    inputs_ = read_rows(source, column_named(source, kInputImage), chosen);
    targets_ = read_rows(source, column_named(source, kTargetImage), chosen);
    is_cycle_ = model.output_names.front() == kForward;
  }

  void run_model(const Session& session, const SavedModel& model, std::int64_t step) override {
    if (!is_due(session, step) || !is_image(std::span(inputs_.dims()).subspan(1)) ||
        !is_image(std::span(targets_.dims()).subspan(1)))
      return;
    const auto translated = [&](const Array& images, std::size_t output) {
      const ModelInput& input = model.inputs[inputs_read(model.graph, model.inputs).front()];
      const Dataset rows = data::with_pixel_range(data::from_arrays({{kInputImage, images}}), {});
      return predict_rows(session, model, conform(rows.batch(dataset_.batch_size()), {input}), output);
    };
    std::vector<Array> columns = {inputs_, translated(inputs_, 0)};
    if (is_cycle_) {
      const Array backward = translated(targets_, 1);
      columns.insert(columns.end(), {translated(columns[1], 1), targets_, backward, translated(backward, 0)});
    } else {
      columns.push_back(targets_);
    }
    session.on_first_rank([&] {
      std::vector<std::string> labels;
      for (std::int64_t row = 0; row < inputs_.dims().front(); ++row) {
        labels.emplace_back(is_cycle_ ? "input, forward, and back" : "input, output, target");
        if (is_cycle_) labels.emplace_back("target, backward, and back");
      }
      write_grid(session, step, interleaved(columns), labels);
    });
  }

 private:
  Array inputs_, targets_;
  bool is_cycle_ = false;
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<Hook> translation_grids(const Dataset& dataset, const SampleGridOptions& options) {
  return std::make_shared<detail::TranslationGrids>(dataset, options);
}

}  // namespace lockstep

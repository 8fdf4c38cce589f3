#include "gan_quality/extractor.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gan_quality/pretrained_extractor.h"
#include "lockstep/detail/elementary.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/distributed.h"

namespace lockstep::detail::inline libestimators {
namespace {

constexpr std::int64_t kTrialSide = 128;  // for a model that takes any size

bool has_range(const FeatureExtractor& options) { return options.black != options.white; }

bool has_output(const Predictor& model, const std::string& name) {
  return std::ranges::count(model.outputs(), name) > 0;
}

/// Averages over all axes but the first and the last, such as those of a feature map.
Matrix pooled(const Array& values) {
  Matrix rows(values.dims().front(), values.dims().size() > 1 ? values.dims().back() : 1);
  const std::int64_t row_size = values.size() / rows.rows();
  const double share = static_cast<double>(rows.columns) / static_cast<double>(row_size);
  const Array exact = values.cast(DType::float64);
  for (std::int64_t at = 0; const double value : exact.values<double>()) {
    rows[at / row_size][at % rows.columns] += value * share;
    ++at;
  }
  return rows;
}

void apply_softmax(std::span<double> logits) {
  const double largest = std::ranges::max(logits);
  double total = 0;
  for (double& value : logits) total += value = elementary::exp(value - largest);
  for (double& value : logits) value /= total;
}

bool is_distribution(std::span<const double> values) {
  return values.size() > 1 && std::ranges::min(values) >= 0 &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 1e-4;
}

}  // namespace

Extractor::Extractor(FeatureExtractor options, const RunConfig& config, bool pixels)
    : options_(std::move(options)),
      name_(options_.model.is_absolute() ? options_.model.filename() : options_.model),
      pixels_(pixels) {
  if (max_samples() < 2) reject("expected max_samples of 2 or more, found ", max_samples());
  located(cat("the feature extractor ", options_.model), [&] { open(config); });
}

void Extractor::open(const RunConfig& run) {
  RunConfig config{
      .device = run.device, .quiet = true, .communicator = run.communicator ? run.communicator : world()};
  if (std::optional<PretrainedExtractor> pretrained = open_pretrained_extractor(options_, config)) {
    if (!pixels_) reject("it takes pictures, but the samples are none");
    model_ = std::move(pretrained->model);
    is_standard_fid_ = pretrained->is_standard_fid;
    input_ = {.name = model_->inputs().front().name, .dims = {-1, -1, 3}};
    options_.layer = model_->outputs().front();
    return;
  }
  if (has_range(options_)) config.input_range = {options_.black, options_.white};
  model_ = Predictor::load(options_.model, config);
  try_out();
}

void Extractor::try_out() {
  const std::vector<data::Column> inputs = model_->inputs();
  if (inputs.size() != 1 || inputs.front().is_text ||
      !(is_floating(inputs.front().dtype) || inputs.front().dtype == DType::uint8))
    reject("expected a model with one input of real numbers or bytes, for the samples");
  input_ = inputs.front();
  if (options_.layer.empty())
    options_.layer = has_output(*model_, "logits") ? "logits" : model_->outputs().front();
  Dims trial = input_.dims;
  std::ranges::replace(trial, -1, kTrialSide);
  trial.insert(trial.begin(), 1);
  Array ones(DType::float32, trial);
  std::ranges::fill(ones.values<float>(), 1);
  const Dataset sample = data::from_arrays({{input_.name, std::move(ones)}});
  classifies_ =
      is_distribution(probabilities_in(predict(pixels_ ? data::with_pixel_range(sample, {}) : sample))[0]);
}

void Extractor::check_fit(const Dims& sample) const {
  Dims one = sample;
  one.insert(one.begin(), 1);
  fitted(Array(DType::float32, one));
}

Dataset Extractor::fitted(const Array& samples) const {
  const Dims given(samples.dims().begin() + 1, samples.dims().end());
  Dims wanted = input_.dims;
  Array fit = samples.cast(DType::float32);
  if (is_image(given) && is_image(wanted)) {
    for (const int axis : {0, 1}) wanted[axis] = wanted[axis] < 0 ? given[axis] : wanted[axis];
    fit = fit_images(fit, wanted[0], wanted[1], wanted.size() == 3 ? wanted[2] : 1);
  } else if (std::ranges::count(wanted, -1) > 0 || element_count(wanted) != element_count(given)) {
    reject("the feature extractor ", options_.model, " takes rows of shape ", wanted,
           ", but the samples have ", given);
  }
  const Dataset rows = with_dims(data::from_arrays({{input_.name, std::move(fit)}}), 0, wanted);
  if (pixels_ || has_range(options_)) return data::with_pixel_range(rows, {});
  // Other samples go in as they are, whatever their values suggest.
  return input_.pixels ? data::with_pixel_range(rows, *input_.pixels) : rows;
}

Predictions Extractor::predict(const Dataset& samples) const {
  return model_->predict(samples, has_output(*model_, options_.layer) ? std::vector<std::string>()
                                                                      : std::vector{options_.layer});
}

Matrix Extractor::probabilities_in(const Predictions& predictions) const {
  if (has_output(*model_, "probabilities")) return pooled(predictions["probabilities"]);
  Matrix rows = pooled(predictions.arrays.front().array);
  for (std::int64_t row = 0; options_.from_logits && row < rows.rows(); ++row) apply_softmax(rows[row]);
  return rows;
}

Extractor::Reading Extractor::read(const Array& samples) const {
  const Predictions predictions = predict(fitted(samples));
  return {pooled(predictions[options_.layer]), classifies_ ? probabilities_in(predictions) : Matrix()};
}

}  // namespace lockstep::detail::inline libestimators

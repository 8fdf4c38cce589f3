#include "models/gan/extractor.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lockstep/detail/pictures.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kTrialSide = 128;  // for a model that takes any size

Predictor load(const FeatureExtractor& options, const RunConfig& run) {
  if (options.max_samples < 2) reject("expected max_samples of 2 or more, found ", options.max_samples);
  return Predictor::load(options.model,
                         {.device = run.device, .quiet = true, .communicator = run.communicator});
}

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
  for (double& value : logits) total += value = std::exp(value - largest);
  for (double& value : logits) value /= total;
}

bool is_distribution(std::span<const double> values) {
  return values.size() > 1 && std::ranges::min(values) >= 0 &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 1e-4;
}

}  // namespace

Extractor::Extractor(FeatureExtractor options, const RunConfig& config)
    : options_(std::move(options)), model_(load(options_, config)) {
  located(cat("the feature extractor ", options_.model), [&] {
    const std::vector<data::Column> inputs = model_.inputs();
    if (inputs.size() != 1 || inputs.front().is_text || !is_floating(inputs.front().dtype))
      reject("expected a model with one real-valued input, for the samples");
    input_ = inputs.front();
    if (options_.layer.empty())
      options_.layer = has_output(model_, "logits") ? "logits" : model_.outputs().front();
    Dims trial = input_.dims;
    std::ranges::replace(trial, -1, kTrialSide);
    trial.insert(trial.begin(), 1);
    classifies_ = is_distribution(probabilities_in(predict(Array(DType::float32, trial)))[0]);
  });
}

void Extractor::check_fit(const Dims& sample) const {
  Dims one = sample;
  one.insert(one.begin(), 1);
  fitted(Array(DType::float32, one));
}

Array Extractor::fitted(const Array& samples) const {
  const Dims given(samples.dims().begin() + 1, samples.dims().end());
  Dims wanted = input_.dims;
  Array fit = samples.cast(DType::float32);
  if (is_picture(given) && is_picture(wanted)) {
    for (const int axis : {0, 1}) wanted[axis] = wanted[axis] < 0 ? given[axis] : wanted[axis];
    fit = fit_pictures(fit, wanted[0], wanted[1], wanted.size() == 3 ? wanted[2] : 1);
  } else if (std::ranges::count(wanted, -1) > 0 || element_count(wanted) != element_count(given)) {
    reject("the feature extractor ", options_.model, " takes rows of shape ", wanted,
           ", but the samples have ", given);
  }
  wanted.insert(wanted.begin(), samples.dims().front());
  Array scaled(DType::float32, wanted);
  std::ranges::transform(fit.values<float>(), scaled.values<float>().begin(), [&](float value) {
    return static_cast<float>(options_.black + value * (options_.white - options_.black));
  });
  return scaled;
}

Predictions Extractor::predict(const Array& samples) const {
  return model_.predict(data::from_arrays({{input_.name, samples}}), has_output(model_, options_.layer)
                                                                         ? std::vector<std::string>()
                                                                         : std::vector{options_.layer});
}

Matrix Extractor::probabilities_in(const Predictions& predictions) const {
  if (has_output(model_, "probabilities")) return pooled(predictions["probabilities"]);
  Matrix rows = pooled(predictions.arrays.front().array);
  for (std::int64_t row = 0; options_.from_logits && row < rows.rows(); ++row) apply_softmax(rows[row]);
  return rows;
}

Extractor::Reading Extractor::read(const Array& samples) const {
  const Predictions predictions = predict(fitted(samples));
  return {pooled(predictions[options_.layer]), classifies_ ? probabilities_in(predictions) : Matrix()};
}

}  // namespace lockstep::detail

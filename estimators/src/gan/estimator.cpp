#include <algorithm>
#include <cmath>
#include <set>

#include "gan/gan_graph.h"
#include "gan/quality.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/gan_pixels.h"
#include "lockstep/detail/input_learner.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

void check(const GanOptions& options) {
  for (const auto& [name, value] :
       {std::pair{"noise_size", options.noise_size}, {"discriminator_steps", options.discriminator_steps}}) {
    if (value < 1) reject("expected a ", name, " of 1 or more, found ", value);
  }
  for (const auto& [name, value] : {std::pair{"mismatch_weight", options.mismatch_weight},
                                    {"generator_average", options.generator_average}}) {
    if (!(value >= 0 && value < 1)) reject("expected a ", name, " in [0, 1), found ", value);
  }
  for (const auto& [name, value] : {std::pair{"interpolation_weight", options.interpolation_weight},
                                    {"auxiliary_weight", options.auxiliary_weight},
                                    {"gradient_penalty", options.gradient_penalty},
                                    {"r1_penalty", options.r1_penalty},
                                    {"weight_clip", options.weight_clip}}) {
    if (!(value >= 0 && std::isfinite(value))) reject("expected 0 or more for ", name, ", found ", value);
  }
  std::set<std::string> seen;
  for (const std::string& name : options.classes) {
    if (!seen.insert(name).second) reject("two classes are named '", name, "'");
  }
  if (options.auxiliary_weight == 0) return;
  if (options.classes.empty()) reject("an auxiliary_weight needs classes");
  if (options.classes.size() == 1) reject("an auxiliary_weight would do nothing with one class; remove it");
  if (options.mismatch_weight > 0)
    reject("an auxiliary classifier is not told the class, so it can have no mismatch_weight");
}

struct Gan {
  GanDesign design;
  GanOptions options;
  std::shared_ptr<const Extractor> extractor;  ///< null if there is none

  EstimatorSpec operator()(const Scope& scope, const Features& features, const Features& /*labels*/) const {
    const auto graph = std::make_shared<GanGraph>(scope, features, design, options);
    const Tensor fake = graph->generate();
    if (scope.mode() == Mode::predict) return prediction(fake, features);
    return scope.mode() == Mode::eval ? evaluation(*graph, fake) : training(graph, fake);
  }

  Tensor on_data_scale(const Tensor& sample) const { return options.pixels ? (sample + 1) * 0.5 : sample; }

  EstimatorSpec prediction(const Tensor& fake, const Features& features) const {
    EstimatorSpec spec{.predictions = {{options.sample, on_data_scale(fake)}},
                       .class_names = options.classes};
    if (!options.classes.empty())
      spec.predictions.emplace_back("class_ids",
                                    reshape(cast(features[kLabel], DType::int64), {Dim::batch()}));
    return spec;
  }

  EstimatorSpec evaluation(GanGraph& graph, const Tensor& fake) const {
    const auto of_rows = [](const Tensor& loss) { return metrics::mean(broadcast_to(loss, {Dim::batch()})); };
    EstimatorSpec spec{.loss = graph.discriminator_loss(graph.real(), fake)};
    const Tensor real_samples = on_data_scale(graph.real());
    const Tensor fake_samples = on_data_scale(fake);
    spec.metrics = {
        {"discriminator_loss", of_rows(spec.loss)},
        {"generator_loss", of_rows(graph.generator_loss(graph.real(), fake))},
        {kDiversity, diversity(graph.real(), fake, graph.generate())},
        {"sliced_wasserstein_distance", sliced_wasserstein(real_samples, fake_samples, options.pixels)}};
    if (extractor) spec.metrics.merge(feature_metrics(extractor, real_samples, fake_samples));
    return spec;
  }

  EstimatorSpec training(const std::shared_ptr<GanGraph>& graph, const Tensor& generated) const {
    const Tensor real = graph->augmented(graph->real());
    const Tensor fake = graph->augmented(generated);
    return {.phases = {{kDiscriminator, [=] { return graph->discriminator_loss(real, fake); },
                        options.discriminator_optimizer, kDiscriminator,
                        [=] { graph->after_discriminator_update(); }},
                       {kGenerator, [=] { return graph->generator_loss(real, fake); },
                        options.generator_optimizer, kGenerator}}};
  }
};

/// Brings real samples that are pixels to [0, 1].
struct GanInputs final : InputLearner {
  explicit GanInputs(const GanOptions& options) : feature(options.sample), are_pixels(options.pixels) {}
  std::shared_ptr<const InputLearner> learner() const { return std::make_shared<GanInputs>(*this); }

  Dataset prepare(const Dataset& dataset) const override {
    const std::vector<data::Column>& columns = dataset.source()->columns();
    const auto samples = std::ranges::find(columns, feature, &data::Column::name);
    // Data that lacks the feature is left for the model to refuse.
    if (!are_pixels || samples == columns.end() ||
        (samples->pixels == kUnitPixels && is_floating(samples->dtype)))
      return dataset;
    return with_unit_pixels(dataset, static_cast<int>(samples - columns.begin()),
                            ", and other data needs GanOptions::pixels = false");
  }

  bool fixes_range_of(const ModelInput& input) const override { return input.column.name == feature; }

  std::string feature;
  bool are_pixels;
};

GanDesign fixed_design(GanNetworks networks) {
  return [networks = std::move(networks)](const Shape& /*samples*/) { return networks; };
}

}  // namespace

ModelFn gan_model_fn(GanDesign design, const GanOptions& options, const RunConfig& config) {
  check(options);
  Gan gan{std::move(design), options};
  if (!options.feature_extractor.model.empty())
    gan.extractor = std::make_shared<Extractor>(options.feature_extractor, config, options.pixels);
  return gan;
}

}  // namespace detail::inline libestimators

GanEstimator::GanEstimator(GeneratorFn generator_fn, DiscriminatorFn discriminator_fn,
                           const GanOptions& options, const RunConfig& config)
    : GanEstimator(detail::gan_model_fn(
                       detail::fixed_design({{std::move(generator_fn)}, {std::move(discriminator_fn)}}),
                       options, config),
                   options, config) {}

GanEstimator::GanEstimator(ModelFn model_fn, const GanOptions& options, const RunConfig& config)
    : Estimator(std::move(model_fn), config, detail::GanInputs(options)) {}

Array GanEstimator::generate(std::int64_t count) const {
  return std::move(predict(detail::empty_rows(count)).arrays.front().array);
}

Dataset labels_as_features(const Dataset& dataset) { return detail::with_labels(dataset, {}); }

}  // namespace lockstep

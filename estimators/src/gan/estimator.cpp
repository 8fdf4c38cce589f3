#include <set>

#include "gan/gan_graph.h"
#include "gan_quality/quality.h"
#include "lockstep/detail/gan_inputs.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

void check_training(const GanOptions& options) {
  for (const auto& [name, value] : {std::pair{"noise_size", options.noise_size},
                                    {"discriminator_steps", options.discriminator_steps},
                                    {"penalty_every", options.penalty_every}}) {
    if (value < 1) reject("expected a ", name, " of 1 or more, found ", value);
  }
  require_share("mismatch_weight", options.mismatch_weight);
  require_share("generator_average", options.generator_average);
  require_weights({{"interpolation_weight", options.interpolation_weight},
                   {"auxiliary_weight", options.auxiliary_weight},
                   {"gradient_penalty", options.gradient_penalty},
                   {"r1_penalty", options.r1_penalty},
                   {"r2_penalty", options.r2_penalty},
                   {"matching_penalty", options.matching_penalty},
                   {"weight_clip", options.weight_clip}});
  if (options.penalty_every > 1 &&
      options.gradient_penalty + options.r1_penalty + options.r2_penalty + options.matching_penalty == 0)
    reject("penalty_every would do nothing, since the discriminator has no penalty");
  const gan::Augmentation& changes = options.augmentation;
  if (options.adaptive_augmentation && !changes.color && !changes.translation && !changes.cutout)
    reject("adaptive_augmentation would do nothing, since `augmentation` names no change");
  check_loss_terms(options.loss_terms);
}

void check_classes(const GanOptions& options) {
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
    if (scope.mode() == Mode::predict) return prediction(graph->on_data_scale(fake), features);
    return scope.mode() == Mode::eval ? evaluation(*graph, fake) : training(graph, fake);
  }

  EstimatorSpec prediction(const Tensor& fake, const Features& features) const {
    EstimatorSpec spec{.predictions = {{options.sample, fake}}, .class_names = options.classes};
    if (!options.classes.empty())
      spec.predictions.emplace_back("class_ids",
                                    reshape(cast(features[kLabel], DType::int64), {Dim::batch()}));
    return spec;
  }

  EstimatorSpec evaluation(GanGraph& graph, const Tensor& fake) const {
    const auto of_rows = [](const Tensor& loss) { return metrics::mean(broadcast_to(loss, {Dim::batch()})); };
    const GanGraph::Sample real = graph.augment(graph.real()), generated = graph.augment(fake);
    EstimatorSpec spec{.loss = graph.discriminator_loss(real, generated)};
    const Tensor real_samples = graph.on_data_scale(graph.real());
    const Tensor fake_samples = graph.on_data_scale(fake);
    spec.metrics = {
        {"discriminator_loss", of_rows(spec.loss)},
        {"generator_loss", of_rows(graph.generator_loss(real, generated))},
        {kDiversity, diversity(graph.real(), fake, graph.generate())},
        {"sliced_wasserstein_distance", sliced_wasserstein(real_samples, fake_samples, options.pixels)}};
    if (extractor) spec.metrics.merge(feature_metrics(extractor, real_samples, fake_samples));
    return spec;
  }

  EstimatorSpec training(const std::shared_ptr<GanGraph>& graph, const Tensor& generated) const {
    const GanGraph::Sample real = graph->augment(graph->real());
    const GanGraph::Sample fake = graph->augment(generated);
    EstimatorSpec spec{.phases = {{kDiscriminator, [=] { return graph->discriminator_loss(real, fake); },
                                   options.discriminator_optimizer, kDiscriminator,
                                   [=] { graph->after_discriminator_update(); }}}};
    if (options.penalty_every > 1) {
      spec.phases.push_back({.name = "penalty",
                             .loss = [=] { return graph->lazy_penalties(real, fake); },
                             .after_update = [=] { graph->clip_discriminator(); },
                             .every = options.penalty_every,
                             .shares_optimizer_with = kDiscriminator});
    }
    spec.phases.push_back({kGenerator, [=] { return graph->generator_loss(real, fake); },
                           options.generator_optimizer, kGenerator});
    return spec;
  }
};

GanDesign fixed_design(GanNetworks networks) {
  return [networks = std::move(networks)](const Shape& /*samples*/) { return networks; };
}

}  // namespace

ModelFn gan_model_fn(GanDesign design, const GanOptions& options, const RunConfig& config) {
  check_training(options);
  check_classes(options);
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
    : Estimator(std::move(model_fn), config,
                detail::GanInputs({options.sample}, options.pixels,
                                  ", and other data needs GanOptions::pixels = false")) {}

Array GanEstimator::generate(std::int64_t count) const {
  return std::move(predict(detail::empty_rows(count)).arrays.front().array);
}

Dataset labels_as_features(const Dataset& dataset) { return detail::with_labels(dataset, {}); }

}  // namespace lockstep

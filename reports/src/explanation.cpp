#include "lockstep/explanation.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lockstep/detail/explained_step.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/text_table.h"
#include "plot.h"

namespace lockstep {
namespace {

using detail::bytes_text;
using detail::cat;
using detail::ExplainedStep;
using detail::KernelReport;
using detail::LayerRecord;
using detail::text_table;
using Row = detail::TableRow;

struct Totals {
  std::int64_t trainable = 0, other = 0, collectives = 0, collective_bytes = 0, launches = 0, bytes = 0;
};

Totals totals_of(const ExplainedStep& step) {
  Totals totals;
  for (const LayerRecord& layer : step.layers) {
    totals.trainable += layer.trainable_parameters;
    totals.other += layer.other_parameters;
  }
  for (const KernelReport& kernel : step.plan.kernels) {
    totals.launches += kernel.launches;
    totals.bytes += kernel.bytes;
    if (!kernel.collective) continue;
    ++totals.collectives;
    totals.collective_bytes += kernel.bytes;
  }
  return totals;
}

std::string flops_text(double flops) {
  for (const char* unit : {"", " k", " M", " G"}) {
    if (flops < 999.5) return cat(detail::rounded_text(flops, 3), unit);
    flops /= 1000;
  }
  return cat(detail::rounded_text(flops, 3), " T");
}

std::string layers_text(const ExplainedStep& step) {
  std::vector<Row> rows = {{"layer", "type", "output", "parameters"}};
  for (const LayerRecord& layer : step.layers) {
    rows.push_back({layer.path, layer.type, to_string(layer.output),
                    cat(layer.trainable_parameters + layer.other_parameters)});
  }
  const Totals totals = totals_of(step);
  return cat(text_table(rows), "\nParameters: ", totals.trainable, " trainable, ", totals.other,
             " not trainable\n");
}

std::string kernels_text(const std::vector<Explanation::Kernel>& kernels) {
  std::vector<Row> rows = {{"kernel", "device", "implementation", "FLOPs", "bytes", "layer", "ops"}};
  for (const Explanation::Kernel& kernel : kernels) {
    rows.push_back({cat(kernel.name, kernel.once ? " (once)" : ""), kernel.device, kernel.implementation,
                    flops_text(kernel.flops), bytes_text(kernel.bytes),
                    cat(kernel.layer, kernel.gradient ? " (gradient)" : ""), detail::join(kernel.ops)});
  }
  return text_table(rows);
}

std::string summary_text(const ExplainedStep& step) {
  const Totals totals = totals_of(step);
  std::string text = cat("Kernels: ", step.plan.kernels.size(), "\nLaunches: ", totals.launches,
                         "\nBytes read and written: ", bytes_text(totals.bytes),
                         "\nFLOPs: ", flops_text(step.rank_flops[step.rank.index]));
  if (step.rank.count > 1) {
    const auto percent = [&](double flops) {
      return detail::rounded_text(100 * flops / step.single_rank_flops, 3);
    };
    const auto [least, most] = std::ranges::minmax(step.rank_flops);
    text += cat(" on this rank; each of the ", step.rank.count, " does ", percent(least),
                least == most ? "" : "% to " + percent(most), "% of the ", flops_text(step.single_rank_flops),
                " of a single rank");
  }
  text += cat("\nCollectives: ", totals.collectives, ", of ", bytes_text(totals.collective_bytes),
              " in all\nArena: ", bytes_text(step.plan.arena_bytes),
              "\nFallbacks:", step.plan.fallbacks.empty() ? " none\n" : "\n");
  for (const detail::Fallback& fallback : step.plan.fallbacks) text += cat("  ", fallback, '\n');
  return text;
}

}  // namespace

std::vector<Explanation::Layer> Explanation::layers() const {
  std::vector<Layer> layers;
  layers.reserve(step_->layers.size());
  for (const LayerRecord& layer : step_->layers)
    layers.push_back(
        {layer.path, layer.type, layer.output, layer.trainable_parameters, layer.other_parameters});
  return layers;
}

std::vector<Explanation::Kernel> Explanation::kernels() const {
  std::vector<Kernel> kernels;
  std::map<std::string, int> numbers;
  for (const KernelReport& kernel : step_->plan.kernels) {
    const int signature =
        numbers.try_emplace(kernel.signature, static_cast<int>(numbers.size())).first->second;
    kernels.push_back({kernel.name, kernel.device, kernel.implementation, kernel.layer, kernel.ops, signature,
                       kernel.flops, kernel.bytes, kernel.backward, kernel.collective, kernel.once});
  }
  return kernels;
}

std::vector<Explanation::Fallback> Explanation::fallbacks() const {
  std::vector<Fallback> fallbacks;
  fallbacks.reserve(step_->plan.fallbacks.size());
  for (const detail::Fallback& fallback : step_->plan.fallbacks)
    fallbacks.push_back(
        {fallback.kind == detail::Fallback::Kind::host ? "host" : "gather", fallback.op, fallback.layer});
  return fallbacks;
}

std::int64_t Explanation::arena_bytes() const { return step_->plan.arena_bytes; }

std::string Explanation::dot() const { return detail::plot_of(step_->graph, step_->layers); }

std::string Explanation::text() const {
  const ExplainedStep& step = *step_;
  return cat(layers_text(step), "\nThe ", step.mode, " step on rank ", step.rank.index, " of ",
             step.rank.count, ", with ", step.own_rows, " of the batch's ", step.batch, " rows:\n\n",
             kernels_text(kernels()), '\n', summary_text(step));
}

std::string Explanation::json() const {
  using Json = nlohmann::ordered_json;
  const ExplainedStep& step = *step_;
  Json layers = Json::array();
  for (const LayerRecord& layer : step.layers) {
    layers.push_back({{"name", layer.path},
                      {"type", layer.type},
                      {"output_shape", detail::dims_of(detail::at_batch(layer.output, step.batch))},
                      {"trainable_parameters", layer.trainable_parameters},
                      {"other_parameters", layer.other_parameters}});
  }
  Json kernels = Json::array();
  Json collectives = Json::array();
  for (const Kernel& kernel : this->kernels()) {
    kernels.push_back({{"name", kernel.name},
                       {"device", kernel.device},
                       {"implementation", kernel.implementation},
                       {"layer", kernel.layer},
                       {"signature", kernel.signature},
                       {"gradient", kernel.gradient},
                       {"collective", kernel.collective},
                       {"once", kernel.once},
                       {"ops", kernel.ops},
                       {"flops", kernel.flops},
                       {"bytes", kernel.bytes}});
    if (kernel.collective)
      collectives.push_back({{"name", kernel.name}, {"layer", kernel.layer}, {"bytes", kernel.bytes}});
  }
  Json fallbacks = Json::array();
  for (const Fallback& fallback : this->fallbacks())
    fallbacks.push_back({{"kind", fallback.kind}, {"op", fallback.op}, {"layer", fallback.layer}});
  return Json{{"mode", step.mode},
              {"batch_size", step.batch},
              {"ranks", step.rank.count},
              {"rank", step.rank.index},
              {"trainable_parameters", totals_of(step).trainable},
              {"flops", step.rank_flops[step.rank.index]},
              {"flops_per_rank", step.rank_flops},
              {"single_rank_flops", step.single_rank_flops},
              {"launches", totals_of(step).launches},
              {"bytes", totals_of(step).bytes},
              {"arena_bytes", step.plan.arena_bytes},
              {"layers", layers},
              {"kernels", kernels},
              {"collectives", collectives},
              {"fallbacks", fallbacks}}
      .dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep

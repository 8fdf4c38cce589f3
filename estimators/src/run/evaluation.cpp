#include "run/evaluation.h"

#include <cmath>

#include "lockstep/detail/log.h"
#include "run/runner.h"

namespace lockstep::detail {

Evaluation::Evaluation(const ModelFn& model_fn, const Dataset& dataset,
                       const std::vector<ModelInput>& features)
    : data_(conform(in_order(dataset), features)), traced_(trace_eval(model_fn, data_.inputs())) {
  check_ids(traced_.graph, data_);
}

void Evaluation::read_through(Rank rank) const {
  const std::int64_t count = batches_until_epoch(data_.dataset, {}, 1);
  BatchStream stream(data_.dataset, inputs_read(traced_.graph, data_.columns), rank, 0, {}, count);
  for (std::int64_t index = 0; index < count; ++index) stream.next();
}

Metrics Evaluation::run(Session& session, std::int64_t step) const {
  session.restore(variables_read(traced_.graph), Session::Others::ignore);
  std::vector<Array> totals;
  for (const Tensor& state : traced_.graph.outputs())
    totals.emplace_back(DType::float64, dims_of(state.shape()));
  Runner(session, traced_.graph, data_.columns)
      .run_epoch(data_, [&](const Batch& /*batch*/, std::span<const View> states) {
        for (std::size_t index = 0; index < totals.size(); ++index) {
          const double* term = states[index].as<double>();
          for (double& total : totals[index].values<double>()) total += *term++;
        }
      });

  Metrics results;
  results["global_step"] = static_cast<double>(step);
  auto next = totals.begin();
  for (const auto& [name, metric] : traced_.metrics) {
    results[name] = metric.result({next, next + std::ssize(metric.state)});
    next += std::ssize(metric.state);
    if (!std::isfinite(results[name]) && session.is_first()) warn("the metric '", name, "' is not finite");
  }
  return results;
}

}  // namespace lockstep::detail

#include "execution/explaining.h"

#include "lockstep/detail/runner.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtrain {
namespace {

double total_flops(const PlanReport& plan) {
  double flops = 0;
  for (const KernelReport& kernel : plan.kernels) flops += kernel.flops;
  return flops;
}

std::optional<Placement> placement_of(Rank rank, int hosts) {
  if (rank.count == 1) return std::nullopt;
  const int on_host = rank.count % hosts == 0 ? rank.count / hosts : 1;
  return Placement{{rank.index % on_host, on_host}, {rank.index / on_host, rank.count / on_host}};
}

}  // namespace

Explanation explain(ExplainedStep step, const Graph& graph, const std::vector<ModelInput>& inputs,
                    Target target, const ExplainOptions& options) {
  step.rank = {options.rank, options.ranks == 0 ? target.rank.count : options.ranks};
  if (step.rank.index < 0 || step.rank.index >= step.rank.count) {
    reject("there is no rank ", step.rank.index, " among ", step.rank.count);
  }
  if (options.hosts < 0 || options.hosts > step.rank.count) {
    reject("cannot spread ", counted(step.rank.count, "rank"), " over ", counted(options.hosts, "host"));
  }
  const int hosts_of_run =
      options.ranks == 0 ? target.exchange.placement.value_or(Placement{}).host.count : 1;
  const int hosts = options.hosts == 0 ? hosts_of_run : options.hosts;
  target.fit_grain_to(graph);
  const auto compile_for = [&](Rank rank) {
    target.rank = rank;
    target.exchange.placement = placement_of(rank, target.device->stream().device ? rank.count : hosts);
    PlanReport plan = Program(graph, feed_keys(graph, inputs), target, nullptr).compile(step.batch);
    target.options.switches.dump_dir.clear();  // the dump is of the first plan, the one that is shown
    return plan;
  };
  const auto rows_of = [&](Rank rank) {
    return BatchShare{rank, target.share().grain}.rows(step.batch).size();
  };
  step.graph = graph;
  step.own_rows = rows_of(step.rank);
  step.plan = compile_for(step.rank);
  step.single_rank_flops = total_flops(step.rank.count == 1 ? step.plan : compile_for({}));

  // Ranks with as many rows do as much work, so a few plans stand for all.
  std::map<std::int64_t, double> flops_by_rows = {{step.own_rows, total_flops(step.plan)}};
  for (Rank rank{0, step.rank.count}; rank.index < rank.count; ++rank.index) {
    const auto [known, fresh] = flops_by_rows.try_emplace(rows_of(rank));
    if (fresh) known->second = total_flops(compile_for(rank));
    step.rank_flops.push_back(known->second);
  }
  return Explanation(std::make_shared<ExplainedStep>(std::move(step)));
}

}  // namespace lockstep::detail::inline libtrain

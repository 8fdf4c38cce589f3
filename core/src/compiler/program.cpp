#include "lockstep/detail/program.h"

#include <algorithm>
#include <list>

#include "compiler/plan.h"
#include "lockstep/detail/ops/probes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {

struct Program::State {
  Graph graph;
  std::vector<std::string> inputs;
  Target target;
  std::shared_ptr<VariableStore> variables;
  Probes probes{graph};
  Arenas arenas;
  std::list<std::pair<std::int64_t, Plan>> plans;  ///< by batch size, the latest used first
};

Program::Program(Graph graph, std::vector<std::string> inputs, Target target,
                 std::shared_ptr<VariableStore> variables)
    : state_(new State{std::move(graph), std::move(inputs), std::move(target), std::move(variables)}) {}

Program::~Program() = default;

Plan& Program::plan_for(std::int64_t batch) {
  auto& plans = state_->plans;
  const auto cached = std::ranges::find_if(plans, [&](const auto& entry) { return entry.first == batch; });
  if (cached != plans.end()) {
    plans.splice(plans.begin(), plans, cached);
  } else {
    if (batch < 1) reject("expected a batch size of 1 or more, found ", batch);
    // Without a store the program is only explained, with the layout that a store would get.
    const VariableLayout layout =
        state_->variables ? state_->variables->layout() : plan_layout(state_->graph, state_->target);
    plans.emplace_front(batch, Plan(detail::compile(state_->graph, batch, state_->target, layout),
                                    state_->inputs, state_->target, state_->variables));
    if (plans.size() > kCachedPlans) plans.pop_back();
    ++compilations_;
  }
  return plans.front().second;
}

PlanReport Program::compile(std::int64_t batch) { return report_of(plan_for(batch).compiled()); }

void Program::prepare(std::int64_t batch) { plan_for(batch).prepare(state_->arenas); }

std::span<const View> Program::run(std::int64_t batch, std::span<const Array* const> feeds,
                                   Communicator* communicator, const RunHooks& hooks) {
  if (feeds.size() != state_->inputs.size()) {
    fail("a program of ", state_->inputs.size(), " inputs was fed ", feeds.size());
  }
  return state_->probes.report(plan_for(batch).run(feeds, state_->arenas, communicator, hooks),
                               state_->target.rank.index == 0);
}

}  // namespace lockstep::detail::inline libcore

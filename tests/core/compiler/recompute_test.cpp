#include "lockstep/recompute.h"

#include "layers/traced.h"

namespace lockstep::test {
namespace {

struct Network {
  Traced traced;
  Graph graph;

  /// With `penalty`, the loss is on a gradient, so that the recomputed copies are differentiated in turn.
  Network(bool recomputes, int blocks, std::int64_t side = 4, bool penalty = false) {
    const Tensor x = traced.input("x", {kB, side, side, 3});
    Tensor y = x;
    for (int index = 0; index < blocks; ++index) {
      const auto block = [&](const Scope& scope) { return residual_block(scope, y); };
      const Scope scope = traced.root().in_unique("block");
      y = recomputes ? recompute(scope, block) : block(scope);
    }
    graph = traced.with_gradients(penalty ? gradients(sum(y * y), {x})[0] : y, x);
  }

  Outcome after_two_steps(const Machine& machine) const {
    return run(graph, traced.feed(graph, 5), machine, 2);
  }
};

std::int64_t count_of(const PlanReport& plan, std::string_view op) {
  return count_kernels(plan, [&](const KernelReport& kernel) { return has_op(kernel, op); });
}

// The blocks have dropout and moving statistics, and the outcome has the gradients and the variables.
TEST(Recompute, ChangesNoResult) {
  const Network plain(false, 3);
  const Network saving(true, 3);
  for (const Machine& machine : {judge(), Machine{}, Machine{.ranks = 3}})
    EXPECT_TRUE(close(saving.after_two_steps(machine).all(), plain.after_two_steps(machine).all(), 1e-6));
  const Machine mixed{.options = {.precision = Precision::mixed_bfloat16}};
  EXPECT_TRUE(close(saving.after_two_steps(mixed).all(), plain.after_two_steps(mixed).all(), 1e-3));
}

TEST(Recompute, ChangesNoSecondDerivative) {
  EXPECT_TRUE(close(Network(true, 2, 3, true).after_two_steps({.ranks = 2}).all(),
                    Network(false, 2, 3, true).after_two_steps({}).all(), 1e-3));
}

TEST(Recompute, RepeatsTheActivationsButNoCollective) {
  const PlanReport plain = explain(Network(false, 3).graph, 6, {.ranks = 3});
  const PlanReport saving = explain(Network(true, 3).graph, 6, {.ranks = 3});
  for (const char* op : {"conv2d", "random"}) EXPECT_EQ(count_of(saving, op), 2 * count_of(plain, op)) << op;
  EXPECT_EQ(count_of(plain, "conv2d"), 6);
  EXPECT_EQ(count_of(saving, "moments"), count_of(plain, "moments"));
  EXPECT_EQ(count_kernels(saving, &KernelReport::collective),
            count_kernels(plain, &KernelReport::collective));
}

TEST(Recompute, CutsTheArena) {
  for (const int ranks : {1, 3}) {
    EXPECT_LT(explain(Network(true, 16, 16).graph, 48, {.ranks = ranks}).arena_bytes,
              explain(Network(false, 16, 16).graph, 48, {.ranks = ranks}).arena_bytes * 35 / 100);
  }
}

TEST(Recompute, TakesSeveralResultsLoopsAndNestedBlocks) {
  const auto outcome = [](bool recomputes) {
    const Traced traced;
    const Tensor x = traced.input("x", {kB, 3, 2});
    const auto inner = [&](const Scope& scope) {
      return layers::lstm(scope, x, {.units = 2, .return_sequences = true}).output;
    };
    const auto outer = [&](const Scope& scope) {
      const Tensor h = recomputes ? recompute(scope, inner) : inner(scope);
      return Tensors{tanh(h), sin(h * x)};
    };
    const Tensors both = recomputes ? recompute(traced.root(), outer) : outer(traced.root());
    const Graph graph = traced.with_gradients(both[0] * both[1], x);
    return run(graph, traced.feed(graph, 4), {.ranks = 3}).all();
  };
  EXPECT_TRUE(close(outcome(true), outcome(false), 1e-6));
}

}  // namespace
}  // namespace lockstep::test

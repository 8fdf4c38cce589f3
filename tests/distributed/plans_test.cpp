// Real layers and optimizers on ranks that are threads: what their plans exchange, and that they train as one
// rank does.

#include <algorithm>

#include "lockstep/detail/devices.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/layers.h"
#include "lockstep/optimizers.h"
#include "support/harness.h"
#include "support/rejects.h"
#include "support/thread_communicator.h"

namespace lockstep::test {
namespace {

using Model = std::function<Tensor(const Scope&)>;

/// One step of training, from the model's own first values.
struct Training {
  Training(const Model& model, const Optimizer& optimizer, std::int64_t batch) {
    const auto trace = std::make_shared<Trace>(Mode::train);
    const Scope root = trace->root();
    const Tensor loss = model(root.in("net"));
    optimizer.minimize(root.in("optimizer"), loss, root.in("net").variables());
    graph = Graph({loss}, trace->updates());
    feed = random_feed(graph, batch);
    const Graph initialization = trace->initialization();
    const Arrays first = run(Graph(initialization.results()), {}).outputs;
    for (std::size_t at = 0; at < first.size(); ++at)
      feed.variables[initialization.updates()[at].variable] = first[at];
    if (feed.inputs.contains("ids")) feed.inputs["ids"] = random_array(DType::int64, {batch, 3}, 1, 0, 10);
  }

  /// Returns the plan of rank 0.
  PlanReport expect_same_as_one_rank(int ranks, int hosts) const {
    const Outcome outcome = run(graph, feed, {.ranks = ranks, .hosts = hosts}, 4);
    EXPECT_TRUE(outcome.all() == run(graph, feed, {}, 4).all()) << ranks << " on " << hosts;
    return outcome.report;
  }

  Graph graph;
  Feed feed;
};

Model perceptron(std::int64_t width, int depth) {
  return [=](const Scope& scope) {
    Tensor x = float_input("x", {kB, width});
    for (int layer = 0; layer < depth; ++layer)
      x = layers::dense(scope, x, {.units = width, .activation = "tanh"});
    return mean(square(x - 1));
  };
}

Model embedding(std::int64_t rows, bool partitioned) {
  return [=](const Scope& scope) {
    const Tensor vectors =
        layers::embedding(partitioned ? scope.partitioned() : scope, input("ids", {DType::int64, {kB, 3}}),
                          {.input_dim = rows, .output_dim = 4, .name = "table"});
    return mean(square(layers::dense(scope, vectors, {.units = 2}) - 1));
  };
}

std::int64_t count(const PlanReport& report, std::string_view kernel) {
  return std::ranges::count(report.kernels, kernel, &KernelReport::name);
}

std::int64_t bytes_exchanged(const PlanReport& report) {
  std::int64_t bytes = 0;
  for (const KernelReport& kernel : report.kernels) bytes += kernel.collective ? kernel.bytes : 0;
  return bytes;
}

double optimizer_flops(const PlanReport& report) {
  double flops = 0;
  for (const KernelReport& kernel : report.kernels)
    flops += kernel.layer.starts_with("optimizer") ? kernel.flops : 0;
  return flops;
}

TEST(SharedUpdates, EveryOptimizerTrainsAsOnOneRankAndGathersNothing) {
  for (const Optimizer& optimizer :
       {optimizers::sgd({.momentum = 0.9, .nesterov = true, .clipnorm = 0.05}),
        optimizers::adam({.amsgrad = true, .global_clipnorm = 0.1}),
        optimizers::adamw({.gradient_accumulation_steps = 2}), optimizers::adadelta({.clipvalue = 0.01}),
        optimizers::adagrad(), optimizers::rmsprop({.centered = true}),
        optimizers::ftrl({.l1_regularization_strength = 1e-3})}) {
    const Training training(perceptron(9, 2), optimizer, 21);
    EXPECT_EQ(count(training.expect_same_as_one_rank(3, 1), "gather_on_host"), 0);
    EXPECT_EQ(count(training.expect_same_as_one_rank(4, 2), "gather_on_host"), 0);
  }
}

TEST(SharedUpdates, DivideTheOptimizersWorkAmongTheRanksOfAHost) {
  const Training training(perceptron(64, 2), optimizers::adam(), 256);
  const auto share = [&](int ranks, int hosts) {
    return optimizer_flops(explain(training.graph, 256, {.ranks = ranks, .hosts = hosts})) /
           optimizer_flops(explain(training.graph, 256));
  };
  EXPECT_NEAR(share(4, 1), 0.25, 0.01);
  EXPECT_NEAR(share(4, 2), 0.5, 0.01);
  EXPECT_NEAR(share(4, 4), 1, 0.01);
  EXPECT_EQ(count(explain(training.graph, 256, {.ranks = 4, .hosts = 1}), "publish"), 1);
}

TEST(SharedUpdates, ARuleThatIsNotElementWiseIsReplicated) {
  const Optimizer unit_columns([](const Optimizer::Update& update) {
    const Tensor moved = update.variable.value() - update.gradient;
    update.variable.assign(moved / sqrt(sum(square(moved), {0}, true)));
  });
  const PlanReport report = Training(perceptron(9, 1), unit_columns, 21).expect_same_as_one_rank(3, 1);
  EXPECT_GT(count(report, "gather_on_host"), 0);
}

TEST(Overlap, EachGradientSetsOutBeforeTheNextIsComputed) {
  const Training training(perceptron(16, 4), optimizers::sgd(), 64);
  std::string order;
  for (const KernelReport& kernel : training.expect_same_as_one_rank(2, 2).kernels) {
    if (kernel.name == "matmul" && kernel.backward) order += 'm';
    if (kernel.name == "start_sum") order += '>';
    if (kernel.name == "finish") order += '<';
  }
  EXPECT_EQ(order, "mm>mm>mm>m>><<<<<");  // the biases fill a bucket of their own
}

TEST(Overlap, RowsTravelInsteadOfAGradientThatIsLarger) {
  const Training training(perceptron(32, 1), optimizers::sgd(), 5);
  const PlanReport few_rows = training.expect_same_as_one_rank(4, 2);
  EXPECT_EQ(count(few_rows, "start_gather"), 2);
  EXPECT_LT(bytes_exchanged(training.expect_same_as_one_rank(2, 2)), 32 * 32 * 4 / 4);
  EXPECT_EQ(count(explain(training.graph, 64, {.ranks = 2, .hosts = 2}), "start_gather"), 0);
  EXPECT_EQ(count(explain(training.graph, 5, {.ranks = 2, .hosts = 1}), "start_gather"), 0);
}

TEST(BatchNorm, SeparatePassesShareTheirCollectives) {
  const auto passes = [](int inputs) -> Model {
    return [inputs](const Scope& scope) {
      Tensor loss = constant(0);
      for (int pass = 0; pass < inputs; ++pass) {
        const Scope shared = scope.in("judge", Reuse::automatic);
        Tensor x = float_input(cat('x', pass), {kB, 3});
        for (int layer = 0; layer < 3; ++layer)
          x = layers::batch_norm(shared, layers::dense(shared, x, {.units = 3, .activation = "tanh"}));
        loss = loss + mean(softplus(x));
      }
      return loss;
    };
  };
  const Training one(passes(1), optimizers::sgd(), 9);
  const Training three(passes(3), optimizers::sgd(), 9);
  three.expect_same_as_one_rank(4, 2);
  EXPECT_EQ(count(explain(three.graph, 9, {.ranks = 2}), "all_reduce"),
            count(explain(one.graph, 9, {.ranks = 2}), "all_reduce"));
}

TEST(Threads, RepeatBitForBitAndAgreeWithOtherCountsWithinRounding) {
  const Model model = [](const Scope& scope) {
    const Tensor maps =
        layers::conv2d(scope, float_input("x", {kB, 12, 12, 16}), {.filters = 32, .kernel_size = 3});
    return mean(
        square(layers::dense(scope, layers::flatten(tanh(layers::batch_norm(scope, maps))), {.units = 8})));
  };
  const Training training(model, optimizers::sgd(), 8);
  const auto on = [&](int threads) {
    return run(training.graph, training.feed, {.threads = threads}, 3).all();
  };
  EXPECT_TRUE(on(2) == on(2));
  EXPECT_TRUE(close(on(2), on(1), 1e-5));
}

TEST(Partitioner, TrainsAsOnOneRankWithoutEverGatheringTheTable) {
  for (const Optimizer& optimizer :
       {optimizers::sgd({.learning_rate = 0.5}),
        optimizers::adagrad({.learning_rate = 0.1, .global_clipnorm = 0.1}),
        optimizers::ftrl({.learning_rate = 0.1}), optimizers::adamw({.clipnorm = 0.1})}) {
    const Training training(embedding(10, true), optimizer, 5);
    for (const int ranks : {3, 12}) {  // of twelve, some hold no row
      for (const Fallback& fallback : training.expect_same_as_one_rank(ranks, 3).fallbacks)
        ADD_FAILURE() << to_string(fallback);
    }
  }
}

TEST(Partitioner, TrafficAndMemoryDoNotGrowWithTheTable) {
  for (const bool partitioned : {false, true}) {
    const auto plan = [&](std::int64_t rows) {
      const auto trace = std::make_shared<Trace>(Mode::train);
      const Scope root = trace->root();
      const Tensor loss = embedding(rows, partitioned)(root.in("net"));
      optimizers::adagrad().minimize(root.in("optimizer"), loss, root.in("net").variables());
      return explain(Graph({loss}, trace->updates()), 8, {.ranks = 4, .hosts = 2});
    };
    EXPECT_EQ(bytes_exchanged(plan(100'000)), bytes_exchanged(plan(100'000'000)));
    EXPECT_EQ(plan(100'000).arena_bytes, plan(100'000'000).arena_bytes);
    EXPECT_EQ(count(plan(100'000), "all_gather"), 2);  // the ids and their gradients
  }
}

TEST(Partitioner, ARankHoldsItsRowsOfTheTableAndOfItsSlots) {
  const Training training(embedding(12, true), optimizers::adagrad(), 4);
  on_thread_ranks(3, [&](Communicator& ranks) {
    const Target target = make_target("cpu", 1, ranks.rank());
    VariableStore store(target.device);
    store.set_layout(plan_layout(training.graph, target), ranks);
    EXPECT_EQ(store.layout().partitioned.size(), 2U);
    for (const auto& variable : store.layout().partitioned) {
      const std::string& name = variable.first;
      store.declare(name, variable.second);
      EXPECT_EQ(store.held_bytes(name), byte_size(variable.second) / 3);
      EXPECT_TRUE(rejects([&] { store.read(name); }, {name, "partitioned over 3 ranks"}));
    }
  });
}

TEST(Partitioner, AnyOtherUseGathersTheVariableAndIsReported) {
  const Model dense = [](const Scope& scope) { return perceptron(5, 1)(scope.partitioned()); };
  const PlanReport report = Training(dense, optimizers::sgd(), 7).expect_same_as_one_rank(2, 1);
  ASSERT_FALSE(report.fallbacks.empty());
  EXPECT_TRUE(mentions(to_string(report.fallbacks[0]), {"'matmul' in net/dense", "partitioned"}));
}

}  // namespace
}  // namespace lockstep::test

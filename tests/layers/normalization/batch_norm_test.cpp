// Batch, ghost, group and instance norm against plain loops in float64.

#include <numbers>

#include "layers/normalization/by_hand.h"

namespace lockstep::test {
namespace {

using layers::BatchNormOptions;
using Layer = std::function<Tensor(const Scope&, const Tensor&)>;

Layer batch_norm(const BatchNormOptions& options = {}) {
  return [options](const Scope& scope, const Tensor& x) { return layers::batch_norm(scope, x, options); };
}

Shape batched(const Dims& dims) {
  Shape shape = shape_of(dims);
  shape.front() = kB;
  return shape;
}

Outcome outcome_of(const Layer& layer, const Array& x, const Machine& machine = {}, Mode mode = Mode::train) {
  const Traced traced(mode);
  const Graph graph = traced.graph({layer(traced.root(), input("x", {x.dtype(), batched(x.dims())}))});
  Feed feed = traced.feed(graph, x.dims().front());
  feed.inputs["x"] = x;
  return run(graph, feed, machine);
}

const std::vector<Machine>& machines() {
  static const std::vector<Machine> all = {judge(), {}, {.threads = 3}, {.ranks = 3}};
  return all;
}

void expect_groups(const Layer& layer, const Array& x, const std::function<std::int64_t(const Dims&)>& group,
                   double tolerance = 2e-5) {
  const Array expected = normalized_by_hand(x, group);
  for (const Machine& machine : machines()) {
    const Array found = outcome_of(layer, x, machine).outputs[0];
    ASSERT_EQ(found.dims(), x.dims());
    EXPECT_LE(largest_gap(found, expected), tolerance) << machine.device << machine.threads << machine.ranks;
  }
}

/// Also of the gradients and the moving statistics, against float64 on one rank.
void expect_same_on_ranks(const Layer& layer, const Dims& dims) {
  const auto outcome = [&](DType real, const Machine& machine) {
    const Traced traced(Mode::train, real);
    const Tensor x = traced.input("x", batched(dims));
    const Graph graph = traced.with_gradients(layer(traced.root(), x), x);
    return run(graph, traced.feed(graph, dims.front()), machine, 2);
  };
  const Arrays expected = outcome(DType::float64, judge()).all();
  for (const int ranks : {1, 3, 7}) {
    const Outcome found = outcome(DType::float32, {.ranks = ranks});
    EXPECT_TRUE(close(found.all(), expected, 2e-4)) << ranks << " ranks";
    EXPECT_TRUE(found.report.fallbacks.empty());
  }
}

Array values(Dims dims, double low = -2, double high = 2) {
  return random_array(DType::float32, std::move(dims), 5, low, high);
}

TEST(BatchNorm, WorksOnAnyAxisOfAnyRank) {
  for (Dims dims = {5, 3}; dims.size() <= 6; dims.push_back(2 + std::ssize(dims) % 2)) {
    for (std::int64_t axis = 1; axis < std::ssize(dims); ++axis) {
      SCOPED_TRACE(cat(dims, " on axis ", axis));
      expect_groups(batch_norm({.axis = axis}), values(dims), [&](const Dims& index) { return index[axis]; });
    }
  }
  expect_same_on_ranks(batch_norm({.axis = 2}), {5, 2, 3, 4});
  EXPECT_TRUE(
      rejects([] { outcome_of(batch_norm({.axis = 0}), values({4, 2})); }, {"axis 0", "the batch's"}));
}

TEST(BatchNorm, PredictsByTheMovingStatisticsOnAnyAxisAndBatchSize) {
  const Traced traced(Mode::predict);
  const Graph graph = traced.graph({batch_norm({.axis = 1})(traced.root(), traced.input("x", {kB, 2, 3}))});
  for (const std::int64_t batch : {1, 4}) {
    Feed feed = traced.feed(graph, batch);
    feed.variables["batch_normalization/moving_mean"] = floats({2}, {1, -1});
    feed.variables["batch_normalization/moving_variance"] = floats({2}, {3.999, 0.249});
    Array expected = feed.inputs["x"];
    for (std::int64_t at = 0; at < expected.size(); ++at)
      expected.set(at, at / 3 % 2 == 0 ? (expected.at(at) - 1) / 2 : (expected.at(at) + 1) * 2);
    for (const Machine& machine : machines())
      EXPECT_TRUE(close(run(graph, feed, machine).outputs, {expected}, 1e-6));
  }
}

TEST(BatchNorm, StatisticsAreStable) {
  Array huge(DType::float32, {4, 64, 64, 4});
  std::ranges::fill(huge.values<float>(), 0x1p64F);
  for (const Layer& layer : {batch_norm(), batch_norm({.num_virtual_batches = 2})}) {
    for (const Machine& machine : std::span(machines()).subspan(1)) {
      EXPECT_EQ(outcome_of(layer, huge, machine).outputs[0], Array(DType::float32, huge.dims()));
      EXPECT_EQ(outcome_of(layer, floats({1, 1}, {3e38}), machine).outputs[0], floats({1, 1}, {0}));
    }
  }
  const double reach = std::numbers::sqrt3;  // of a uniform spread of 1
  const Array far = values({600, 5, 4}, 1e4 - reach, 1e4 + reach);
  expect_groups(batch_norm(), far, [](const Dims& index) { return index[2]; }, 1e-3);
  expect_groups(
      batch_norm({.num_virtual_batches = 2}), far,
      [](const Dims& index) { return index[0] / 300 * 4 + index[2]; }, 1e-3);
}

TEST(GhostBatchNorm, NormalisesRunsOfTheGlobalBatch) {
  for (const Dims& dims : {Dims{12, 3}, Dims{12, 2, 2, 3}}) {
    for (const std::int64_t count : {1, 2, 3, 6}) {
      SCOPED_TRACE(cat(dims, " in ", count));
      const auto group = [&](const Dims& index) { return index[0] / (12 / count) * 3 + index.back(); };
      expect_groups(batch_norm({.num_virtual_batches = count}), values(dims), group);
      expect_groups(batch_norm({.virtual_batch_size = 12 / count}), values(dims), group);
    }
    expect_same_on_ranks(batch_norm({.num_virtual_batches = 2}), dims);
    expect_same_on_ranks(batch_norm({.axis = 1, .num_virtual_batches = 3}), dims);
  }
}

TEST(GhostBatchNorm, WithOneVirtualBatchIsBatchNorm) {
  const auto outcome = [](const Layer& layer) {
    const Traced traced;
    const Tensor x = traced.input("x", {kB, 3, 4});
    const Graph graph = traced.with_gradients(layer(traced.root(), x), x);
    return run(graph, traced.feed(graph, 5), {.ranks = 3}).all();
  };
  EXPECT_TRUE(close(outcome(batch_norm({.num_virtual_batches = 1})), outcome(batch_norm()), 1e-5));
}

TEST(GhostBatchNorm, SplitsAShortBatchAsWellAsItCan) {
  const auto by_rows = [](const Dims& groups) {
    return [groups](const Dims& index) { return groups[index[0]] * 2 + index[1]; };
  };
  expect_groups(batch_norm({.num_virtual_batches = 3}), values({7, 2}), by_rows({0, 0, 0, 1, 1, 2, 2}));
  expect_groups(batch_norm({.num_virtual_batches = 3}), values({2, 2}), by_rows({0, 1}));
  expect_groups(batch_norm({.virtual_batch_size = 3}), values({7, 2}), by_rows({0, 0, 0, 1, 1, 1, 2}));
}

TEST(GhostBatchNorm, NeedsNoCollectiveWhereVirtualBatchesSitOnOneRank) {
  const auto collectives = [](std::int64_t count) {
    const Traced traced;
    const Tensor x = traced.input("x", {kB, 2, 3});
    const Tensor y = batch_norm({.num_virtual_batches = count})(traced.root(), x);
    // One that brought a result to every rank is the only other kind here.
    const PlanReport plan = explain(Graph(gradients(sum(y * y * x), {x})), 12, {.ranks = 3});
    return count_kernels(
        plan, [](const KernelReport& kernel) { return kernel.collective && kernel.name != "all_gather"; });
  };
  EXPECT_EQ(collectives(3), 0);
  EXPECT_EQ(collectives(6), 0);
  EXPECT_GT(collectives(2), 0);
}

TEST(GhostBatchNorm, RefusesBadCounts) {
  const auto refuses = [](const BatchNormOptions& options, std::string_view message) {
    return rejects([&] { outcome_of(batch_norm(options), values({4, 2})); },
                   {"batch_normalization", message});
  };
  EXPECT_TRUE(refuses({.num_virtual_batches = -2}, "num_virtual_batches of 1 or more, found -2"));
  EXPECT_TRUE(refuses({.virtual_batch_size = -1}, "virtual_batch_size of 1 or more, found -1"));
  EXPECT_TRUE(refuses({.num_virtual_batches = 2, .virtual_batch_size = 2}, "not both"));
}

TEST(GroupNorm, NormalisesEachExamplesGroups) {
  const auto groups = [](std::int64_t count, std::int64_t axis) -> Layer {
    return [=](const Scope& scope, const Tensor& x) {
      return layers::group_norm(scope, x, {.groups = count, .axis = axis});
    };
  };
  const Layer instance = [](const Scope& scope, const Tensor& x) { return layers::instance_norm(scope, x); };
  const Array x = values({4, 4, 3, 6});
  expect_groups(groups(2, -1), x, [](const Dims& index) { return index[0] * 2 + index[3] / 3; });
  expect_groups(groups(2, 1), x, [](const Dims& index) { return index[0] * 2 + index[1] / 2; });
  expect_groups(groups(2, -1), values({4, 6}), [](const Dims& index) { return index[0] * 2 + index[1] / 3; });
  expect_groups(instance, x, [](const Dims& index) { return index[0] * 6 + index[3]; });
  expect_same_on_ranks(groups(3, -1), x.dims());
  expect_same_on_ranks(instance, x.dims());
  EXPECT_TRUE(rejects([&] { outcome_of(groups(4, -1), x); }, {"divide the 6 channels", "found 4"}));
  EXPECT_TRUE(rejects([&] { outcome_of(instance, values({4, 6})); }, {"an axis to normalise over"}));
}

TEST(BatchNorm, TakesAndGivesHalfPrecisionWithoutCasts) {
  for (const auto& [half, rounding] :
       {std::pair(DType::float16, 0x1p-10), std::pair(DType::bfloat16, 0x1p-7)}) {
    const Array x = values({6, 16, 16, 4}, 100, 300).cast(half);  // its sums overflow float16
    expect_groups(batch_norm(), x, [](const Dims& index) { return index[3]; }, rounding);

    const Traced traced;
    const Tensor in = input("x", {half, batched(x.dims())});
    const Tensor y = batch_norm()(traced.root(), in);
    EXPECT_EQ(y.dtype(), half);
    for (const Variable& variable : traced.root().variables())
      EXPECT_EQ(variable.value().dtype(), DType::float32);
    const Graph graph = traced.graph({y, gradients(y * y * y, {in})[0]});
    const PlanReport plan = explain(graph, 6);
    EXPECT_EQ(count_kernels(plan, [](const KernelReport& kernel) { return has_op(kernel, "cast"); }), 0);
    EXPECT_LT(explain(traced.graph({y}), 60).arena_bytes,
              10 * x.size() * 3);  // no float32 copy fits beside y
    EXPECT_TRUE(close(run(graph, traced.feed(graph, 6), {.ranks = 3}).all(),
                      run(graph, traced.feed(graph, 6), judge()).all(), 4 * rounding));
  }
}

}  // namespace
}  // namespace lockstep::test

#include "layers/normalization/by_hand.h"

namespace lockstep::test {
namespace {

Array rows_of(const Array& x, std::int64_t first, std::int64_t count, std::int64_t axis = 0) {
  return run(Graph({slice(constant(x), axis, first, count)}), {}).outputs[0];
}

TEST(VirtualBatchNorm, OnTheReferenceBatchIsBatchNorm) {
  const Array reference = random_array(DType::float32, {3, 2, 4, 2, 3}, 1);
  for (std::int64_t axis = 0; axis < 5; ++axis) {
    const Traced traced;
    const std::int64_t batch_axis = (axis + 2) % 5;
    Shape shape = shape_of(reference.dims());
    shape[batch_axis] = kB;
    const Tensor y = layers::virtual_batch_norm(
        traced.root(), traced.input("x", shape),
        {.axis = axis, .batch_axis = batch_axis, .reference = constant(reference)});
    const Graph graph = traced.graph({layers::on_reference_batch(traced.root(), y)});
    EXPECT_TRUE(close(run(graph, traced.feed(graph, 1)).outputs,
                      {normalized_by_hand(reference, [&](const Dims& index) { return index[axis]; })}, 1e-5))
        << axis;
  }
}

TEST(VirtualBatchNorm, AnExampleAgainstTheOthersIsItsRowOfBatchNorm) {
  const Array all = random_array(DType::float32, {2, 5, 3}, 2);
  const Array expected =
      rows_of(normalized_by_hand(all, [](const Dims& index) { return index[2]; }), 0, 1, 1);
  const Traced traced;
  const Graph graph = traced.graph(
      {layers::virtual_batch_norm(traced.root(), traced.input("x", {2, kB, 3}),
                                  {.batch_axis = 1, .reference = constant(rows_of(all, 1, 4, 1))})});
  // The first example comes with ever more companions, which must not matter.
  for (const std::int64_t batch : {1, 2, 5}) {
    Feed feed = traced.feed(graph, batch);
    feed.inputs["x"] = rows_of(all, 0, batch, 1);
    for (const int ranks : {1, 3})
      EXPECT_TRUE(close({rows_of(run(graph, feed, {.ranks = ranks}).outputs[0], 0, 1, 1)}, {expected}, 1e-5));
  }
}

Tensor two_layers(const Scope& scope, Tensor x,
                  const std::function<Tensor(const Scope&, const Tensor&)>& norm) {
  for (const char* name : {"first", "second"})
    x = tanh(norm(scope.in(name), layers::dense(scope, x, {.units = 3})));
  return x;
}

Tensor virtual_norm(const Scope& scope, const Tensor& x) { return layers::virtual_batch_norm(scope, x); }

TEST(VirtualBatchNorm, SendsTheFirstExamplesThroughEveryLayer) {
  const Traced plain;
  const Graph expected = plain.graph(
      {two_layers(plain.root(), plain.input("x", {kB, 2}),
                  [](const Scope& scope, const Tensor& x) { return layers::batch_norm(scope, x); })});
  const Traced traced;
  const Tensor x = traced.input("x", {kB, 2});
  const Tensor y =
      two_layers(traced.root(), layers::reference_batch(traced.root(), x, {.size = 4}), virtual_norm);
  const Graph graph = traced.graph({layers::on_reference_batch(traced.root(), y)});
  for (const int ranks : {1, 3}) {
    Feed feed = traced.feed(graph, 7);
    const Outcome first = run(graph, feed, {.ranks = ranks});
    EXPECT_EQ(first.variables.at("reference_batch/examples"), rows_of(feed.inputs["x"], 0, 4));
    EXPECT_TRUE(close(first.outputs, run(expected, plain.feed(expected, 4)).outputs, 1e-5));
    EXPECT_TRUE(first.report.fallbacks.empty());

    feed.variables = first.variables;
    feed.inputs["x"] = random_array(DType::float32, {7, 2}, 9);
    EXPECT_EQ(run(graph, feed, {.ranks = ranks}).all(), first.all());
  }
  const Feed small = traced.feed(graph, 2);
  EXPECT_EQ(rows_of(run(graph, small).variables.at("reference_batch/examples"), 2, 2), small.inputs.at("x"));
}

TEST(VirtualBatchNorm, TrainsAlikeOnAnyRanks) {
  const auto outcome = [](DType real, const Machine& machine) {
    const Traced traced(Mode::train, real);
    const Tensor x = traced.input("x", {kB, 2, 2});
    const Graph graph = traced.with_gradients(
        two_layers(traced.root(), layers::reference_batch(traced.root(), x, {.size = 3}), virtual_norm), x);
    return run(graph, traced.feed(graph, 5), machine).all();
  };
  for (const Machine& machine : {Machine{}, Machine{.ranks = 3}, Machine{.ranks = 4, .hosts = 2}})
    EXPECT_TRUE(close(outcome(DType::float32, machine), outcome(DType::float64, judge()), 1e-4));
}

TEST(VirtualBatchNorm, SaysWhatItLacks) {
  const Traced traced;
  const Tensor x = traced.input("x", {kB, 2});
  const auto refuses = [&](const Tensor& in, const layers::VirtualBatchNormOptions& options,
                           std::string_view text) {
    return rejects([&] { layers::virtual_batch_norm(traced.root(), in, options); },
                   {"virtual_batch_normalization", text});
  };
  const auto marked = [&](std::int64_t size) {
    return layers::reference_batch(traced.root(), x, {.size = size});
  };
  EXPECT_TRUE(refuses(x, {}, "the input 'x' must go through a reference_batch"));
  EXPECT_TRUE(
      refuses(marked(2) + marked(2) * random_normal(traced.root().random(), x.shape()) + x, {}, "'x'"));
  EXPECT_TRUE(refuses(x, {.reference = full({4, 3}, 0)}, "found [4, 3]"));
  EXPECT_TRUE(refuses(x, {.axis = 0}, "other than the batch_axis"));
  const Tensor two = marked(2);
  EXPECT_TRUE(refuses(marked(3) + two, {}, "reference batches of"));
}

}  // namespace
}  // namespace lockstep::test

// One rank or many, on any threads, give the same bits.

#include <hwy/targets.h>

#include "lockstep/detail/devices.h"
#include "lockstep/distributed.h"
#include "lockstep/optimizers.h"
#include "mpi_communicator.h"
#include "support/command.h"
#include "support/random_model.h"
#include "support/random_network.h"

namespace lockstep::test {
namespace {

const CompileOptions kMixed{.precision = Precision::mixed_bfloat16};

testing::AssertionResult same_bits(const Arrays& actual, const Arrays& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  const auto differing = std::ranges::mismatch(actual, expected).in1 - actual.begin();
  return testing::AssertionFailure() << "array " << differing
                                     << " differs: " << close(actual, expected, 0).message();
}

const std::vector<Machine>& layouts() {
  static const std::vector<Machine> kAll = {{.threads = 2},
                                            {.ranks = 2, .hosts = 1},
                                            {.threads = 5},
                                            {.threads = 2, .ranks = 3, .hosts = 1},
                                            {.ranks = 4, .hosts = 2},
                                            {.ranks = 3},
                                            {.threads = 3, .ranks = 2, .hosts = 2},
                                            {.ranks = 6, .hosts = 3},
                                            {.ranks = 7, .hosts = 7}};
  return kAll;
}

/// Compares `count` layouts, from the `first` on, with one thread of one rank.
void expect_same_on_layouts(const Graph& graph, const Feed& feed, const Machine& alone, std::size_t first = 0,
                            std::size_t count = layouts().size()) {
  const Arrays expected = run(graph, feed, alone, 2).all();
  for (std::size_t index = first; index < first + count; ++index) {
    Machine machine = layouts()[index % layouts().size()];
    machine.options = alone.options;
    machine.grain = alone.grain;
    machine.fixed = alone.fixed;
    EXPECT_TRUE(same_bits(run(graph, feed, machine, 2).all(), expected))
        << cat(machine.ranks, " ranks of ", machine.threads, " threads on ", machine.hosts, " hosts, batch ",
               feed.batch, ", grain ", alone.grain);
  }
}

std::int64_t batch_for(unsigned seed) { return std::array{1, 2, 5, 8, 13, 24, 37}[seed % 7]; }
std::int64_t grain_for(unsigned seed) {
  return std::array<std::int64_t, 4>{kDefaultGrain, 1, 3, 16}[seed % 4];
}

TEST(SameBits, OfRandomGraphs) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    RandomModel model(seed, true);
    expect_same_on_layouts(model.graph(), model.feed(batch_for(seed)), {.grain = grain_for(seed)}, seed, 2);
  }
}

TEST(SameBits, OfRandomNetworks) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    RandomNetwork network(seed);
    expect_same_on_layouts(network.graph, network.feed_of(batch_for(seed)),
                           {.options = seed % 3 == 0 ? kMixed : CompileOptions(), .grain = grain_for(seed)},
                           seed, 2);
  }
}

// The other half of the test below. Its ranks never ASSERT, which would leave the others waiting.
TEST(UnderMpirun, RandomGraphsHaveTheBitsOfOneProcess) {
  const int ranks = size_of(*world());
  for (int hosts = 1; ranks > 1 && hosts <= ranks; ++hosts) {
    if (ranks % hosts != 0) continue;
    MpiCommunicator communicator(MPI_COMM_WORLD, {.part_of_host = rank_of(*world()) % hosts});
    for (unsigned seed = 100 * (ranks + hosts); seed < 100U * (ranks + hosts) + 25; ++seed) {
      RandomModel model(seed, true);
      const Graph graph = model.graph();
      const Feed feed = model.feed(batch_for(seed));
      Target target = make_target("cpu", 1, communicator.rank());
      target.grain = grain_for(seed);
      target.exchange = {
          .placement = communicator.exchange()->placement(), .large_bytes = 64, .bucket_bytes = 4096};
      EXPECT_TRUE(same_bits(run_on(graph, feed, target, 2, &communicator).all(),
                            run(graph, feed, {.grain = target.grain}, 2).all()))
          << cat("seed ", seed, " on ", counted(hosts, "host"));
    }
  }
}

TEST(SameBits, OfRandomGraphsUnderMpirun) {
  for (const int ranks : {2, 3, 6}) {
    const CommandResult result =
        run_command({SELF, "--gtest_filter=UnderMpirun.*", "--gtest_color=no"}, ranks);
    EXPECT_EQ(occurrences(result.out, "[  PASSED  ] 1 test"), ranks) << result.out << result.err;
  }
}

/// A network whose sizes reach a kernel's large-scale paths. It takes rows of `row`.
struct Network {
  std::string name;
  Shape row;
  std::int64_t batch;
  std::function<Tensor(const Scope&, const Tensor&)> apply;
};

Tensor conv(const Scope& scope, const Tensor& x, std::int64_t filters, std::int64_t size,
            std::int64_t stride = 1, std::int64_t groups = 1) {
  return tanh(layers::conv2d(scope, x,
                             {.filters = filters,
                              .kernel_size = size,
                              .strides = stride,
                              .padding = Padding::same,
                              .groups = groups}));
}

Tensor ids_from(const Tensor& x) { return cast(x * 12 + 25, DType::int64); }

const std::vector<Network>& networks() {
  static const std::vector<Network> kAll = {
      {"Perceptron",
       {700},
       150,
       [](const Scope& s, const Tensor& x) {
         return layers::dense(s, tanh(layers::batch_norm(s, layers::dense(s, x, {.units = 130}))),
                              {.units = 600});
       }},
      {"Winograd",
       {10, 14, 32},
       11,
       [](const Scope& s, const Tensor& x) { return conv(s, conv(s, conv(s, x, 48, 3), 80, 4, 2), 80, 3); }},
      {"LargeImages",
       {131, 70, 3},
       3,
       [](const Scope& s, const Tensor& x) {
         return conv(s, conv(s, conv(s, x, 8, 5), 8, 3, 1, 4), 6, 3, 2);
       }},
      {"SharedWeightsAndAPenalty",
       {8, 8, 32},
       12,
       [](const Scope& s, const Tensor& x) {
         const auto critic = [&](const Tensor& images) {
           const Scope shared = s.in("critic").with_reuse(Reuse::automatic);
           return layers::dense(shared,
                                layers::flatten(layers::conv2d(shared, images,
                                                               {.filters = 32,
                                                                .kernel_size = 3,
                                                                .padding = Padding::same,
                                                                .activation = "tanh",
                                                                .name = "conv"})),
                                {.units = 1, .name = "score"});
         };
         const Tensor other = sin(x * 3);
         const Tensor slope = gradients(sum(critic(other)), {other})[0];
         return critic(x) * critic(other) + expand_dims(sum(square(slope), {1, 2, 3}), 1);
       }},
      {"AttentionAndRecurrence",
       {70, 24},
       9,
       [](const Scope& s, const Tensor& x) {
         const Tensor mixed =
             layers::multi_head_attention(s, {x, x}, {.num_heads = 2, .key_dim = 8, .use_bias = false})
                 .output;
         return layers::lstm(s, layers::layer_norm(s, mixed), {.units = 20}).output;
       }},
      {"Transformer",
       {67, 40},
       5,
       [](const Scope& s, const Tensor& x) {
         const Tensor normed = layers::rms_norm(s, x);
         const Tensor mixed =
             layers::multi_head_attention(
                 s, {.query = normed, .value = normed, .value_mask = less(max(x, {2}), 1.95)},
                 {.num_heads = 3, .key_dim = 6, .dropout = 0.1, .use_bias = false, .use_causal_mask = true})
                 .output;
         return log_softmax(layers::dense(s, layers::layer_norm(s, x + mixed),
                                          {.units = 601, .activation = "gelu"})) *
                0.1;
       }},
      {"GroupsAndResizing",
       {9, 7, 32},
       7,
       [](const Scope& s, const Tensor& x) {
         const Tensor narrow =
             layers::group_norm(s, conv(s, conv(s, x, 32, 3, 2, 2), 32, 3, 1, 32), {.groups = 4});
         return conv(s, concat({resize(narrow * sigmoid(narrow), {9, 7}), x}, 3), 64, 3, 1, 16);
       }},
      {"WeightsSharedAcrossAScan",
       {40, 32},
       32,
       [](const Scope& s, const Tensor& x) {
         const auto encode = [](const Scope& scope, const Tensor& steps) {
           const Scope shared = scope.in("encoder").with_reuse(Reuse::automatic);
           const Tensor inner = layers::dense(shared, steps, {.units = 32, .name = "in"});
           return layers::dense(shared, layers::lstm(shared, inner, {.units = 32, .name = "lstm"}).output,
                                {.units = 8, .name = "out"});
         };
         return encode(s, x) * encode(s, sin(x * 3));
       }},
      {"PatchesInChunks",
       {7, 7, 96},
       43,
       [](const Scope& s, const Tensor& x) {
         const Tensor inner = layers::dense(s, x, {.units = 96});
         return layers::conv2d(s, inner, {.filters = 2, .kernel_size = 7, .padding = Padding::same}) +
                layers::dense(s, x, {.units = 2});
       }},
      {"GhostBatchNorm",
       {5, 7},
       24,
       [](const Scope& s, const Tensor& x) {
         return layers::batch_norm(s, tanh(layers::batch_norm(s, x * 100, {.virtual_batch_size = 4})),
                                   {.virtual_batch_size = 12});
       }},
      {"Embeddings",
       {6},
       40,
       [](const Scope& s, const Tensor& x) {
         const auto look_up = [](const Scope& scope, const Tensor& values) {
           return layers::embedding(scope.with_reuse(Reuse::automatic), ids_from(values),
                                    {.input_dim = 50, .output_dim = 5, .name = "table"});
         };
         return look_up(s.in("a"), x) * look_up(s.in("a"), -x) +
                look_up(s.in("b").partitioned(), x) * look_up(s.in("b").partitioned(), -x);
       }},
      {"AttentionAcrossTheBatch",
       {2, 16},
       13,
       [](const Scope& s, const Tensor& x) {
         const Tensor late = transpose(x, {1, 0, 2});
         return layers::multi_head_attention(s, {late, late},
                                             {.num_heads = 2, .key_dim = 8, .use_bias = false})
             .output;
       }},
      {"BatchOnOtherAxes",
       {600, 3},
       13,
       [](const Scope& s, const Tensor& x) {
         const Tensor late = transpose(x, {1, 2, 0});
         const Tensor weights =
             s.variable("weights", {3, 4}, {.initializer = initializers::glorot_uniform()}).value();
         const Tensor columns = matmul(weights, sum(late, {0}), true) + mean(late, {0, 1});
         return tanh(transpose(columns, {1, 0}) * 0.1) * moments(late, {0, 1, 2}).variance;
       }},
  };
  return kAll;
}

class Networks : public testing::TestWithParam<std::size_t> {
 protected:
  Tensor outputs_of(const Traced& traced) const {
    Shape shape = network.row;
    shape.insert(shape.begin(), kB);
    return network.apply(traced.root().in("net"), traced.input("x", shape));
  }

  std::pair<Graph, Feed> training(const Optimizer& optimizer) const {
    const Traced traced;
    const Tensor loss = mean(square(outputs_of(traced) - 0.3));
    optimizer.minimize(traced.root().in("optimizer"), loss, traced.root().in("net").variables());
    const Graph graph = traced.graph({loss});
    return {graph, traced.feed(graph, network.batch)};
  }

  const Network& network = networks()[GetParam()];
};

INSTANTIATE_TEST_SUITE_P(, Networks, testing::Range<std::size_t>(0, networks().size()),
                         [](const auto& given) { return networks()[given.param].name; });

TEST_P(Networks, TrainToTheSameBitsOnEveryLayout) {
  const auto [graph, feed] = training(optimizers::adam({.global_clipnorm = 1e-3}));
  expect_same_on_layouts(graph, feed, {});
  expect_same_on_layouts(graph, feed, {.grain = 5}, 2, 3);
  expect_same_on_layouts(graph, feed, {.options = kMixed}, 1, 4);
  expect_same_on_layouts(graph, feed, {.options = kMixed, .grain = 128}, 0, 2);
}

TEST_P(Networks, HaveTheReferenceGradientsInAnyGrain) {
  const auto [graph, feed] =
      training(optimizers::sgd({.learning_rate = 1e4}));  // so that the gradients are all that shows
  Machine in_one_sum = judge();
  in_one_sum.grain = kOneGrainPerRank;
  const Arrays expected = run(graph, feed, in_one_sum).all();
  in_one_sum.options = kMixed;
  const Arrays rounded = run(graph, feed, in_one_sum).all();
  for (const std::int64_t grain : {1, 4, 1000}) {
    EXPECT_TRUE(close(run(graph, feed, {.threads = 3, .grain = grain}).all(), expected, 2e-4)) << grain;
    EXPECT_TRUE(
        close(run(graph, feed, {.threads = 3, .options = kMixed, .grain = grain}).all(), rounded, 3e-2))
        << grain;
  }
}

TEST_P(Networks, PredictARowAlikeInAnyBatch) {
  if (network.name == "BatchOnOtherAxes" || network.name == "AttentionAcrossTheBatch")
    GTEST_SKIP() << "this network mixes its rows";
  const Traced traced(Mode::predict);
  const Graph graph({outputs_of(traced)});
  const Feed all = traced.feed(graph, network.batch);
  const auto rows_of = [](const Array& array, RowRange rows) {
    Array part = array;
    part.resize_rows(rows.size());
    std::ranges::copy(
        array.bytes().subspan(rows.begin * array.bytes().size() / array.dims()[0], part.bytes().size()),
        part.bytes().begin());
    return part;
  };
  const Array expected = run(graph, all, {.fixed = {.variables = true}}).outputs[0];
  for (const RowRange rows : {RowRange{2, 3}, {0, 2}, {1, network.batch}}) {
    const Feed some{rows.size(), {{"x", rows_of(all.inputs.at("x"), rows)}}, all.variables};
    EXPECT_TRUE(same_bits(run(graph, some, {.threads = 3, .fixed = {.variables = true}}).outputs,
                          {rows_of(expected, rows)}))
        << rows.size();
  }
}

// oneDNN keeps its own instruction set here, so this compares our kernels alone.
TEST_P(Networks, TrainToTheSameBitsOnAvx2AndAvx512) {
  if ((hwy::SupportedTargets() & HWY_AVX3) == 0) GTEST_SKIP() << "this processor has no AVX-512";
  const auto [graph, feed] = training(optimizers::adam({}));
  const Arrays expected = run(graph, feed, {}, 2).all();
  hwy::SetSupportedTargetsForTest(HWY_AVX2);
  const Arrays found = run(graph, feed, {}, 2).all();
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_TRUE(same_bits(found, expected));
}

}  // namespace
}  // namespace lockstep::test

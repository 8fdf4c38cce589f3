// The order of sums itself: who holds what, and that kernels add as the definition says.

#include <bit>
#include <cmath>
#include <numeric>

#include "lockstep/detail/batch_split.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

TEST(BatchSplit, GivesEachRowToOneRankInWholeGrainsAndEvenly) {
  for (std::int64_t batch = 1; batch <= 70; ++batch) {
    for (const std::int64_t grain : {1, 3, 8, 100}) {
      for (int ranks = 1; ranks <= 17; ++ranks) {
        SCOPED_TRACE(cat(batch, " rows in grains of ", grain, " on ", ranks));
        const BatchSplit split(batch, grain, ranks);
        std::int64_t next = 0;
        for (int rank = 0; rank < ranks; ++rank) {
          const RowRange grains = split.grains_of(rank);
          ASSERT_EQ(std::exchange(next, split.rows_of(rank).end), split.rows_of(rank).begin);
          ASSERT_TRUE(next == batch || next % grain == 0);
          ASSERT_LE(grains.size(), ceil_div(split.tree().size, ranks));
          // One subtree is one message, as in a plain all-reduce.
          ASSERT_TRUE(!std::has_single_bit(unsigned(ranks)) || split.tree().subtree_count(grains) <= 1);
        }
        ASSERT_EQ(next, batch);
      }
    }
  }
}

TEST(BatchSplit, SpreadsALargeBatchOverHundredsOfRanksByDefault) {
  EXPECT_EQ(default_grain(4), 1);
  EXPECT_EQ(default_grain(128), 16);
  const BatchSplit split(16'384, kDefaultGrain, 512);
  for (int rank = 0; rank < 512; ++rank) EXPECT_EQ(split.rows_of(rank).size(), 32);
}

float halves_sum(std::span<const float> values) {
  const std::size_t half = (values.size() + 1) / 2;
  return values.size() == 1 ? values[0] : halves_sum(values.first(half)) + halves_sum(values.subspan(half));
}

// With a grain of one row, the tree is the whole order.
TEST(BatchSums, AddByHalves) {
  const Tensor x = float_input("x", {kB, 1});
  const Tensor ones = full({kB, 1}, 1);
  const Tensor table = float_input("table", {1, 1});
  const Tensor kernel = float_input("kernel", {1, 1, 1, 1});
  const Tensor image = reshape(x, {kB, 1, 1, 1});
  const Graph graph({sum(x), matmul(x, ones, true),
                     gradients(sum(gather(table, full({kB}, 0, DType::int64)) * x), {table})[0],
                     gradients(sum(conv2d(image, kernel)), {kernel})[0]});
  for (const std::int64_t batch : {3, 7, 100, 301}) {
    const Feed feed = random_feed(graph, batch);
    const float expected = halves_sum(feed.inputs.at("x").values<float>());
    for (const Machine& machine :
         {Machine{.threads = 3, .grain = 1}, {.device = "reference", .grain = 1}, {.ranks = 3, .grain = 1}}) {
      for (const Array& found : run(graph, feed, machine).outputs) EXPECT_EQ(found.at(0), expected) << batch;
    }
  }
}

double sum_of_all(const Array& values) {
  const Tensor x = input("x", {values.dtype(), shape_of(values.dims())});
  return run(Graph({sum(x)}), {.inputs = {{"x", values}}}).outputs[0].at(0);
}

TEST(ExactSum, LosesNothingToCancellation) {
  EXPECT_EQ(sum_of_all(floats({5}, {3e38F, 1e-30F, 3e38F, -3e38F, -3e38F})), 1e-30F);
  EXPECT_EQ(sum_of_all(floats({3}, {1e20F, -2.5F, -1e20F})), -2.5);
  EXPECT_EQ(sum_of_all(Array({3}, std::vector{1e308, -0.1, -1e308})), -0.1);
  EXPECT_EQ(sum_of_all(Array(DType::float32, {0})), 0);
  constexpr std::int64_t kPastACarry = 3'000'001;
  EXPECT_EQ(sum_of_all(floats({kPastACarry}, std::vector(kPastACarry, -0.99999994F))),
            static_cast<float>(kPastACarry * double{-0.99999994F}));
}

TEST(ExactSum, KeepsInfinitiesAndNan) {
  EXPECT_EQ(sum_of_all(floats({2}, {3e38F, 3e38F})), INFINITY);
  EXPECT_EQ(sum_of_all(floats({2}, {1, -INFINITY})), -INFINITY);
  EXPECT_TRUE(std::isnan(sum_of_all(floats({2}, {INFINITY, -INFINITY}))));
  EXPECT_TRUE(std::isnan(sum_of_all(floats({2}, {1, NAN}))));
}

}  // namespace
}  // namespace lockstep::test

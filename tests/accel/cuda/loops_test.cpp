// Fused loops of random shapes and formulas, on the stand-ins, against the reference.

#include <random>

#include "accel/cuda/on_stand_ins.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

class CudaLoops : public OnStandIns {
 protected:
  static Machine gpu() { return {.device = "cuda"}; }

  static std::int64_t launches_on_gpu(const Graph& graph, std::int64_t batch) {
    std::int64_t count = 0;
    for (const KernelReport& kernel : explain(graph, batch, gpu()).kernels)
      count += kernel.name == "transfer" ? 0 : kernel.launches;
    return count;
  }
};

class RandomFormulas {
 public:
  explicit RandomFormulas(unsigned seed) : random_(seed) {}

  /// Broadcasts, reduces, goes on with the result by itself, and then perhaps with the elements again.
  Tensors next() {
    Shape shape(1 + below(3), 1);
    for (Dim& size : shape) size = one_of<std::int64_t>({1, 2, 3, 8, 12, 16, 40});
    shape[below(std::ssize(shape))] = one_of<std::int64_t>({1, 5, 64, 264, 1100});
    Axes axes = {below(std::ssize(shape))};
    if (axes[0] > 0 && below(2) == 0) axes.insert(axes.begin(), 0);
    const Tensor x = fresh(shape, false) * fresh(shape, true) + fresh(shape, true);
    const bool keeps = below(3) > 0;
    const std::int64_t kind = below(3);
    const Tensor reduced = kind == 0   ? mean(x, axes, keeps)
                           : kind == 1 ? max(x, axes, keeps)
                                       : moments(x, axes, keeps).variance;
    const Tensor scale = tanh(reduced) * fresh(reduced.shape(), below(2) == 0);
    if (!keeps) return {scale, x};
    const Tensor y = x * scale;
    return {y - mean(y * x, axes, true), mean(y, {0})};
  }

 private:
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(random_() % count); }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  Tensor fresh(Shape shape, bool broadcasts) {
    for (Dim& size : shape) size = broadcasts && below(2) == 0 ? Dim(1) : size;
    const auto stored = one_of<DType>({DType::float32, DType::bfloat16, DType::uint8});
    // The flip keeps the cast out of the loop, which so has to load this type.
    const Tensor given = abs(float_input(cat('x', inputs_++), shape));
    return cast(shape.empty() || stored == DType::float32 ? given : flip(cast(given, stored), 0),
                DType::float32);
  }

  std::mt19937 random_;
  int inputs_ = 0;
};

TEST_F(CudaLoops, MatchTheReferenceOnRandomFormulasInBothThreadOrders) {
  for (const unsigned seed : {1, 2}) {
    RandomFormulas formulas(seed);
    Tensors outputs;
    for (int formula = 0; formula < 20; ++formula)
      std::ranges::copy(formulas.next(), std::back_inserter(outputs));
    const Graph graph(outputs);
    const Feed feed = random_feed(graph, 1);
    setenv("STAND_IN_THREAD_ORDER", seed == 1 ? "forward" : "reverse", 1);
    EXPECT_TRUE(close(run(graph, feed, gpu(), 2).outputs, run(graph, feed, judge()).outputs, 1e-4)) << seed;
  }
}

TEST_F(CudaLoops, GiveTheSameBitsWhicheverBlockArrivesLast) {
  const Tensor x = float_input("x", {kB, 72});
  const Graph graph({moments(x, {0}).variance, sum(x)});
  const Feed feed = random_feed(graph, 3000);
  setenv("STAND_IN_THREAD_ORDER", "reverse", 1);
  const Arrays backwards = run(graph, feed, gpu()).outputs;
  setenv("STAND_IN_THREAD_ORDER", "forward", 1);
  EXPECT_TRUE(run(graph, feed, gpu()).outputs == backwards);
  EXPECT_TRUE(close(backwards, run(graph, feed, judge()).outputs, 1e-5));
}

TEST_F(CudaLoops, TakeOneLaunchForASoftmaxOrAStatisticAndItsArithmetic) {
  const Tensor x = float_input("x", {kB, 4096});
  EXPECT_EQ(launches_on_gpu(Graph({log_softmax(x)}), 64), 1);
  EXPECT_EQ(launches_on_gpu(Graph({rsqrt(moments(x, {0}).variance + 1)}), 100'000), 1);
}

TEST_F(CudaLoops, UpdateManyVariablesInPlaceInOneLaunch) {
  std::vector<Update> updates;
  for (std::int64_t size = 1; size <= 30; ++size) {
    const Tensor old = stored_value(cat('v', size), {DType::float32, {size * size}});
    updates.push_back({cat('v', size), old - sin(old)});
  }
  const Graph graph({}, updates);
  EXPECT_EQ(launches_on_gpu(graph, 1), 1);
  const Feed feed = random_feed(graph, 1);
  const Outcome outcome = run(graph, feed, gpu(), 2);
  EXPECT_EQ(outcome.report.arena_bytes, 0);
  EXPECT_TRUE(close(outcome.all(), run(graph, feed, judge(), 2).all(), 1e-6));
}

}  // namespace
}  // namespace lockstep::test

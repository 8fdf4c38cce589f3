// Whether a training step's time grows with its embedding table. Two models that differ only in the table's
// rows take turns, so that the machine's drift cancels in `ratio`.

#include <benchmark/benchmark.h>

#include <array>
#include <chrono>
#include <random>

#include "lockstep/detail/devices.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/trace.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/initializers.h"
#include "lockstep/layers.h"
#include "lockstep/losses.h"
#include "lockstep/ops.h"
#include "lockstep/optimizers.h"

namespace lockstep {
namespace {

constexpr std::int64_t kBatch = 256, kLookups = 4, kWidth = 16;
constexpr std::int64_t kSmallTable = 10'000;

/// Looks up 4 rows per example, under the given hidden layers.
class Model {
 public:
  Model(std::int64_t rows, const Dims& hidden_units, const Optimizer& optimizer) : rows_(rows) {
    const auto trace = std::make_shared<detail::Trace>(Mode::train);
    const Scope root = trace->root();
    const Variable table = root.variable("table", {rows, kWidth}, {initializers::random_uniform()});
    const Tensor ids = detail::input("ids", {DType::int64, {Dim::batch(), kLookups}});
    Tensor x = reshape(gather(table.value(), ids), {Dim::batch(), -1});
    for (const std::int64_t units : hidden_units)
      x = layers::dense(root, x, {.units = units, .activation = "relu"});
    const Tensor labels = detail::input("labels", {DType::boolean, {Dim::batch()}});
    const Tensor loss = mean(losses::binary_crossentropy(labels, layers::dense(root, x, {.units = 1}), true));
    optimizer.minimize(root.in("optimizer"), loss, root.variables());

    const detail::Target target = detail::make_target("cpu", 1);
    const auto store = std::make_shared<detail::VariableStore>(target.device);
    const detail::Graph start = trace->initialization();
    for (const auto& [name, value] : start.updates()) store->declare(name, detail::type_of(value));
    const Array clock = detail::clock_value(0, 0, 0);
    detail::Program(start, {detail::kClockInput}, target, store).run(1, std::array{&clock}, nullptr);
    step_ = std::make_unique<detail::Program>(detail::Graph({loss}, trace->updates()),
                                              std::vector<std::string>{"ids", "labels"}, target, store);
    step_->prepare(kBatch);
  }

  /// Ids are uniform and fresh in every step, which is the worst case for the cache.
  double seconds_per_step() {
    constexpr int kSteps = 50;
    std::chrono::duration<double> total{};
    for (int step = 0; step < kSteps; ++step) {
      for (std::int64_t& id : ids_.values<std::int64_t>()) id = static_cast<std::int64_t>(random_() % rows_);
      for (bool& label : labels_.values<bool>()) label = random_() % 2 == 0;
      const auto start = std::chrono::steady_clock::now();
      step_->run(kBatch, std::array<const Array*, 2>{&ids_, &labels_}, nullptr);
      total += std::chrono::steady_clock::now() - start;
    }
    return total.count() / kSteps;
  }

 private:
  std::uint64_t rows_;
  std::mt19937_64 random_{rows_};
  Array ids_{DType::int64, {kBatch, kLookups}};
  Array labels_{DType::boolean, {kBatch}};
  std::unique_ptr<detail::Program> step_;
};

void embedding_step(benchmark::State& state, const Optimizer& optimizer, const Dims& hidden_units) {
  Model small(kSmallTable, hidden_units, optimizer);
  Model large(state.range(), hidden_units, optimizer);
  double small_total = 0;
  double large_total = 0;
  while (state.KeepRunning()) {
    small_total += small.seconds_per_step();
    const double seconds = large.seconds_per_step();
    large_total += seconds;
    state.SetIterationTime(seconds);
  }
  state.counters["ratio"] = large_total / small_total;
}

void register_cases() {
  const auto add = [](const char* name, const Optimizer& optimizer, const Dims& hidden_units) {
    benchmark::RegisterBenchmark(name, embedding_step, optimizer, hidden_units)
        ->ArgName("rows")
        ->Arg(100'000)
        ->Arg(10'000'000)
        ->Iterations(40)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  };
  add("sgd", optimizers::sgd(), {256, 128});
  add("adagrad", optimizers::adagrad(), {256, 128});
  add("ftrl", optimizers::ftrl(), {256, 128});
  // With no hidden layer, little but the table's cache misses is left to measure.
  add("adagrad_linear", optimizers::adagrad(), {});
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  lockstep::register_cases();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}

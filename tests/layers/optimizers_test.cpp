// How optimizers run: on several ranks, by rows, and in how many passes.

#include <algorithm>

#include "base/parse.h"
#include "lockstep/detail/registries.h"
#include "lockstep/initializers.h"
#include "support/harness.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

constexpr std::int64_t kWidth = 4;
constexpr std::int64_t kLargeTable = 8200;  // rows: just too many for an update of the whole table
constexpr std::int64_t kBatch = 7;
constexpr int kSteps = 4;

Optimizer optimizer_of(const std::string& settings) {
  return make_optimizer(optimizer_schema().check(parse(settings)));
}

/// Two lookups in one table, and a dense layer.
class Lookups {
 public:
  using Reading = std::function<Tensor(const Tensor& table)>;

  Lookups(const Optimizer& optimizer, std::int64_t rows, const Reading& read = {}) : rows_(rows) {
    const Scope root = trace_->root();
    const VariableOptions random{initializers::random_uniform(-1, 1)};
    const Tensor stored = root.variable("table", {rows, kWidth}, random).value();
    const Tensor table = read ? read(stored) : stored;
    const Tensor x = sum(gather(table, input("words", {DType::int32, {kB, 3}})), {1}) *
                     gather(table, input("user", {DType::int64, {kB}}));
    const Tensor y = matmul(x, root.variable("kernel", {kWidth, 2}, random).value());
    const Tensor loss = mean(square(y - float_input("labels", {kB, 2})));
    optimizer.minimize(root.in("optimizer"), loss, root.variables());
    step_ = Graph({loss}, trace_->updates());
  }

  /// Ids repeat within and between the lookups, and only the first and the last 6 rows are used.
  Feed feed(std::int64_t batch = kBatch) const {
    Feed feed{.batch = batch};
    const auto last = static_cast<double>(rows_);
    feed.inputs["words"] = random_array(DType::int32, {batch, 3}, 1, last - 6, last);
    feed.inputs["user"] = random_array(DType::int64, {batch}, 2, last - 6, last);
    feed.inputs["user"].set(0, 0);
    feed.inputs["labels"] = random_array(DType::float32, {batch, 2}, 3);
    const Graph start = trace_->initialization();
    const Arrays values = run(Graph(start.results()), {}).outputs;
    for (std::size_t at = 0; at < values.size(); ++at)
      feed.variables[start.updates()[at].variable] = values[at];
    return feed;
  }

  const Graph& step() const { return step_; }
  bool by_rows() const { return count_ops(step_, "write_rows") > 0; }
  Outcome trained(const Machine& machine = {}, std::int64_t batch = kBatch) const {
    return run(step_, feed(batch), machine, kSteps);
  }

 private:
  std::int64_t rows_;
  std::shared_ptr<Trace> trace_ = std::make_shared<Trace>(Mode::train);
  Graph step_;
};

/// Hides the lookups from the optimizer, which then applies its rule to the whole table.
Tensor densely(const Tensor& table) { return table * 1; }

Array rows_of(const Array& table, std::int64_t first, std::int64_t count) {
  const auto values = table.values<float>().subspan(first * kWidth, count * kWidth);
  return {{count, kWidth}, std::vector(values.begin(), values.end())};
}

constexpr std::array kSparseRules = {
    "{type: sgd, learning_rate: 0.1}",
    "{type: sgd, learning_rate: 0.1, clipvalue: 0.05}",
    "{type: adagrad, learning_rate: 0.1, clipnorm: 0.1}",
    "{type: adagrad, learning_rate: 0.1, global_clipnorm: 0.1, weight_decay: 0.5, exclude_from_weight_decay: "
    "[table]}",
};

TEST(Optimizers, ThreeRanksMatchOne) {
  for (const char* settings : {
           "{type: sgd, momentum: 0.9, clipvalue: 0.05}",
           "{type: adamw, learning_rate: {type: warmup, steps: 3, then: 0.1}, global_clipnorm: 0.1}",
           "{type: rmsprop, centered: true, clipnorm: 0.1, gradient_accumulation_steps: 2}",
           "{type: adadelta, learning_rate: 1}",
           "{type: adagrad, learning_rate: 0.1}",
           "{type: ftrl, learning_rate: 0.5, l1_regularization_strength: 0.01}",
       }) {
    const Lookups model(optimizer_of(settings), 10);
    const Outcome many = model.trained({.ranks = 3});
    EXPECT_TRUE(close(many.all(), model.trained().all(), 1e-5)) << settings;
    EXPECT_TRUE(many.report.fallbacks.empty()) << settings;
  }
}

TEST(Optimizers, AdamIsOnePassOverAVariableAndWritesInPlace) {
  constexpr std::int64_t kElements = 100'000;
  for (const char* settings :
       {"{type: adam}", "{type: adamw, clipvalue: 1, gradient_accumulation_steps: 2}"}) {
    const auto trace = std::make_shared<Trace>(Mode::train);
    const Variable w = trace->root().variable("w", {kElements});
    optimizer_of(settings).minimize(trace->root().in("o"), sum(w.value() * float_input("x", {kElements})),
                                    {w});
    const PlanReport report = explain(Graph({}, trace->updates()), 1);
    const auto is_update = [](const KernelReport& kernel) {
      return kernel.bytes >= kElements * 4 && !(kernel.backward && kernel.bytes < kElements * 12);
    };
    EXPECT_EQ(std::ranges::count_if(report.kernels, is_update), 1) << settings;
    EXPECT_LT(report.arena_bytes, kElements * 4 * 2) << settings;
  }
}

TEST(Optimizers, ACustomRuleGetsEachVariableWithItsGradient) {
  const Optimizer custom([](const Optimizer::Update& update) {
    update.variable.assign(update.variable.value() - update.gradient * 0.1);
  });
  EXPECT_TRUE(close(Lookups(custom, 10).trained().all(),
                    Lookups(optimizers::sgd({.learning_rate = 0.1}), 10).trained().all(), 1e-6));
}

TEST(Optimizers, FtrlSurvivesARateOfZeroAndAnEmptyAccumulator) {
  const Lookups idle(optimizers::ftrl({.learning_rate = 0}), 10);
  EXPECT_EQ(idle.trained().variables.at("table"), idle.feed().variables.at("table"));
  const Lookups empty(optimizers::ftrl({.learning_rate_power = -0.4, .initial_accumulator_value = 0}), 10,
                      densely);
  EXPECT_TRUE(is_finite(empty.trained().variables.at("table")));
}

TEST(Optimizers, JobsAreRefusedWithThePlaceAndTheCause) {
  const auto refused = [](const char* settings, const char* cause) {
    return rejects([&] { optimizer_of(settings); }, {"job.yaml:1:", cause});
  };
  EXPECT_TRUE(refused("{type: adam, clipnorm: 1, clipvalue: 1}", "one of clipnorm"));
  EXPECT_TRUE(refused("{type: adam, gradient_accumulation_steps: 0}", "at least 1"));
  EXPECT_TRUE(refused("{type: ftrl, learning_rate_power: 0.5}", "at most 0"));
  EXPECT_TRUE(refused("{type: sgd, learning_rate: {type: cosine}}", "cosine_decay"));
  EXPECT_TRUE(refused(
      "{type: sgd, learning_rate: {type: piecewise_constant_decay, boundaries: [5, 5], values: [1, 2, 3]}}",
      "rising boundaries"));
  EXPECT_TRUE(refused(
      "{type: sgd, learning_rate: {type: piecewise_constant_decay, boundaries: [5, 6], values: [1, 2]}}",
      "one value more"));
  EXPECT_TRUE(
      refused("{type: sgd, learning_rate: {type: cosine_decay, initial_learning_rate: 1, decay_steps: 9, "
              "warmup_steps: 2}}",
              "needs a warmup_target"));
}

TEST(Schedules, WarmupClimbsToTheStartOfWhatFollows) {
  const LearningRate rate = make_learning_rate(learning_rate_schema().check(parse(
      "{type: warmup, steps: 4, then: {type: exponential_decay, initial_learning_rate: 8, decay_steps: 1, "
      "decay_rate: 0.5}}")));
  int step = 0;
  for (const double expected : {2, 4, 6, 8, 8, 4, 2}) {
    EXPECT_NEAR(run(Graph({rate(constant(step++, DType::float64))}), {}).outputs[0].at(0), expected, 1e-12);
  }
}

TEST(SparseUpdates, MatchTheDenseRuleOnAnyRankCount) {
  for (const char* settings : kSparseRules) {
    SCOPED_TRACE(settings);
    const Lookups sparse(optimizer_of(settings), kLargeTable);
    const Lookups dense(optimizer_of(settings), kLargeTable, densely);
    ASSERT_TRUE(sparse.by_rows() && !dense.by_rows());
    const Arrays expected = dense.trained().all();
    EXPECT_TRUE(close(sparse.trained().all(), expected, 1e-6));
    const Outcome many = sparse.trained({.ranks = 3});
    EXPECT_TRUE(close(many.all(), expected, 1e-6));
    EXPECT_TRUE(many.report.fallbacks.empty());
  }
}

TEST(SparseUpdates, TakeARankWithNoRows) {
  const Lookups model(optimizers::ftrl({.learning_rate = 0.5}), 10);
  EXPECT_TRUE(close(model.trained({.ranks = 3}, 2).all(), model.trained(judge(), 2).all(), 1e-5));
}

TEST(SparseUpdates, FtrlKeepsRowsThatWereNotLookedUp) {
  const Optimizer ftrl =
      optimizers::ftrl({.learning_rate = 0.5, .l2_shrinkage_regularization_strength = 0.1});
  const Lookups sparse(ftrl, 10);
  const Array before = sparse.feed().variables.at("table");
  const Array after = sparse.trained().variables.at("table");
  const Array dense = Lookups(ftrl, 10, densely).trained().variables.at("table");
  EXPECT_EQ(rows_of(after, 1, 3), rows_of(before, 1, 3));
  EXPECT_NE(rows_of(dense, 1, 3), rows_of(before, 1, 3));
  EXPECT_TRUE(close({rows_of(after, 0, 1), rows_of(after, 4, 6)},
                    {rows_of(dense, 0, 1), rows_of(dense, 4, 6)}, 1e-5));
}

TEST(SparseUpdates, NeedNoMoreMemoryWorkOrTrafficForALargerTable) {
  const auto cost = [](const char* settings, std::int64_t rows, int ranks) {
    const PlanReport report = explain(Lookups(optimizer_of(settings), rows).step(), 64, {.ranks = ranks});
    double flops = 0;
    std::int64_t traffic = 0;
    for (const KernelReport& kernel : report.kernels) {
      flops += kernel.flops;
      if (kernel.collective) traffic += kernel.bytes;
    }
    return std::tuple(report.arena_bytes, flops, traffic);
  };
  for (const int ranks : {1, 3}) {
    for (const char* settings : {kSparseRules[0], kSparseRules[3], "{type: ftrl, clipnorm: 1}"})
      EXPECT_EQ(cost(settings, 10'000'000, ranks), cost(settings, 10'000, ranks)) << settings;
  }
}

TEST(SparseUpdates, GiveWayWhereIdleRowsMustMove) {
  for (const char* settings : {"{type: sgd, momentum: 0.5}", "{type: adam}", "{type: sgd, weight_decay: 0.1}",
                               "{type: adagrad, gradient_accumulation_steps: 2}"}) {
    EXPECT_FALSE(Lookups(optimizer_of(settings), kLargeTable).by_rows()) << settings;
  }
  // A penalty on the whole table adds a dense term to its gradient.
  const auto trace = std::make_shared<Trace>(Mode::train);
  const Variable table = trace->root().variable("table", {kLargeTable, kWidth});
  const Tensor loss =
      sum(gather(table.value(), input("ids", {DType::int64, {kB}}))) + regularizers::l2()(table.value());
  optimizers::sgd().minimize(trace->root().in("optimizer"), loss, {table});
  EXPECT_EQ(count_ops(Graph({}, trace->updates()), "write_rows"), 0);
}

}  // namespace
}  // namespace lockstep::test

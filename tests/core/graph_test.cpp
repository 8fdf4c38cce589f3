// Building graphs: scopes, variables, gradients and the messages for models that do not fit together.

#include <algorithm>

#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/random.h"
#include "support/harness.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

class Scopes : public testing::Test {
 protected:
  /// Checks the outputs and then the variables, in the order of their names, on both back ends.
  void expect_after(int steps, const Tensors& outputs, const Feed& feed, const Arrays& expected) const {
    for (const Machine& machine : {judge(), Machine{}, Machine{.ranks = 2}}) {
      EXPECT_TRUE(close(run(Graph(outputs, trace_->updates()), feed, machine, steps).all(), expected, 0));
    }
  }

  static Array pair(float a, float b) { return floats({2}, {a, b}); }

  std::shared_ptr<Trace> trace_ = std::make_shared<Trace>(Mode::train);
  Scope root_ = trace_->root();
};

TEST_F(Scopes, ReuseErrorsNameTheVariable) {
  root_.in("net").in("dense").variable("kernel", {2, 3});
  EXPECT_TRUE(rejects([&] { root_.in("net").in("dense").variable("kernel", {2, 3}); },
                      {"'net/dense/kernel'", "already exists"}));
  const Scope again = root_.in("net", Reuse::yes).in("dense");
  EXPECT_TRUE(rejects([&] { again.variable("bias", {3}); }, {"'net/dense/bias'", "does not exist"}));
  EXPECT_TRUE(rejects([&] { again.variable("kernel", {3, 3}); }, {"'net/dense/kernel'", "[2, 3]", "[3, 3]"}));
  EXPECT_TRUE(
      rejects([&] { again.variable("kernel", {2, 3}).assign(full({2}, 0)); }, {"'net/dense/kernel'", "[2]"}));
  EXPECT_TRUE(rejects([&] { root_.variable("rows", {kB}); }, {"'rows'", "batch size"}));
}

TEST_F(Scopes, EnteringAgainFindsTheSameVariables) {
  for (int call = 0; call < 2; ++call) {
    const Scope net = root_.in("net", Reuse::automatic);
    for (int layer = 0; layer < 2; ++layer) net.in_unique("dense").variable("w", {2});
  }
  root_.in("network").variable("w", {2});
  std::vector<std::string> names;
  for (const Variable& variable : root_.in("net").variables()) names.push_back(variable.name());
  EXPECT_EQ(join(names), "net/dense/w, net/dense_1/w");
}

TEST_F(Scopes, KeysDependOnThePlaceAndNotOnOtherScopes) {
  const auto stream_of = [](const Scope& scope) { return detail::RandomStream::of(scope.random()).stream; };
  const std::uint64_t first = stream_of(root_.in("a"));
  EXPECT_NE(stream_of(root_.in("a")), first);
  const Scope other = std::make_shared<Trace>(Mode::train)->root();
  EXPECT_NE(stream_of(other.in("b")), first);
  EXPECT_EQ(stream_of(other.in("a")), first);
}

TEST_F(Scopes, InitializersDependOnTheNameAlone) {
  const Initializer normal = random_normal;
  const auto second = std::make_shared<Trace>(Mode::predict);
  for (const char* name : {"a", "b"}) root_.variable(name, {2}, {normal});
  for (const char* name : {"b", "a"}) second->root().variable(name, {2}, {normal});
  const Feed empty{.variables = {{"a", pair(0, 0)}, {"b", pair(0, 0)}}};
  const Values values = run(trace_->initialization(), empty).variables;
  EXPECT_TRUE(values == run(second->initialization(), empty).variables);
  EXPECT_FALSE(values.at("a") == values.at("b"));
}

TEST_F(Scopes, AssignmentsHappenInProgramOrder) {
  const Variable v = root_.variable("v", {2});
  v.assign(v.value() + 1);
  const Tensor between = v.value();
  v.assign(v.value() * 2);
  v.assign(v.value() + 1);
  expect_after(2, {between}, {.variables = {{"v", pair(0, 1)}}}, {pair(4, 6), pair(9, 13)});
}

TEST_F(Scopes, TwoVariablesSwap) {
  const Variable a = root_.variable("a", {2});
  const Variable b = root_.variable("b", {2});
  const Tensor old = a.value();
  a.assign(b.value());
  b.assign(old);
  expect_after(3, {}, {.variables = {{"a", pair(1, 2)}, {"b", pair(3, 4)}}}, {pair(3, 4), pair(1, 2)});
}

TEST_F(Scopes, AnOldVersionOutlivesTheUpdate) {
  const Variable v = root_.variable("v", {2});
  const Tensor old = v.value();
  v.assign(old * 10);
  expect_after(1, {old, roll(v.value(), 1, 0) + old}, {.variables = {{"v", pair(1, 2)}}},
               {pair(1, 2), pair(21, 12), pair(10, 20)});
}

TEST_F(Scopes, AnUpdateMayBeAnInputAConstantOrAnotherUpdate) {
  const Tensor x = float_input("x", {2});
  const Tensor doubled = x * 2;
  root_.variable("a", {2}).assign(x);
  root_.variable("b", {2}).assign(constant(pair(5, 6)));
  root_.variable("c", {2}).assign(doubled);
  root_.variable("d", {2}).assign(doubled);
  Feed feed{1, {{"x", pair(1, 2)}}};
  for (const char* name : {"a", "b", "c", "d"}) feed.variables[name] = pair(0, 0);
  expect_after(2, {doubled}, feed, {pair(2, 4), pair(1, 2), pair(5, 6), pair(2, 4), pair(2, 4)});
}

TEST_F(Scopes, GradientsStopAtAssignmentsAndStopGradient) {
  const Variable v = root_.variable("v", {2});
  const Tensor old = v.value();
  v.assign(old * 3);
  const Tensor y = v.value() * old + stop_gradient(old);
  expect_after(1, gradients(y, {old, v.value()}), {.variables = {{"v", pair(1, 2)}}},
               {pair(3, 6), pair(1, 2), pair(3, 6)});
}

TEST(Gradients, ATrunkTracedTwiceIsDifferentiatedOnce) {
  const Tensor x = float_input("x", {kB, 3});
  const Tensor w = float_input("w", {3, 3});
  const auto trunk = [&] { return tanh(matmul(x, w)); };
  const Tensor shared = trunk();
  const Graph twice(gradients(sum(exp(trunk())) + sum(square(trunk())), {w}));
  const Graph once(gradients(sum(exp(shared)) + sum(square(shared)), {w}));
  EXPECT_EQ(std::ranges::count(explain(twice, 4).kernels, "matmul", &KernelReport::name), 2);
  EXPECT_TRUE(
      close(run(twice, random_feed(twice, 4)).outputs, run(once, random_feed(once, 4)).outputs, 1e-6));
}

TEST(Gradients, ATargetIsNotMergedWithItsTwin) {
  const Tensor x = float_input("x", {});
  const Tensors twins = {x * 2, x * 2, x * 2};
  const Tensor y = twins[0] * 3 + twins[1] * 5 + twins[2] * 7;
  EXPECT_TRUE(
      close(run(Graph(gradients(y, {twins[1], x, float_input("unused", {2})})), {1, {{"x", floats({}, {1})}}})
                .outputs,
            {floats({}, {5}), floats({}, {30}), floats({2}, {0, 0})}, 0));
}

TEST(Graphs, ALongChainIsDestroyedWithoutRecursion) {
  Tensor x = float_input("x", {});
  const std::weak_ptr<const Node> first = Node::of(x).weak_from_this();
  for (int link = 0; link < 100'000; ++link) x = link % 2 == 0 ? -x : x + x;
  EXPECT_EQ(Graph({x}).nodes().size(), 100'001U);
  x = {};
  EXPECT_TRUE(first.expired());
}

TEST(Graphs, ErrorsNameTheOpAndTheShapes) {
  const Tensor x = float_input("x", {kB, 3});
  const Tensor image = float_input("image", {kB, 4, 4, 3});
  EXPECT_TRUE(rejects([&] { x + full({4}, 0); }, {"add", "[B, 3]", "[4]"}));
  EXPECT_TRUE(rejects([&] { x + full({5, 3}, 0); }, {"add", "[B, 3]", "[5, 3]"}));
  EXPECT_TRUE(rejects([&] { x* constant(1, DType::int32); }, {"multiply", "float32", "int32"}));
  EXPECT_TRUE(rejects([&] { matmul(x, full({4, 2}, 0)); }, {"matmul", "[B, 3]", "[4, 2]"}));
  EXPECT_TRUE(rejects([&] { reshape(x, {kB, 2}); }, {"reshape", "[B, 3]", "[B, 2]"}));
  EXPECT_TRUE(rejects([&] { reshape(x, {-1, -1}); }, {"reshape", "[B, 3]"}));
  EXPECT_TRUE(rejects([&] { concat({x, image}, 1); }, {"concat", "[B, 3]", "[B, 4, 4, 3]"}));
  EXPECT_TRUE(rejects([&] { slice(x, 1, 2, 2); }, {"slice", "does not fit"}));
  EXPECT_TRUE(rejects([&] { slice(x, 1, kB, 1); }, {"slice", "from B", "does not fit"}));
  EXPECT_TRUE(rejects([&] { sum(x, {2}); }, {"[B, 3]", "no axis 2"}));
  EXPECT_TRUE(rejects([&] { conv2d(x, full({1, 1, 3, 3}, 0)); }, {"conv2d", "[B, 3]"}));
  EXPECT_TRUE(
      rejects([&] { conv2d(image, full({3, 3, 2, 8}, 0)); }, {"conv2d", "[B, 4, 4, 3]", "[3, 3, 2, 8]"}));
  EXPECT_TRUE(rejects([&] { conv2d(image, full({5, 5, 3, 8}, 0)); }, {"conv2d", "does not fit"}));
  EXPECT_TRUE(rejects([&] { exp(Tensor()); }, {"exp", "before it was given a value"}));
}

TEST(Graphs, RunsRejectWhatTracingCannotSee) {
  const Tensor x = float_input("x", {kB});
  const Graph labels({one_hot(x, 3)});
  ASSERT_EQ(id_inputs(labels).size(), 1U);
  EXPECT_EQ(id_inputs(labels)[0].count, 3);
  const Feed feed{2, {{"x", floats({2}, {0, 3})}}};
  for (const int ranks : {1, 2}) {
    EXPECT_TRUE(rejects([&] { run(labels, feed, {.ranks = ranks}); }, {"id 3", "from 0 to 2"}));
    EXPECT_TRUE(
        rejects([&] { run(Graph({slice(x, 0, 1, 2)}), feed, {.ranks = ranks}); }, {"slice", "does not fit"}));
  }
  EXPECT_TRUE(rejects([&] { run(Graph({-x}), {2, {{"x", Array(DType::int32, {2})}}}); },
                      {"'x'", "int32", "float32"}));
}

}  // namespace
}  // namespace lockstep::test

// The edges of ops, on values that are computed at once.

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "lockstep/evaluate.h"
#include "lockstep/scan.h"
#include "support/harness.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <class T>
Tensor listed(const std::vector<T>& values) {
  return constant(Array({std::ssize(values)}, values));
}

std::string shown(const Tensor& x) {
  const Array values = evaluate(x);
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (std::int64_t at = 0; at < values.size(); ++at)
    texts.push_back(std::isnan(values.at(at)) ? "nan" : cat(values.at(at) + 0));
  return join(texts, " ");
}

TEST(Evaluate, GivesValuesAndGradientsAtOnce) {
  const Tensor x = listed<float>({1, 2, 3});
  const Arrays values = evaluate({sum(square(x)), gradients(sum(square(x)), {x})[0], x});
  EXPECT_TRUE(values == (Arrays{floats({}, {14}), floats({3}, {2, 4, 6}), floats({3}, {1, 2, 3})}));
  EXPECT_EQ(shown(random_normal(random_key(3), {5})), shown(random_normal(random_key(3), {5})));
  EXPECT_NE(shown(random_normal(random_key(3), {5})), shown(random_normal(random_key(4), {5})));
}

TEST(Evaluate, RefusesWhatHasNoValueYet) {
  EXPECT_TRUE(
      rejects([] { evaluate(float_input("features/x", {3}) + 1); }, {"input 'features/x'", "Trainer"}));
  EXPECT_TRUE(rejects([] { evaluate(sum(full({kB}, 1))); }, {"batch size"}));
}

TEST(OpEdges, ArithmeticFollowsNumPy) {
  EXPECT_EQ(shown(round(listed<float>({-2.5, -0.5, 0.49999997F, 1.5, 2.5, 8388609, kInf, kNan}))),
            "-2 0 0 2 2 8388609 inf nan");
  EXPECT_EQ(shown(remainder(listed<float>({1e9F, -1, 5, kInf}), listed<float>({7, 3, -3, 2}))), "6 2 -1 nan");
  EXPECT_EQ(shown(floor_divide(listed<double>({1, -1, 0, 1}), listed<double>({0.1, 0, 0, -4}))),
            "9 -inf nan -1");
  EXPECT_EQ(shown(remainder(listed(Dims{std::numeric_limits<std::int64_t>::min(), 5}), listed(Dims{-1, 0}))),
            "0 0");
  EXPECT_EQ(
      shown(pow(listed<float>({0, 0, 0, -8, kInf, 1, kNan}), listed<float>({0, 2, -1, 0.5, 0, kInf, 0}))),
      "1 0 inf nan 1 1 1");
  EXPECT_EQ(shown(pow(2, listed<float>({13, 15, 23}))), "8192 32768 8388608");
  EXPECT_EQ(shown(pow(listed(Dims{-3, 2}), 3)), "-27 8");
  EXPECT_EQ(shown(sign(listed<float>({-3, 0, kInf, kNan}))), "-1 0 1 nan");
  EXPECT_EQ(shown(clip(listed<float>({-3, 0.5, kNan}), 0, 1)), "0 0.5 nan");
  EXPECT_EQ(shown(less_equal(listed<float>({kNan, 1}), 1)), "0 1");
  EXPECT_EQ(shown(min(listed<std::int32_t>({4, std::numeric_limits<std::int32_t>::min()}))), "-2147483648");
  EXPECT_EQ(shown(stack({any(full({0}, 1)), all(full({0}, 0))}, 0)), "0 1");
}

// Small constants are folded by the reference kernels. These are long enough for the vector code.
TEST(OpEdges, VectorCodeRoundsAsTheReferenceDoes) {
  const Tensor x = tile(listed<float>({-2.5, -0.5, 0.49999997F, 1.5, 8388609, -1e9F, 7}), {300});
  const Graph graph({round(x), floor(x), remainder(x, 7), remainder(x, -0.3)});
  on_every_simd_target(
      [&] { EXPECT_TRUE(close(run(graph, {}).outputs, run(graph, {}, judge()).outputs, 0)); });
}

TEST(OpEdges, NanSortsAsTheLargest) {
  const Tensor x = listed<float>({2, kNan, -kInf, 2, kInf});
  EXPECT_EQ(shown(argsort(x)), "2 0 3 4 1");
  EXPECT_EQ(shown(top_k(x, 4).indices), "1 4 0 3");
}

TEST(OpEdges, StridedSlicesFollowPython) {
  const auto sliced = [](const SliceRange& range) { return shown(strided_slice(arange(5), 0, range)); };
  EXPECT_EQ(sliced({.step = -1}), "4 3 2 1 0");
  EXPECT_EQ(sliced({-99, 99, 2}), "0 2 4");
  EXPECT_EQ(sliced({99, -99, -3}), "4 1");
  EXPECT_EQ(sliced({3, 0, -1}), "3 2 1");
  EXPECT_EQ(sliced({1, 3, -1}), "");
  EXPECT_EQ(sliced({.start = -2, .step = std::numeric_limits<std::int64_t>::min()}), "3");
}

TEST(OpEdges, PaddingMayBeLongerThanTheAxis) {
  EXPECT_EQ(shown(pad(arange(3), 0, 5, 0, Border::reflect)), "1 0 1 2 1 0 1 2");
  EXPECT_EQ(shown(pad(arange(2), 0, 0, 5, Border::symmetric)), "0 1 1 0 0 1 1");
  EXPECT_EQ(shown(pad(arange(7, 8), 0, 1, 1, Border::reflect)), "7 7 7");
}

TEST(OpEdges, DrawsHaveTheirDistributions) {
  constexpr std::int64_t kDraws = 40000;
  const auto shares = [](const Tensor& ids, std::int64_t count) {
    return evaluate(mean(one_hot(ids, count), {0}));
  };
  EXPECT_TRUE(close({shares(random_integers(random_key(1), {kDraws}, -2, 3) + 2, 5)},
                    {floats({5}, {0.2, 0.2, 0.2, 0.2, 0.2})}, 0.005));
  const Tensor logits = broadcast_to(log(listed<float>({1, 0, 6, 3})) + 1000, {kDraws, 4});
  const Array classes = shares(random_categorical(random_key(2), logits), 4);
  EXPECT_TRUE(close({classes}, {floats({4}, {0.1, 0, 0.6, 0.3})}, 0.005));
  EXPECT_EQ(classes.at(1), 0);
  for (const DType half : {DType::bfloat16, DType::float16})
    EXPECT_LT(evaluate(max(random_uniform(random_key(4), {kDraws}, half))).at(0), 1);
  const Tensor large = random_integers(random_key(3), {kDraws}, 0, std::int64_t{1} << 32);
  EXPECT_TRUE(close({shares(remainder(large, 2), 2)}, {floats({2}, {0.5, 0.5})}, 0.005));
}

/// Adds up the product at every combination of the letters' values.
Array by_loops(const std::vector<std::string>& terms, const Arrays& operands,
               const std::map<char, std::int64_t>& sizes) {
  Dims dims, all;
  for (const char letter : terms.back()) dims.push_back(sizes.at(letter));
  for (const auto& [letter, size] : sizes) all.push_back(size);
  Array result(DType::float64, dims);
  for (std::int64_t combination = 0; combination < element_count(all); ++combination) {
    std::map<char, std::int64_t> at;
    for (std::int64_t rest = combination; const auto& [letter, size] : sizes)
      at[letter] = std::exchange(rest, rest / size) % size;
    const auto index = [&](const std::string& term) {
      return std::accumulate(term.begin(), term.end(), std::int64_t{0}, [&](std::int64_t total, char letter) {
        return total * sizes.at(letter) + at[letter];
      });
    };
    double product = 1;
    for (std::size_t operand = 0; operand < operands.size(); ++operand)
      product *= operands[operand].at(index(terms[operand]));
    result.values<double>()[index(terms.back())] += product;
  }
  return result;
}

TEST(Einsum, OfRandomEquationsEqualsPlainLoops) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> terms(1 + random() % 3);
    std::map<char, std::int64_t> sizes;
    Arrays operands;
    Tensors tensors;
    for (std::string& term : terms) {
      Dims dims(random() % 4);
      for (std::int64_t& size : dims) {
        term += static_cast<char>('a' + random() % 4);
        size = sizes.try_emplace(term.back(), 1 + random() % 3).first->second;
      }
      tensors.push_back(constant(operands.emplace_back(random_array(DType::float64, dims, random()))));
    }
    std::string result;
    for (const auto& [letter, size] : sizes)
      result.insert(random() % (result.size() + 1), random() % 2, letter);
    const std::string equation = join(terms, ",") + "->" + result;
    terms.push_back(result);
    EXPECT_TRUE(close({evaluate(einsum(equation, tensors))}, {by_loops(terms, operands, sizes)}, 1e-12))
        << equation;
  }
}

TEST(OpErrors, NameTheCause) {
  const Tensor x = full({2, 3}, 1);
  EXPECT_TRUE(rejects([&] { einsum("ij,jk->ik", {x, x}); }, {"einsum 'ij,jk->ik'", "'j' is both 3 and 2"}));
  EXPECT_TRUE(rejects([&] { einsum("ijk", {x}); }, {"'ijk' does not name the axes of [2, 3]"}));
  EXPECT_TRUE(rejects([&] { einsum("ij->ii", {x}); }, {"letter 'i'"}));
  EXPECT_TRUE(rejects([&] { split(x, 2, 1); }, {"split", "2 equal parts"}));
  EXPECT_TRUE(rejects([&] { sum(cast(x, DType::uint8)); }, {"wrap round"}));
  EXPECT_TRUE(rejects([&] { top_k(x, 4); }, {"a k from 1 to 3"}));
  EXPECT_TRUE(rejects([&] { arange(0, 1, 0.5); }, {"int64 cannot hold the number 0.5"}));
  EXPECT_TRUE(rejects([&] { evaluate(take_along_axis(x, full({2, 1}, -1, DType::int64), 1)); },
                      {"-1", "from 0 to 2"}));
  EXPECT_TRUE(rejects([&] { custom_gradient(x, {x}, [](const Tensor& dy) { return Tensors{sum(dy)}; }); },
                      {"input 0 is float32", "its gradient"}));
}

TEST(OpErrors, NameTheScopesOfTheOperands) {
  const auto trace = std::make_shared<Trace>(Mode::train);
  const Tensor weight = trace->root().in("net").in("block").variable("w", {4, 2}).value();
  const Tensor x = float_input("features/x", {kB, 3});
  EXPECT_TRUE(rejects(
      [&] { matmul(tanh(x), weight * 2); },
      {"matmul", "[B, 3] comes from the input 'features/x'", "[4, 2] comes from the scope 'net/block'"}));
  for (const auto& wrong : std::vector<std::function<void()>>{
           [&] { reshape(weight, {3, -1}); }, [&] { sum(weight, {2}); }, [&] { weight.dim(2); },
           [&] { conv2d(weight, weight); }, [&] { concat({weight, x}, 0); }, [&] { softmax(weight, 5); }})
    EXPECT_TRUE(rejects(wrong, {"the scope 'net/block'"}));
}

TEST(Scan, RefusesAStepThatDrawsOrAssigns) {
  const auto trace = std::make_shared<Trace>(Mode::train);
  const Scope scope = trace->root();
  const Variable total = scope.variable("total", {});
  const auto with_step = [](const std::function<Tensor(const Tensor&)>& step) {
    return scan({constant(0)}, {full({3}, 1)}, [&](const Tensors& state, const Tensors& slices) {
      return ScanResult{{step(state[0] + slices[0])}};
    });
  };
  EXPECT_EQ(shown(with_step([](const Tensor& x) { return x * 2; }).state[0]), "14");
  EXPECT_TRUE(
      rejects([&] { with_step([&](const Tensor& x) { return x + random_normal(scope.random(), {}); }); },
              {"the same at every step"}));
  const auto assigning = [&](const Tensor& x) {
    total.assign(x);
    return x;
  };
  EXPECT_TRUE(rejects([&] { with_step(assigning); }, {"cannot assign"}));
}

}  // namespace
}  // namespace lockstep::test

// Schedules, optimizers and losses against what Keras gave; see tests/fixtures/keras_training/make.py.

#include <fstream>
#include <iterator>

#include "base/parse.h"
#include "layers/bench.h"
#include "lockstep/detail/registries.h"

namespace lockstep::test {
namespace {

using detail::Setting;

const Setting& table() {
  static const Setting parsed = [] {
    std::ifstream file(FIXTURES "/keras_training/numbers.yaml");
    return detail::parse(std::string(std::istreambuf_iterator<char>(file), {}));
  }();
  return parsed;
}

Numbers flattened(const Setting& lists) {
  if (lists.is_scalar()) return {lists.number()};
  Numbers all;
  for (const Setting& item : lists.items()) std::ranges::copy(flattened(item), std::back_inserter(all));
  return all;
}

void expect_each(const char* section, const std::function<Numbers(const Setting&)>& compute) {
  const Setting cases = table()[section];
  ASSERT_FALSE(cases.items().empty());
  for (const Setting& entry : cases.items()) {
    EXPECT_TRUE(near(compute(entry), flattened(entry["expected"]))) << detail::to_yaml(entry["settings"]);
  }
}

TEST(KerasNumbers, Schedules) {
  expect_each("schedules", [](const Setting& entry) {
    const LearningRate rate =
        detail::make_learning_rate(detail::learning_rate_schema().check(entry["settings"]));
    Tensors rates;
    for (int step = 0; step < 10; ++step) rates.push_back(reshape(rate(constant(step, DType::float64)), {1}));
    return Bench().run(concat(rates, 0));
  });
}

TEST(KerasNumbers, Optimizers) {
  expect_each("optimizers", [](const Setting& entry) {
    Bench bench;
    const Scope layer = bench.root().in("layer");
    const auto variable = [&](const char* name, const Numbers& start) {
      const auto initializer = [&](const RandomKey&, const Shape&, DType) {
        return tensor({std::ssize(start)}, start);
      };
      return layer.variable(name, {std::ssize(start)}, {initializer});
    };
    const Variable kernel = variable("kernel", {1, -0.5, 0.01});
    const Variable bias = variable("bias", {0.3, -2});
    const Tensor loss = sum(square(square(kernel.value()))) / 4 +
                        cast(layer.step(), DType::float32) * sum(kernel.value()) / 10 +
                        sum(square(bias.value()));
    detail::make_optimizer(detail::optimizer_schema().check(entry["settings"]))
        .minimize(bench.root().in("optimizer"), loss, {kernel, bias});
    const Tensor weights = concat({kernel.value(), bias.value()}, 0);
    for (int step = 0; step < 6; ++step) bench.run(weights);
    return bench.run(weights);
  });
}

TEST(KerasNumbers, Losses) {
  expect_each("losses", [](const Setting& entry) {
    const auto array = [&](const char* role) {
      const Numbers values = flattened(table()[entry[role].text()]);
      return tensor({2, std::ssize(values) / 2}, values);
    };
    const detail::Loss loss = detail::make_loss(detail::loss_schema().check(entry["settings"]));
    return Bench().run(loss.function(array("labels"), array("predictions")));
  });
}

}  // namespace
}  // namespace lockstep::test

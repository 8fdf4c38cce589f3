// The checks that every row of the table in op_cases.cpp goes through.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "lockstep/detail/op_cases.h"
#include "support/harness.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

constexpr std::int64_t kBatch = 5;
constexpr double kFloatTolerance = 2e-5;

std::string input_name(std::size_t index) { return cat('x', index); }

/// A case traced in one real type, with two scalars to differentiate.
class Traced {
 public:
  Traced(const OpCase& op_case, DType real) : case_(op_case) {
    for (const InputSpec& spec : op_case.inputs) {
      inputs_.push_back(input(input_name(inputs_.size()), {spec.dtype.value_or(real), spec.shape}));
      if (!spec.dtype) reals.push_back(inputs_.back());
    }
    value = op_case.build(inputs_);
    if (!is_floating(value.dtype())) return;
    // The square makes the cotangent depend on the inputs, so that every gradient is differentiated in turn.
    loss = sum(value * (input("weights", type_of(value)) + value * 0.25));
    first = gradients(loss, reals);
    slope = constant(0, real);
    for (std::size_t at = 0; at < first.size(); ++at) {
      slope = slope + sum(first[at] * input(cat("direction", at), type_of(first[at])));
    }
    second = gradients(slope, reals);
  }

  /// The value, and its first and second derivatives.
  Graph everything() const {
    Tensors outputs = {value};
    outputs.insert(outputs.end(), first.begin(), first.end());
    outputs.insert(outputs.end(), second.begin(), second.end());
    return Graph(outputs);
  }

  Feed feed(std::int64_t batch) const {
    Feed feed = random_feed(slope ? Graph({loss, slope}) : Graph({value}), batch);
    for (std::size_t at = 0; at < inputs_.size(); ++at) {
      const InputSpec& spec = case_.inputs[at];
      feed.inputs[input_name(at)] =
          random_array(inputs_[at].dtype(), dims_of(at_batch(spec.shape, batch)), at, spec.low, spec.high);
    }
    return feed;
  }

  Tensor value, loss, slope;
  Tensors reals, first, second;

 private:
  const OpCase& case_;
  Tensors inputs_;
};

void for_each_case(const std::function<void(const OpCase&)>& check) {
  for (const OpCase& op_case : op_cases()) {
    SCOPED_TRACE(op_case.name);
    EXPECT_NO_THROW(check(op_case));
  }
}

/// One that moves every element, then single elements: all of a small array, and some of a large one.
Arrays directions_for(const Array& x) {
  Arrays directions = {random_array(x.dtype(), x.dims(), 99, -1, 1)};
  const std::int64_t samples = x.size() <= 40 ? x.size() : 3;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    directions.emplace_back(x.dtype(), x.dims())
        .set(sample * (x.size() - 1) / std::max<std::int64_t>(samples - 1, 1), 1);
  }
  return directions;
}

void expect_derivatives(const Tensor& scalar, const Tensors& xs, const Tensors& derivatives,
                        const Feed& feed) {
  constexpr double kStep = 1e-6;
  const Arrays claimed = run(Graph(derivatives), feed, judge()).outputs;
  const Graph function({scalar});
  for (std::size_t index = 0; index < xs.size(); ++index) {
    const std::string& name = Node::of(xs[index]).op_as<Input>()->key;
    for (const Array& direction : directions_for(feed.inputs.at(name))) {
      const std::span along = direction.values<double>();
      const auto value_at = [&](double step) {
        Feed moved = feed;
        const std::span x = moved.inputs[name].values<double>();
        for (std::size_t at = 0; at < x.size(); ++at) x[at] += step * along[at];
        return run(function, moved, judge()).outputs[0].at(0);
      };
      const std::span gradient = claimed[index].values<double>();
      double expected = 0;
      for (std::size_t at = 0; at < along.size(); ++at) expected += gradient[at] * along[at];
      const double above = value_at(kStep);
      const double rounding = 1e-14 * std::abs(above) / kStep;
      ASSERT_NEAR((above - value_at(-kStep)) / (2 * kStep), expected,
                  1e-6 * (1 + std::abs(expected)) + rounding)
          << "with respect to " << name;
    }
  }
}

bool any_gather(const PlanReport& report) {
  return std::ranges::count(report.fallbacks, Fallback::Kind::gather, &Fallback::kind) > 0;
}

TEST(Ops, GradientsMatchFiniteDifferences) {
  for_each_case([](const OpCase& op_case) {
    const Traced traced(op_case, DType::float64);
    if (!traced.loss || op_case.trait == Trait::not_derivative) return;
    expect_derivatives(traced.loss, traced.reals, traced.first, traced.feed(3));
  });
}

TEST(Ops, SecondDerivativesMatchFiniteDifferences) {
  for_each_case([](const OpCase& op_case) {
    const Traced traced(op_case, DType::float64);
    if (!traced.loss || op_case.trait == Trait::not_derivative) return;
    expect_derivatives(traced.slope, traced.reals, traced.second, traced.feed(2));
  });
}

TEST(Ops, CpuMatchesTheReference) {
  for_each_case([](const OpCase& op_case) {
    const Traced exact(op_case, DType::float64);
    const Arrays expected = run(exact.everything(), exact.feed(kBatch), judge()).outputs;
    const Traced traced(op_case, DType::float32);
    const Graph graph = traced.everything();
    const Feed feed = traced.feed(kBatch);
    const auto matches = [&](const Machine& machine) {
      return close(run(graph, feed, machine).outputs, expected, kFloatTolerance);
    };
    on_every_simd_target([&] { EXPECT_TRUE(matches({})); });
    // Of 8 threads oneDNN often takes only some.
    for (const int threads : {2, 3, 8}) EXPECT_TRUE(matches({.threads = threads})) << threads;
    EXPECT_TRUE(matches({.options = judge().options}));
    EXPECT_TRUE(close(run(exact.everything(), exact.feed(kBatch)).outputs, expected, 1e-12));
  });
}

struct Sharding {
  const char* name;
  std::int64_t batch;
  int ranks;
};

void PrintTo(const Sharding& sharding, std::ostream* out) { *out << sharding.name; }

class OpsOnRanks : public testing::TestWithParam<Sharding> {};

TEST_P(OpsOnRanks, MatchOneRank) {
  for_each_case([](const OpCase& op_case) {
    for (const DType real : {DType::float64, DType::float32}) {
      const bool exact = real == DType::float64;
      const Traced traced(op_case, real);
      const Feed feed = traced.feed(GetParam().batch);
      const Machine one = exact ? judge() : Machine();
      Machine many = one;
      many.ranks = GetParam().ranks;
      const Outcome outcome = run(traced.everything(), feed, many);
      EXPECT_TRUE(close(outcome.outputs, run(traced.everything(), feed, one).outputs,
                        exact ? 1e-11 : kFloatTolerance));
      EXPECT_EQ(any_gather(outcome.report), op_case.trait == Trait::gathers);
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Shards, OpsOnRanks,
                         testing::Values(Sharding{"even", 4, 2}, Sharding{"uneven", 5, 3},
                                         Sharding{"empty", 2, 4}),
                         testing::PrintToStringParamName());

TEST(Ops, HaveTheSameBitsOnAnyRanksAndThreads) {
  for_each_case([](const OpCase& op_case) {
    const Traced traced(op_case, DType::float32);
    const Feed feed = traced.feed(11);
    EXPECT_TRUE(run(traced.everything(), feed, {.threads = 2, .ranks = 3, .grain = 2}).outputs ==
                run(traced.everything(), feed, {.grain = 2}).outputs);
  });
}

TEST(Ops, AreRebuiltFromTheirNamesAndAttributes) {
  for_each_case([](const OpCase& op_case) {
    const Traced traced(op_case, DType::float32);
    const Graph graph = traced.everything();
    const Graph loaded = rewrite(graph, [](const Node& node, Tensors inputs) {
      return detail::apply(load_op(node.op->name(), node.op->attributes()), std::move(inputs));
    });
    EXPECT_EQ(to_string(loaded), to_string(graph));
    EXPECT_TRUE(run(loaded, traced.feed(2)).outputs == run(graph, traced.feed(2)).outputs);
  });
}

TEST(Ops, LoadingRefusesWhatItDoesNotKnowAndDefaultsWhatWasNotStored) {
  EXPECT_TRUE(rejects([] { load_op("conv9d", {}); }, {"no op 'conv9d'"}));
  Attributes stored;
  stored.put("shift", std::int64_t{2});
  EXPECT_EQ(load_op("roll", stored)->attributes().text(), "axis=0, shift=2");
  stored.put("mirrored", true);
  EXPECT_TRUE(rejects([&] { load_op("roll", stored); }, {"'roll' has no attribute 'mirrored'"}));
}

// Stored graphs use these names. The table may only grow.
TEST(Ops, TheNamesOfVersion1AreStillKnown) {
  const std::map<std::string, std::vector<std::string>> released = {
      {"abs add divide equal exp gather identity less log log1p maximum minimum multiply negate "
       "normalize select sigmoid softplus sqrt stop_gradient subtract tanh",
       {}},
      {"input variable", {"name", "dtype", "shape"}},
      {"constant", {"value"}},
      {"assign", {"variable", "version"}},
      {"element_count", {"dtype", "shape"}},
      {"cast", {"dtype"}},
      {"leaky_relu leaky_relu_gradient", {"slope"}},
      {"argmax concat softmax log_softmax", {"axis"}},
      {"reshape broadcast", {"shape"}},
      {"transpose", {"order"}},
      {"slice pad", {"axis", "start", "length"}},
      {"roll", {"axis", "shift"}},
      {"checked_ids", {"count"}},
      {"scatter_add", {"table"}},
      {"sum max moments", {"axes", "keep_dims"}},
      {"matmul", {"transpose_a", "transpose_b"}},
      {"conv2d conv2d_transpose conv2d_kernel_gradient",
       {"image", "kernel", "result", "strides", "dilations", "padding"}},
      {"random", {"normal", "stream", "dtype", "shape", "example_size", "first_row"}},
      {"dropout", {"rate"}},
  };
  for (const auto& [names, fields] : released) {
    std::istringstream words(names);
    for (std::string name; words >> name;) {
      const Attributes known = load_op(name, {})->attributes();
      for (const std::string& field : fields)
        EXPECT_TRUE(known.contains(field)) << name << " lacks " << field;
    }
  }
}

TEST(Ops, EveryRegisteredOpHasACase) {
  std::set<std::string> covered;
  for_each_case([&](const OpCase& op_case) {
    const Graph graph = Traced(op_case, DType::float32).everything();
    for (const NodePtr& node : graph.nodes()) covered.emplace(node->op->name());
  });
  EXPECT_EQ(std::vector(covered.begin(), covered.end()), registered_ops());
}

}  // namespace
}  // namespace lockstep::test

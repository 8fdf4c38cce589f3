// Running a graph on any back end and rank count, and comparing the results.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/program.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/gradients.h"
#include "lockstep/ops.h"

namespace lockstep::test {

using namespace detail;

inline constexpr Dim kB = Dim::batch();

using Arrays = std::vector<Array>;
using Values = std::map<std::string, Array>;

/// What a graph starts from. Inputs hold the global batch; the clock has a default.
struct Feed {
  std::int64_t batch = 1;
  Values inputs;
  Values variables;
};

struct Machine {
  std::string device = "cpu";
  int threads = 1;
  int ranks = 1;
  CompileOptions options;
  int hosts = 0;  ///< if set, gradients take the exchange, however small they are
  FixedLeaves fixed;
  std::int64_t grain = kDefaultGrain;
};

/// The reference back end with no optimisation.
Machine judge();

struct Outcome {
  Arrays outputs;
  Values variables;
  PlanReport report;

  /// The outputs, then the variables.
  Arrays all() const;
};

/// Runs the graph `steps` times. Throws unless all ranks end with the same bits.
Outcome run(const Graph& graph, const Feed& feed, const Machine& machine = {}, int steps = 1);
Outcome run_on(const Graph& graph, const Feed& feed, const Target& target, int steps = 1,
               Communicator* communicator = nullptr);
PlanReport explain(const Graph& graph, std::int64_t batch, const Machine& machine = {});

/// Calls `work` with each instruction set of this processor as Highway's choice.
void on_every_simd_target(const std::function<void()>& work);

Tensor float_input(std::string name, Shape shape);
Array floats(Dims dims, const std::vector<float>& values);
RandomKey test_key(std::uint64_t stream = 1);
/// Uniform in [low, high), and rounded down for an integer type. float32 holds the values exactly.
Array random_array(DType dtype, Dims dims, std::uint64_t seed, double low = -2, double high = 2);
/// Random values for the graph's inputs and variables.
Feed random_feed(const Graph& graph, std::int64_t batch);

/// Whether each error is within `tolerance` of 1 + the expected value + the root mean square of its array.
testing::AssertionResult close(const Arrays& actual, const Arrays& expected, double tolerance);
int count_ops(const Graph& graph, std::string_view name);

}  // namespace lockstep::test

#include "support/harness.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>

#include "lockstep/detail/devices.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/detail/variable_store.h"
#include "support/thread_communicator.h"

namespace lockstep::test {
namespace {

Array shard(const Array& whole, const Shape& shape, RowRange examples) {
  if (batch_axis_count(shape) != 1) return whole;
  const std::int64_t axis = *batch_axis(shape);
  const auto [outer, extent, inner] = split_around(whole.dims(), axis);
  const std::int64_t row = inner * size_of(whole.dtype());
  const std::int64_t first = examples.begin * shape[axis].factor();
  Array part(whole.dtype(), dims_of(at_batch(shape, examples.size())));
  const std::int64_t rows = part.dims()[axis];
  for (std::int64_t at = 0; at < outer; ++at) {
    std::copy_n(whole.bytes().data() + (at * extent + first) * row, rows * row,
                part.bytes().data() + at * rows * row);
  }
  return part;
}

std::vector<std::string> input_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const NodePtr& node : graph.nodes()) {
    if (const auto* leaf = node->op_as<Input>()) names.push_back(leaf->key);
  }
  return names;
}

Target target_of(const Machine& machine, Rank rank) {
  Target target = make_target(machine.device, machine.threads, rank, machine.options);
  target.fixed = machine.fixed;
  target.grain = machine.grain;
  if (const int hosts = machine.hosts; hosts > 0) {
    const int on_host = rank.count / hosts;
    const Placement placement{{rank.index % on_host, on_host}, {rank.index / on_host, hosts}};
    target.exchange = {.placement = placement, .large_bytes = 8, .bucket_bytes = 512};
  }
  return target;
}

Values whole_values(const VariableStore& store, Communicator* communicator) {
  Values values;
  for (const std::string& name : store.names()) {
    if (communicator == nullptr || !store.layout().partitioned.contains(name)) {
      values[name] = store.read(name);
      continue;
    }
    const TensorType& type = store.type(name);
    Dims sizes;
    for (int rank = 0; rank < communicator->rank().count; ++rank)
      sizes.push_back(store.range_of(name, rank).size());
    std::vector<std::byte> own(store.held_bytes(name));
    store.read(name, store.own_range(name).begin, own);
    values[name] = Array(type.dtype, dims_of(type.shape));
    communicator->all_gather(own.data(), values[name].bytes().data(), sizes, {});
  }
  return values;
}

double root_mean_square(const View& values) {
  double squares = 0;
  for (std::int64_t at = 0, size = values.size(); at < size; ++at) {
    const double value = values.get(at);
    if (std::isfinite(value)) squares += value * value / size;
  }
  return std::sqrt(squares);
}

}  // namespace

Machine judge() {
  return {.device = "reference",
          .options = {.switches = {.simplify = false, .fuse = false, .reuse_memory = false}}};
}

Arrays Outcome::all() const {
  Arrays arrays = outputs;
  for (const auto& [name, value] : variables) arrays.push_back(value);
  return arrays;
}

Outcome run_on(const Graph& graph, const Feed& feed, const Target& target, int steps,
               Communicator* communicator) {
  const auto store = std::make_shared<VariableStore>(target.device);
  if (communicator != nullptr) {
    store->set_layout(plan_layout(graph, target), *communicator);
  } else {
    store->set_layout(plan_layout(graph, target));
  }
  for (const auto& [name, value] : feed.variables)
    store->declare(name, {value.dtype(), shape_of(value.dims())});
  for (const auto& [name, value] : feed.variables) {
    if (store->is_set_here(name)) store->write(name, value);
  }
  if (!store->layout().shared.empty() && communicator != nullptr) communicator->exchange()->barrier_on_host();
  Arrays shards;
  for (const NodePtr& node : graph.nodes()) {
    const auto* leaf = node->op_as<Input>();
    if (!leaf) continue;
    shards.push_back(
        leaf->key == kClockInput && !feed.inputs.contains(kClockInput)
            ? clock_value(7, 3, 0)
            : shard(feed.inputs.at(leaf->key), leaf->type.shape, target.share().rows(feed.batch)));
  }
  std::vector<const Array*> feeds;
  for (const Array& value : shards) feeds.push_back(&value);

  Program program(graph, input_names(graph), target, store);
  Outcome outcome{.report = program.compile(feed.batch)};
  std::span<const View> outputs;
  for (int step = 0; step < steps; ++step) outputs = program.run(feed.batch, feeds, communicator);
  for (const View& output : outputs) outcome.outputs.push_back(copy_of(output));
  outcome.variables = whole_values(*store, communicator);
  return outcome;
}

Outcome run(const Graph& graph, const Feed& feed, const Machine& machine, int steps) {
  if (machine.ranks == 1) return run_on(graph, feed, target_of(machine, {}), steps);
  std::vector<Outcome> outcomes(machine.ranks);
  on_thread_ranks(
      machine.ranks,
      [&](Communicator& communicator) {
        const Rank rank = communicator.rank();
        outcomes[rank.index] = run_on(graph, feed, target_of(machine, rank), steps, &communicator);
      },
      std::max(machine.hosts, 1));
  for (const Outcome& outcome : outcomes) {
    if (outcome.all() != outcomes.front().all()) fail("the ranks ended with different values");
  }
  return outcomes.front();
}

PlanReport explain(const Graph& graph, std::int64_t batch, const Machine& machine) {
  const Target target = target_of(machine, {0, machine.ranks});
  return Program(graph, input_names(graph), target, nullptr).compile(batch);
}

void on_every_simd_target(const std::function<void()>& work) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    work();
  }
}

Tensor float_input(std::string name, Shape shape) {
  return input(std::move(name), {DType::float32, std::move(shape)});
}

Array floats(Dims dims, const std::vector<float>& values) { return {std::move(dims), values}; }

RandomKey test_key(std::uint64_t stream) {
  return RandomStream{input(kClockInput, {DType::int64, {3}}), stream}.key();
}

Array random_array(DType dtype, Dims dims, std::uint64_t seed, double low, double high) {
  Array array(dtype, std::move(dims));
  const View values = view_of(array);
  std::uint64_t state = threefry(seed, 0);
  for (std::int64_t at = 0, size = array.size(); at < size; ++at) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const double value = low + (high - low) * unit_interval(state >> 32);
    values.set(at, is_floating(dtype) ? static_cast<float>(value) : std::floor(value));
  }
  return array;
}

Feed random_feed(const Graph& graph, std::int64_t batch) {
  Feed feed{batch};
  for (const NodePtr& node : graph.nodes()) {
    const auto* leaf = node->op_as<NamedLeaf>();
    if (!leaf || leaf->key == kClockInput) continue;
    (node->op_as<Input>() ? feed.inputs : feed.variables)[leaf->key] =
        random_array(leaf->type.dtype, dims_of(at_batch(leaf->type.shape, batch)), stream_key(leaf->key));
  }
  return feed;
}

testing::AssertionResult close(const Arrays& actual, const Arrays& expected, double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the counts of arrays differ";
  for (std::size_t index = 0; index < actual.size(); ++index) {
    if (actual[index].dims() != expected[index].dims()) {
      return testing::AssertionFailure()
             << cat("array ", index, " is ", actual[index].dims(), ", expected ", expected[index].dims());
    }
    const View found = view_of(actual[index]);
    const View wanted = view_of(expected[index]);
    const double scale = 1 + root_mean_square(wanted);
    for (std::int64_t at = 0, size = found.size(); at < size; ++at) {
      const double a = found.get(at);
      const double b = wanted.get(at);
      if (std::isfinite(b) ? std::abs(a - b) <= tolerance * (scale + std::abs(b))
                           : a == b || (std::isnan(a) && std::isnan(b))) {
        continue;
      }
      return testing::AssertionFailure()
             << cat("element ", at, " of array ", index, " is ", a, ", expected ", b);
    }
  }
  return testing::AssertionSuccess();
}

int count_ops(const Graph& graph, std::string_view name) {
  return std::ranges::count(graph.nodes(), name, [](const NodePtr& node) { return node->op->name(); });
}

}  // namespace lockstep::test

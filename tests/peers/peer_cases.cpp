// peer_cases FOLDER: for each case of the op table and of the layers below, writes the inputs, variables,
// result and gradients in float64, for ops_and_layers.py.

#include "layers/traced.h"
#include "lockstep/detail/op_cases.h"
#include "lockstep/detail/outputs.h"

namespace lockstep::test {
namespace {

constexpr std::int64_t kRows = 4;

struct LayerCase {
  std::string name;
  std::vector<InputSpec> inputs;
  std::function<Tensor(const Scope&, const Tensors&)> build;
};

// clang-format off
std::vector<LayerCase> layer_cases() {
  using namespace layers;
  using S = const Scope&;
  using X = const Tensors&;
  const auto conditional = [](Statistics statistics) {
    return [=](S s, X x) { return conditional_norm(s, x[0], x[1], {statistics, 2, 0.9, 1e-3, "n"}); };
  };
  const std::vector<InputSpec> conditioned = {{{kB, 3, 2, 4}}, {{kB, 5}}};
  return {
    {"rms norm", {{{kB, 3, 6}}}, [](S s, X x) { return rms_norm(s, x[0], {.name = "n"}); }},
    {"learned positions", {{{kB, 3, 6}}}, [](S s, X x) { return learned_positions(s, x[0], {.max_length = 5, .name = "p"}); }},
    {"rotary positions", {{{kB, 5, 2, 6}}}, [](S /*s*/, X x) { return rotary_positions(x[0], 100); }},
    {"tied embedding", {{{kB, 3}, 0, 7, DType::int64}},
     [](S s, X x) { return tied_embedding(s, tanh(embedding(s, x[0], {.input_dim = 7, .output_dim = 4}))); }},
    {"transformer block", {{{kB, 5, 6}}},
     [](S s, X x) { return transformer_block(s, x[0], {.num_heads = 2, .use_causal_mask = true, .name = "b"}); }},
    {"transformer block, norm last", {{{kB, 5, 6}}, {{kB}, 1, 6, DType::int64}}, [](S s, X x) {
       const Tensor mask = less(arange(5), expand_dims(x[1], 1));
       return transformer_block(s, x[0], {.num_heads = 3, .hidden_units = 7, .activation = "relu", .norm_first = false, .mask = mask, .name = "b"});
     }},
    {"modulated convolution", {{{kB, 4, 5, 3}}, {{kB, 3}}},
     [](S s, X x) { return modulated_conv2d(s, x[0], x[1], {.filters = 2, .kernel_size = 3, .name = "c"}); }},
    {"conditional batch norm", conditioned, conditional(Statistics::batch)},
    {"conditional group norm", conditioned, conditional(Statistics::group)},
    {"conditional instance norm", conditioned, conditional(Statistics::instance)},
    {"conditional layer norm", conditioned, conditional(Statistics::layer)},
    {"minibatch stddev", {{{kB, 3, 2, 4}}}, [](S /*s*/, X x) { return minibatch_stddev(x[0], 2); }},
    {"conv3d layer", {{{kB, 4, 4, 3, 2}}},
     [](S s, X x) { return layers::conv3d(s, x[0], {.filters = 3, .kernel_size = {2, 3, 1}, .name = "c"}); }},
  };
}
// clang-format on

void write_case(const LayerCase& given, const std::filesystem::path& folder) {
  const Traced traced(Mode::train, DType::float64);
  Tensors inputs, sources;
  std::vector<std::string> names;
  for (const InputSpec& spec : given.inputs) {
    const std::string name = cat('x', inputs.size());
    inputs.push_back(input(name, {spec.dtype.value_or(DType::float64), spec.shape}));
    if (spec.dtype) continue;
    sources.push_back(inputs.back());
    names.push_back(name);
  }
  const Tensor y = given.build(traced.root(), inputs);
  for (const Variable& variable : traced.root().variables()) {
    if (!variable.trainable()) continue;
    sources.push_back(variable.value());
    names.push_back(variable.name());
  }
  const Tensor weights = traced.input("weights", y.shape());
  Tensors outputs = gradients(sum(cast(y, DType::float64) * weights), sources);
  outputs.insert(outputs.end(), {weights, y});

  const Graph graph(outputs);
  Feed feed = random_feed(graph, kRows);
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const InputSpec& spec = given.inputs[at];
    const std::string name = cat('x', at);
    feed.inputs[name] =
        random_array(inputs[at].dtype(), dims_of(at_batch(spec.shape, kRows)), at, spec.low, spec.high);
    write_npy(folder / "inputs" / (name + ".npy"), feed.inputs[name]);
  }
  for (const auto& [name, value] : feed.variables) write_npy(folder / "variables" / (name + ".npy"), value);
  const Arrays values = run(graph, feed, judge()).outputs;
  for (std::size_t at = 0; at < names.size(); ++at)
    write_npy(folder / "gradients" / (names[at] + ".npy"), values[at]);
  write_npy(folder / "weights.npy", values[names.size()]);
  write_npy(folder / "y.npy", values.back());
}

}  // namespace
}  // namespace lockstep::test

int main(int argc, char** argv) {
  using namespace lockstep;
  if (argc != 2) return 2;
  std::vector<test::LayerCase> cases = test::layer_cases();
  for (const detail::OpCase& op : detail::op_cases())
    cases.push_back(
        {op.name, op.inputs, [&](const Scope& /*scope*/, const Tensors& x) { return op.build(x); }});
  for (const test::LayerCase& each : cases)
    test::write_case(each, std::filesystem::path(argv[1]) / each.name);
}

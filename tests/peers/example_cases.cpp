// example_cases FOLDER: for each loss of the example models, writes a batch, the variables, the random draws
// in program order, the loss and its gradients, for examples.py. They are in float64, since float32 would put
// some inputs of a leaky ReLU on the other side of 0.

#include <ranges>

#include "dnn/char_gpt.h"
#include "dnn/vae.h"
#include "gan/stylegan2.h"
#include "layers/traced.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/outputs.h"

namespace lockstep::test {
namespace {

constexpr std::int64_t kRows = 4;

Features columns_of(const Values& batch) {
  std::vector<Features::Feature> columns;
  for (const auto& [name, values] : batch) {
    Shape shape = shape_of(values.dims());
    shape.front() = kB;
    columns.push_back({name, input(name, {values.dtype(), shape})});
  }
  return Features(columns);
}

/// `phase` is traced alone, so that it sees the same variables as the others.
void write_loss(const ModelFn& model, const Values& batch, const std::filesystem::path& folder,
                std::size_t phase = 0) {
  const Traced traced(Mode::train, DType::float64);
  const EstimatorSpec spec = model(traced.root(), columns_of(batch), columns_of(batch));
  const Tensor loss = spec.phases.empty() ? spec.loss : spec.phases.at(phase).loss();
  std::map<std::filesystem::path, Tensor> results = {{"loss", loss}};
  for (const NodePtr& node : ancestors({loss})) {
    if (node->op_as<RandomDraw>() != nullptr) results[cat("draws/", results.size() - 1)] = node->output(0);
  }
  Tensors sources;
  const std::vector<Variable> variables = traced.root().variables();
  std::ranges::transform(variables, std::back_inserter(sources), &Variable::value);
  const Tensors slopes = gradients(loss, sources);
  for (std::size_t at = 0; at < variables.size(); ++at)
    results["gradients/" + variables[at].name()] = slopes[at];

  Tensors outputs;
  std::ranges::copy(std::views::values(results), std::back_inserter(outputs));
  Feed feed = traced.feed(Graph(outputs), kRows);
  for (std::uint64_t seed = 0; auto& [name, value] : feed.variables) {
    // A variable that starts at zero would hide what multiplies it.
    value =
        evaluate(constant(value) + constant(random_array(value.dtype(), value.dims(), ++seed, -0.05, 0.05)));
    write_npy(folder / "variables" / (name + ".npy"), value);
  }
  for (const auto& [name, values] : batch)
    write_npy(folder / "inputs" / (name + ".npy"), feed.inputs[name] = values);
  const Arrays values = run(Graph(outputs), feed).outputs;
  for (std::size_t at = 0; const auto& [path, tensor] : results)
    write_npy((folder / path) += ".npy", values[at++]);
}

void write_examples(const std::filesystem::path& folder) {
  const auto bytes = [](std::uint64_t seed) {
    return random_array(DType::int32, {kRows, char_gpt::kContext}, seed, 0, 256);
  };
  write_loss(char_gpt::model_fn, {{"tokens", bytes(1)}, {"next", bytes(2)}}, folder / "char_gpt");
  write_loss(vae::model_fn, {{"image", random_array(DType::float64, {kRows, 28, 28}, 3, 0, 1)}},
             folder / "vae");
  const Values pictures = {{"image", random_array(DType::float64, {kRows, 32, 32, 3}, 4, 0, 1)}};
  for (std::size_t phase = 0; const char* name : {"discriminator", "r1", "generator"})
    write_loss(stylegan2::model(), pictures, folder / name, phase++);
}

}  // namespace
}  // namespace lockstep::test

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  lockstep::test::write_examples(argv[1]);
}

// onnx_cases FOLDER: exports each case of the op table, with inputs and the reference back end's result at
// two batch sizes, for other_readers.py. A case that is refused leaves its message instead.

#include "lockstep/detail/files.h"
#include "lockstep/detail/half.h"
#include "lockstep/detail/onnx_export.h"
#include "lockstep/detail/op_cases.h"
#include "lockstep/detail/outputs.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

void write_case(const OpCase& op_case, const std::filesystem::path& folder) {
  OnnxExport model{.output_names = {"y"}};
  Tensors inputs;
  for (const InputSpec& spec : op_case.inputs) {
    const std::string name = cat('x', inputs.size());
    model.inputs.push_back({name, name});
    inputs.push_back(input(name, {spec.dtype.value_or(DType::float32), spec.shape}));
  }
  const Tensor y = op_case.build(inputs);
  model.graph = Graph({cast(y, widened(y.dtype()))});
  const Values variables = random_feed(model.graph, 1).variables;
  model.read_variable = [&](const std::string& name) { return variables.at(name); };
  try {
    write_file(folder / "model.onnx", to_onnx(model));
  } catch (const InputError& error) {
    return write_file(folder / "refused", error.what());
  }
  for (const std::int64_t batch : {2, 5}) {
    Feed feed{.batch = batch, .inputs = {{kClockInput, clock_value(-3, 0, 0)}}, .variables = variables};
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      const InputSpec& spec = op_case.inputs[at];
      const Array values =
          random_array(inputs[at].dtype(), dims_of(at_batch(spec.shape, batch)), at, spec.low, spec.high);
      feed.inputs[cat('x', at)] = values;
      write_npy(folder / cat(batch, "/x", at, ".npy"), values.cast(widened(values.dtype())));
    }
    write_npy(folder / cat(batch, "/y.npy"), run(model.graph, feed, judge()).outputs.front());
  }
}

}  // namespace
}  // namespace lockstep::test

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (const auto& op_case : lockstep::detail::op_cases())
    lockstep::test::write_case(op_case, std::filesystem::path(argv[1]) / op_case.name);
}

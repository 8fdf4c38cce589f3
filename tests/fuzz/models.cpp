#include <algorithm>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/safetensors.h"
#include "lockstep/detail/trace.h"
#include "lockstep/onnx.h"
#include "targets.h"

namespace lockstep::fuzz {

bool onnx(std::string_view bytes) {
  return accepts_file(bytes, [](const auto& path) {
    const OnnxModel model(path);
    Tensors inputs;
    for (const ImportedModel::Input& input : model.inputs()) {
      Shape shape = {Dim::batch()};
      for (const std::int64_t size : input.dims) shape.emplace_back(size < 0 ? 4 : size);
      inputs.push_back(detail::input(input.name, {input.dtype, shape}));
    }
    model(std::make_shared<detail::Trace>(Mode::predict)->root(), inputs);
  });
}

bool safetensors(std::string_view bytes) {
  return accepts_file(bytes, [](const auto& path) {
    const detail::SafetensorsFile file(path);
    for (const auto& [name, type] : file.types()) file.read(name).cast(DType::float64);
  });
}

}  // namespace lockstep::fuzz

#include <algorithm>

#include "formats.h"
#include "lockstep/detail/files.h"
#include "lockstep/keras.h"
#include "lockstep/onnx.h"

namespace lockstep {
namespace detail::inline libinterop {
namespace {

constexpr std::array kPickles = {".pt", ".pth", ".bin", ".pkl", ".pickle", ".ckpt"};

}  // namespace

void refuse_pickle(const std::filesystem::path& file) {
  if (std::ranges::count(kPickles, extension_of(file)) == 0) return;
  reject(file,
         ": a pickle is never opened, since it can run code. In PyTorch, convert its weights with "
         "safetensors.torch.save_file(torch.load(FILE, weights_only=True), \"model.safetensors\"), or write "
         "the whole network with torch.onnx.export()");
}

bool is_foreign_model(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".keras" || extension == ".h5" || extension == ".onnx" || extension == ".safetensors" ||
         std::ranges::count(kPickles, extension) > 0 || begins_like_keras_file(path);
}

ImportPtr open_import(const std::filesystem::path& file) {
  refuse_pickle(file);
  if (extension_of(file) == ".safetensors") {
    reject(file,
           " holds weights without a network; give it as train.warm_start_from, or give the folder that "
           "also has its config.json to a `pretrained` layer");
  }
  return extension_of(file) == ".onnx" ? open_onnx(file) : open_keras(file);
}

ImportPtr described_import(const Setting& description) {
  return description["onnx"] ? described_onnx(description) : described_keras(description);
}

void require_same_import(const Setting& file, Setting described, Setting trained) {
  // These follow from the rest, or change when the same model is saved again.
  for (const char* key : {"archive", "untrained", "name"}) {
    described.erase(key);
    trained.erase(key);
  }
  if (described == trained) return;
  described.set("weights_checksum", trained["weights_checksum"]);
  file.reject(file.text(), described == trained ? " has other weights" : " has another network",
              " than the file that the model directory was trained from. To train it, use --fresh or another "
              "model_dir; to go on with the stored model, name the earlier file, or move away one that has "
              "replaced it");
}

Dims fitted_dims(const ImportedModel::Input& input, Dims rows) {
  const Dims given = rows;
  if (rows.size() == input.dims.size() + 1 && rows.back() == 1) rows.pop_back();
  if (rows.size() + 1 == input.dims.size() && input.dims.back() == 1) rows.push_back(1);
  if (std::ranges::equal(input.dims, rows,
                         [](std::int64_t wanted, std::int64_t size) { return wanted < 0 || wanted == size; }))
    return rows;
  reject("found rows of shape ", given, ", but the model's input '", input.name, "' takes ", input.dims,
         std::ranges::count(input.dims, -1) > 0 ? ", where -1 is any size" : "");
}

}  // namespace detail::inline libinterop

KerasModel::KerasModel(const std::filesystem::path& file) : ImportedModel(detail::open_keras(file)) {}
OnnxModel::OnnxModel(const std::filesystem::path& file) : ImportedModel(detail::open_onnx(file)) {}

const std::vector<ImportedModel::Input>& ImportedModel::inputs() const { return import_->inputs(); }
std::vector<std::string> ImportedModel::output_names() const { return import_->output_names(); }

Tensors ImportedModel::operator()(const Scope& scope, const Tensors& inputs) const {
  detail::Freezing by_flags;
  Tensors outputs;
  for (const detail::Masked& output : import_->build(scope, inputs, by_flags, {}))
    outputs.push_back(output.tensor);
  return outputs;
}

}  // namespace lockstep

#include <algorithm>
#include <array>

#include "formats.h"
#include "keras/description.h"
#include "keras/weights.h"
#include "lockstep/detail/input_needs.h"
#include "lockstep/detail/listing.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libinterop {
namespace keras {
namespace {

/// A model without its weights, which start as zeros.
class Network : public Import {
 public:
  explicit Network(Translation translation) : translation_(std::move(translation)) {
    if (!translation_.unsupported.always.empty())
      reject("the model has what Lockstep does not support:", listed(translation_.unsupported.always));
  }

  const std::vector<ImportedModel::Input>& inputs() const override { return translation_.inputs; }

  std::vector<std::string> output_names() const override {
    std::vector<std::string> names(translation_.model["outputs"].items().size());
    for (std::size_t index = 0; index < names.size(); ++index) names[index] = cat("output_", index);
    return names;
  }

  std::vector<Masked> build(const Scope& scope, const Tensors& given, Freezing& freezing,
                            const std::vector<std::string>& wanted) const override {
    const std::vector<Masked> outputs = build_all(scope, given, freezing);
    std::vector<Masked> found;
    found.reserve(wanted.size());
    for (const std::string& name : wanted) found.push_back(value_named(name, scope, outputs));
    return wanted.empty() ? outputs : found;
  }

 protected:
  const Translation& translation() const { return translation_; }

  virtual std::vector<Masked> build_all(const Scope& scope, const Tensors& given, Freezing& freezing) const {
    return build_from(
        [](const std::string& /*name*/, const TensorType& type) { return full(type.shape, 0, type.dtype); },
        scope, given, freezing);
  }

  std::vector<Masked> build_from(Trace::Preset weights, const Scope& scope, const Tensors& given,
                                 Freezing& freezing) const {
    const Setting trainable = translation_.model["trainable"];
    const PresetGuard preset(scope, std::move(weights));
    std::vector<Masked> outputs =
        build_model(!trainable || trainable.boolean() ? scope : scope.frozen(), translation_.model,
                    fitted(scope, given), {translation_.version.dialect(), &freezing});
    if (scope.training()) check_training(scope);
    return outputs;
  }

 private:
  Masked value_named(const std::string& name, const Scope& scope, const std::vector<Masked>& outputs) const {
    std::vector<std::string> known = output_names();
    if (const auto own = std::ranges::find(known, name); own != known.end())
      return outputs[own - known.begin()];
    const std::string prefix = scope.path().empty() ? "" : scope.path() + '/';
    for (const LayerRecord& layer : Trace::of(scope).layers()) {
      if (layer.path == prefix + name) return {layer.value};
      if (layer.path.starts_with(prefix)) known.push_back(layer.path.substr(prefix.size()));
    }
    reject("the model has no layer '", name, "'; ", suggest(name, known));
  }

  void check_training(const Scope& scope) const {
    std::vector<std::string> known;
    std::vector<std::string> training;
    for (const Variable& variable : scope.variables()) {
      known.push_back('/' + variable.name());
      if (variable.trainable()) training.push_back(known.back());
    }
    std::vector<std::string> refused;
    for (const auto& [text, layer] : translation_.unsupported.in_training) {
      const auto is_of_layer = [part = cat('/', layer, '/')](const std::string& name) {
        return name.find(part) != std::string::npos;
      };
      // A wrapped layer's weights go by the wrapper's name, so they may be any.
      const bool is_frozen =
          !layer.empty() && (training.empty() || (std::ranges::any_of(known, is_of_layer) &&
                                                  std::ranges::none_of(training, is_of_layer)));
      if (!is_frozen) refused.push_back(text);
    }
    if (!refused.empty()) reject("the model can predict, but training does not support:", listed(refused));
  }

  std::vector<ModelInputValue> fitted(const Scope& scope, const Tensors& given) const {
    if (given.size() != inputs().size())
      reject("the model takes ", counted(std::ssize(inputs()), "input"), ", but is given ", given.size());
    std::vector<ModelInputValue> values;
    for (const ImportedModel::Input& input : inputs()) {
      Tensor x = given[values.size()];
      if (!input.tokenizer.empty()) {
        x = located(cat("the input '", input.name, '\''),
                    [&] { return need_tokens(scope, x, input.tokenizer, input.dims.front()); });
      }
      const Dim rows = x.dim(0);
      Shape shape = shape_of(fitted_dims(input, dims_of({x.shape().begin() + 1, x.shape().end()})));
      shape.insert(shape.begin(), rows);
      const bool truncates = is_floating(x.dtype()) && !is_floating(input.dtype);  // as Keras does
      values.push_back({input.name, {reshape(truncates ? cast(x, input.dtype) : x, shape)}});
    }
    return values;
  }

  Translation translation_;
};

class DescribedNetwork final : public Network {
 public:
  explicit DescribedNetwork(const Setting& description)
      : Network(translation_of(description)), description_(description) {}

  Setting description() const override { return description_; }
  bool is_trained() const override { return !description_["untrained"]; }

 private:
  Setting description_;
};

class FileImport final : public Network {
 public:
  FileImport(std::filesystem::path path, KerasFile file)
      : Network(translate(file)), path_(std::move(path)), file_(std::move(file)) {}

  Setting description() const override {
    Setting all = description_of(translation());
    all.set("weights_checksum",
            Setting::scalar(cat(located(path_.string(), [&] { return weights_checksum(file_); }))));
    if (!is_trained()) all.set("untrained", Setting::scalar("true"));
    try {
      if (!file_.is_legacy) all.set("archive", archive_description(file_, datasets()));
    } catch (const InputError&) {
      // It may still take the data's size, and only its export to .keras needs this.
      return all;
    }
    return all;
  }

  bool is_trained() const override {
    return located(path_.string(), [&] { return !has_first_biases(file_); });
  }

  WeightSource weights() const {
    const Datasets places = datasets();
    WeightSource source{.origin = path_};
    for (const auto& [name, dataset] : places)
      source.types[name] = {DType::float32, shape_of(file_.weights->dims(dataset).value())};
    source.read = [path = path_, file = file_.weights, places,
                   types = source.types](const std::string& name) {
      Array value(DType::float32, dims_of(types.at(name).shape));
      located(path.string(), [&] { file->read(places.at(name), view_of(value)); });
      return value;
    };
    return source;
  }

  std::vector<std::string> declared_output_names() const override {
    const Setting config = file_.model["config"],
                  outputs = config.is_map() ? config["output_layers"] : Setting();
    if (!outputs.is_map()) return translation().model["outputs"].texts();
    std::vector<std::string> keys;
    for (const auto& [key, tensor] : outputs.entries()) keys.push_back(key);
    std::ranges::sort(keys);
    return keys;
  }

 protected:
  std::vector<Masked> build_all(const Scope& scope, const Tensors& given, Freezing& freezing) const override {
    return build_located(scope, given, freezing, std::make_shared<Datasets>());
  }

 private:
  std::vector<Masked> build_located(const Scope& scope, const Tensors& given, Freezing& freezing,
                                    const std::shared_ptr<Datasets>& places) const {
    const std::size_t prefix = scope.path().empty() ? 0 : scope.path().size() + 1;
    std::vector<RequiredWeight> wanted;
    const auto from_file = [&](const std::string& name, const TensorType& type) {
      wanted.push_back({name.substr(prefix), dims_of(type.shape)});
      return external_value(
          name, type,
          [path = path_, file = file_.weights, places, own = wanted.back().name](const View& into) {
            located(path.string(), [&] { file->read(places->at(own), into); });
          });
    };
    return located(path_.string(), [&] {
      std::vector<Masked> outputs = build_from(from_file, scope, given, freezing);
      // Where a weight lies is known only once all have been asked for.
      if (!wanted.empty()) *places = locate_weights(file_, translation().shared_scopes, wanted);
      return outputs;
    });
  }

  /// Builds the model by itself. No weight depends on a size that it leaves open, but not every size fits.
  Datasets datasets(std::size_t attempt = 0) const {
    constexpr std::array kSizes = {384, 1280, 3840, 1024, 420, 96, 24, 6, 1};
    const std::int64_t open_size = kSizes.at(attempt);
    Tensors given;
    for (const ImportedModel::Input& own : inputs()) {
      Shape shape = {Dim::batch()};
      for (const std::int64_t size : own.dims) shape.emplace_back(size < 0 ? open_size : size);
      given.push_back(input(own.name, {own.dtype, shape}));
    }
    const auto places = std::make_shared<Datasets>();
    try {
      Freezing by_flags;
      build_located(std::make_shared<Trace>(Mode::predict)->root(), given, by_flags, places);
    } catch (const InputError&) {
      if (open_size == kSizes.back()) throw;
      return datasets(attempt + 1);
    }
    return *places;
  }

  std::filesystem::path path_;
  KerasFile file_;
};

std::shared_ptr<const FileImport> opened(const std::filesystem::path& file) {
  return located(file.string(),
                 [&] { return std::make_shared<const FileImport>(file, open_keras_file(file)); });
}

}  // namespace
}  // namespace keras

ImportPtr open_keras(const std::filesystem::path& file) { return keras::opened(file); }
WeightSource keras_weights(const std::filesystem::path& file) { return keras::opened(file)->weights(); }

ImportPtr described_keras(const Setting& description) {
  return std::make_shared<const keras::DescribedNetwork>(description);
}

}  // namespace lockstep::detail::inline libinterop

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "keras/description.h"
#include "keras/weights.h"
#include "lockstep/detail/keras_import.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline libinterop {
namespace {

/// A model without its weights, which start as zeros.
class Network : public KerasImport {
 public:
  explicit Network(keras::Translation translation) : translation_(std::move(translation)) {
    if (!translation_.unsupported.always.empty())
      reject("the model has what Lockstep does not support:", keras::listed(translation_.unsupported.always));
  }

  const std::vector<KerasModel::Input>& inputs() const override { return translation_.inputs; }
  const Setting& settings() const override { return translation_.model; }

  std::vector<Masked> build(const Scope& scope, const Tensors& given,
                            const std::vector<std::string>& freeze) const override {
    return build_from(
        [](const std::string& /*name*/, const TensorType& type) { return full(type.shape, 0, type.dtype); },
        scope, given, freeze);
  }

 protected:
  const keras::Translation& translation() const { return translation_; }

  std::vector<Masked> build_from(Trace::Preset weights, const Scope& scope, const Tensors& given,
                                 const std::vector<std::string>& freeze) const {
    const Setting trainable = translation_.model["trainable"];
    Trace& trace = Trace::of(scope);
    trace.set_preset(std::move(weights));
    const absl::Cleanup clear_preset = [&] { trace.set_preset({}); };
    std::vector<Masked> outputs =
        build_model(!trainable || trainable.boolean() ? scope : scope.frozen(), translation_.model,
                    fitted(given), {translation_.version.dialect(), freeze});
    if (scope.training()) check_training(scope);
    return outputs;
  }

 private:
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
    if (!refused.empty())
      reject("the model can predict, but training does not support:", keras::listed(refused));
  }

  std::vector<ModelInputValue> fitted(const Tensors& given) const {
    if (given.size() != inputs().size())
      reject("the model takes ", counted(std::ssize(inputs()), "input"), ", but is given ", given.size());
    std::vector<ModelInputValue> values;
    for (const KerasModel::Input& input : inputs()) {
      const Tensor& x = given[values.size()];
      const Dim rows = x.dim(0);
      Shape shape = shape_of(fitted_dims(input, dims_of({x.shape().begin() + 1, x.shape().end()})));
      shape.insert(shape.begin(), rows);
      const bool truncates = is_floating(x.dtype()) && !is_floating(input.dtype);  // as Keras does
      values.push_back({input.name, {reshape(truncates ? cast(x, input.dtype) : x, shape)}});
    }
    return values;
  }

  keras::Translation translation_;
};

class DescribedNetwork final : public Network {
 public:
  explicit DescribedNetwork(const Setting& description)
      : Network(keras::translation_of(description)), description_(description) {}

  Setting description() const override { return description_; }

 private:
  Setting description_;
};

class FileImport final : public Network {
 public:
  FileImport(std::filesystem::path path, keras::KerasFile file)
      : Network(keras::translate(file)), path_(std::move(path)), file_(std::move(file)) {}

  Setting description() const override {
    Setting all = keras::description_of(translation());
    all.set("weights_checksum",
            Setting::scalar(cat(located(path_.string(), [&] { return keras::weights_checksum(file_); }))));
    return all;
  }

  std::vector<Masked> build(const Scope& scope, const Tensors& given,
                            const std::vector<std::string>& freeze) const override {
    const std::size_t prefix = scope.path().empty() ? 0 : scope.path().size() + 1;
    std::vector<keras::RequiredWeight> wanted;
    const auto datasets = std::make_shared<std::map<std::string, std::string>>();
    const auto from_file = [&](const std::string& name, const TensorType& type) {
      wanted.push_back({name.substr(prefix), dims_of(type.shape)});
      return external_value(
          name, type,
          [path = path_, weights = file_.weights, datasets, own = wanted.back().name](const View& into) {
            located(path.string(), [&] { weights->read(datasets->at(own), into); });
          });
    };
    return located(path_.string(), [&] {
      std::vector<Masked> outputs = build_from(from_file, scope, given, freeze);
      // Where a weight lies is known only once all have been asked for.
      if (!wanted.empty()) *datasets = keras::locate_weights(file_, translation().shared_scopes, wanted);
      return outputs;
    });
  }

 private:
  std::filesystem::path path_;
  keras::KerasFile file_;
};

}  // namespace

KerasModel KerasImport::described(const Setting& description) {
  return KerasModel(std::make_shared<const DescribedNetwork>(description));
}

Dims fitted_dims(const KerasModel::Input& input, Dims rows) {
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

KerasModel::KerasModel(const std::filesystem::path& file)
    : import_(detail::located(file.string(), [&] {
        return std::make_shared<detail::FileImport>(file, detail::keras::open_keras_file(file));
      })) {}

const std::vector<KerasModel::Input>& KerasModel::inputs() const { return import_->inputs(); }

Tensors KerasModel::operator()(const Scope& scope, const Tensors& inputs) const {
  Tensors outputs;
  for (const detail::Masked& output : import_->build(scope, inputs, {})) outputs.push_back(output.tensor);
  return outputs;
}

}  // namespace lockstep

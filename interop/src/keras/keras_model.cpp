#include <algorithm>

#include "keras/translation.h"
#include "keras/weights.h"
#include "lockstep/detail/keras_import.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail {
namespace {

/// While it lives, the new variables of a trace start from the weights of a file.
class PresetWeights {
 public:
  PresetWeights(const Scope& scope, const std::filesystem::path& path, const keras::KerasFile& file)
      : trace_(Trace::of(scope)) {
    const std::size_t prefix = scope.path().empty() ? 0 : scope.path().size() + 1;
    trace_.set_preset(
        [this, prefix, path, weights = file.weights](const std::string& name, const TensorType& type) {
          wanted_.push_back({name.substr(prefix), dims_of(type.shape)});
          return external_value(
              name, type, [path, weights, datasets = datasets_, own = wanted_.back().name](const View& into) {
                located(path.string(), [&] { weights->read(datasets->at(own), into); });
              });
        });
  }
  PresetWeights(const PresetWeights&) = delete;
  PresetWeights& operator=(const PresetWeights&) = delete;
  ~PresetWeights() { trace_.set_preset({}); }

  /// Where a weight lies is known only once all have been asked for.
  void locate(const keras::KerasFile& file, const keras::Translation& translation) {
    if (!wanted_.empty()) *datasets_ = keras::locate_weights(file, translation.shared_scopes, wanted_);
  }

 private:
  Trace& trace_;
  std::vector<keras::WantedWeight> wanted_;
  std::shared_ptr<std::map<std::string, std::string>> datasets_ =
      std::make_shared<std::map<std::string, std::string>>();
};

class FileImport final : public KerasImport {
 public:
  explicit FileImport(const std::filesystem::path& path)
      : path_(path), file_(keras::open_keras_file(path)), translation_(keras::translate(file_)) {
    if (!translation_.refusals.always.empty())
      reject("the model has what Lockstep does not support:", keras::listed(translation_.refusals.always));
  }

  const std::vector<KerasModel::Input>& inputs() const override { return translation_.inputs; }
  const Setting& settings() const override { return translation_.model; }

  std::vector<Masked> build(const Scope& scope, const Tensors& given,
                            const std::vector<std::string>& freeze) const override {
    return located(path_.string(), [&] {
      const Setting trainable = translation_.model["trainable"];
      PresetWeights weights(scope, path_, file_);
      std::vector<Masked> outputs =
          build_model(!trainable || trainable.boolean() ? scope : scope.frozen(), translation_.model,
                      fitted(given), {file_.version.dialect(), freeze});
      weights.locate(file_, translation_);
      if (scope.training()) check_training(scope);
      return outputs;
    });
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
    for (const auto& [text, layer] : translation_.refusals.in_training) {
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

  std::filesystem::path path_;
  keras::KerasFile file_;
  keras::Translation translation_;
};

}  // namespace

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

}  // namespace detail

KerasModel::KerasModel(const std::filesystem::path& file)
    : import_(detail::located(file.string(), [&] { return std::make_shared<detail::FileImport>(file); })) {}

const std::vector<KerasModel::Input>& KerasModel::inputs() const { return import_->inputs(); }

Tensors KerasModel::operator()(const Scope& scope, const Tensors& inputs) const {
  Tensors outputs;
  for (const detail::Masked& output : import_->build(scope, inputs, {})) outputs.push_back(output.tensor);
  return outputs;
}

}  // namespace lockstep

// What Lockstep needs of a Keras or ONNX model beyond its public face.
#pragma once

#include <filesystem>

#include "lockstep/detail/layer_graph.h"
#include "lockstep/detail/trace.h"
#include "lockstep/imported_model.h"

namespace lockstep::detail::inline libinterop {

class Import {
 public:
  virtual ~Import() = default;

  /// The model without its weights, but with a `weights_checksum`. It holds no path.
  virtual Setting description() const = 0;

  virtual const std::vector<ImportedModel::Input>& inputs() const = 0;
  virtual std::vector<std::string> output_names() const = 0;
  /// The names that the file itself has for its outputs.
  virtual std::vector<std::string> declared_output_names() const { return output_names(); }
  virtual bool is_onnx() const { return false; }
  /// The axis along which an output or an inner value has its channels, if the network shows that.
  virtual std::optional<std::int64_t> channel_axis(const std::string& /*value*/) const { return -1; }
  /// What an export of ours says of an input that takes images; else null.
  virtual Setting stated_pixels(const std::string& /*input*/) const { return {}; }
  /// False if its weights are still as they were drawn, and so suit any range of input.
  virtual bool is_trained() const { return true; }

  /// Gives the outputs, or else the inner values that `wanted` names.
  virtual std::vector<Masked> build(const Scope& scope, const Tensors& inputs, Freezing& freezing,
                                    const std::vector<std::string>& wanted) const = 0;
};
using ImportPtr = std::shared_ptr<const Import>;

/// Whether the file has the extension or the first bytes of another framework's model or weights.
bool is_foreign_model(const std::filesystem::path& path);
ImportPtr open_import(const std::filesystem::path& file);
/// Rebuilds a model from its description(), with weights of zero for a checkpoint to replace.
ImportPtr described_import(const Setting& description);
/// Rejects a network or weights that differ from those of `trained`. Both are descriptions, and `file` is the
/// key that names the first.
void require_same_import(const Setting& file, Setting described, Setting trained);

/// Fits the shape `rows` to the input, or rejects it. As in Keras, a last axis of 1 may be missing or extra.
Dims fitted_dims(const ImportedModel::Input& input, Dims rows);

/// Gives the variables that are made during its life their first values.
class PresetGuard {
 public:
  PresetGuard(const Scope& scope, Trace::Preset preset) : trace_(Trace::of(scope)) {
    trace_.set_preset(std::move(preset));
  }
  PresetGuard(const PresetGuard&) = delete;
  PresetGuard& operator=(const PresetGuard&) = delete;
  ~PresetGuard() { trace_.set_preset({}); }

 private:
  Trace& trace_;
};

}  // namespace lockstep::detail::inline libinterop

#include "plugins/plugin_op.h"

#include <algorithm>
#include <array>

#include "lockstep/detail/node.h"
#include "lockstep/detail/plugin_ops.h"
#include "lockstep/detail/setting.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libaccel {
namespace {

static_assert(LOCKSTEP_MAX_RANK == kMaxRank);

constexpr std::string_view kGradientOf = "lockstep/gradient_of";
/// The dtypes in the order of their numbers in the plugin ABI, which start at 1.
constexpr std::array kDtypes = {DType::float32, DType::float64, DType::int32,
                                DType::int64,   DType::uint8,   DType::boolean};

std::int32_t number_of(DType dtype) {
  const auto* found = std::ranges::find(kDtypes, dtype);
  if (found == kDtypes.end()) reject("a plug-in op cannot take ", dtype, "; give it a dtype to compute in");
  return static_cast<std::int32_t>(found - kDtypes.begin() + 1);
}

bool has_rows(const TensorType& type) { return batch_axis(type.shape).has_value(); }

LockstepTensor tensor_of(const TensorType& type) {
  LockstepTensor tensor{.dtype = number_of(type.dtype), .rank = static_cast<std::int32_t>(type.shape.size())};
  std::ranges::transform(type.shape, tensor.dims,
                         [](Dim dim) { return dim.batched() ? -dim.factor() : dim.factor(); });
  return tensor;
}

LockstepTensor tensor_of(const View& view) {
  LockstepTensor tensor{
      .dtype = number_of(view.dtype), .rank = static_cast<std::int32_t>(view.dims.size()), .data = view.data};
  std::ranges::copy(view.dims, tensor.dims);
  return tensor;
}

TensorType type_from(const LockstepTensor& tensor) {
  if (tensor.dtype < 1 || tensor.dtype > std::ssize(kDtypes) || tensor.rank < 0 || tensor.rank > kMaxRank)
    reject("its shape rule gave an output the dtype ", tensor.dtype, " and the rank ", tensor.rank);
  TensorType type{kDtypes.at(tensor.dtype - 1), {}};
  for (const std::int64_t size : std::span(tensor.dims, tensor.rank))
    type.shape.push_back(size < 0 ? Dim::batch(-size) : Dim(size));
  return type;
}

Attributes::Value value_of(const LockstepAttribute& attribute, const Attributes& given) {
  const auto found = std::ranges::find(given.entries(), attribute.name, &Attributes::Entry::first);
  if (found == given.entries().end() && attribute.default_text == nullptr)
    reject("the attribute '", attribute.name, "' is required");
  const Attributes::Value value =
      found == given.entries().end() ? std::string(attribute.default_text) : found->second;
  const Setting text =
      Setting::scalar(std::visit(
                          []<class T>(const T& held) {
                            if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>)
                              return cat(held);
                            return std::string();
                          },
                          value),
                      {.key = attribute.name});
  if (attribute.kind == LOCKSTEP_INTEGER) return text.integer();
  if (attribute.kind == LOCKSTEP_NUMBER) return text.number();
  return text.text();
}

/// The inputs of a gradient are the op's inputs, its outputs, and the gradients of those.
class PluginOp final : public Op {
 public:
  PluginOp(const LockstepOp& definition, const Attributes& given)
      : definition_(&definition), name_(cat(kPluginPrefix, definition.name)) {
    const std::vector<std::string> names = names_of(declared());
    for (const auto& [name, value] : given.entries()) {
      if (name == kPluginDtype) {
        given.get(name, dtype_.emplace());
      } else if (name == kGradientOf) {
        given.get(name, gradient_of_.emplace());
      } else if (std::ranges::count(names, name) == 0) {
        reject("unknown attribute '", name, "'; ", names.empty() ? "the op has none" : suggest(name, names));
      }
    }
    for (const LockstepAttribute& attribute : declared()) values_.push_back(value_of(attribute, given));
    if (gradient_of_) require_gradient();
  }

  std::string_view name() const override { return name_; }
  OpKind kind() const override { return dtype_ ? OpKind::fused : OpKind::compute; }
  OpPtr bind(const Binding& /*binding*/) const override { return std::make_shared<PluginOp>(*this); }

  Attributes attributes() const override {
    Attributes all;
    for (std::size_t index = 0; index < values_.size(); ++index)
      all.put(declared()[index].name, values_[index]);
    if (dtype_) all.put(kPluginDtype, *dtype_);
    if (gradient_of_) all.put(kGradientOf, *gradient_of_);
    return all;
  }

  Types infer(const Types& inputs) const override {
    const std::int64_t expected =
        definition_->input_count + (gradient_of_ ? 2 * definition_->output_count : 0);
    if (std::ssize(inputs) != expected)
      reject("expected ", counted(expected, "input"), ", found ", inputs.size());
    if (gradient_of_) return {inputs.at(*gradient_of_)};

    std::vector<LockstepTensor> given;
    for (const TensorType& input : inputs)
      given.push_back(tensor_of(TensorType{dtype_.value_or(input.dtype), input.shape}));
    std::vector<LockstepTensor> outputs(definition_->output_count);
    const LockstepCall call{definition_, plain_values().data(), given.data(), outputs.data()};
    if (const char* fault = definition_->shape(&call)) reject(fault);
    Types types;
    for (const LockstepTensor& output : outputs) {
      TensorType& type = types.emplace_back(type_from(output));
      if (dtype_ && is_floating(inputs.front().dtype)) type.dtype = inputs.front().dtype;
    }
    if (std::ranges::any_of(types, has_rows) && std::ranges::none_of(inputs, has_rows))
      reject("its shape rule gave a negative size, but no input has one; take the batch size from an input");
    return types;
  }

  BatchRule batch_rule(const Node& node) const override {
    if (definition_->rows_are_independent == 0) return BatchRule::mixes_rows;
    if (std::ranges::all_of(node.types, has_rows)) return BatchRule::rowwise;
    // The gradient of an input that all rows share is a sum over the rows.
    const auto outputs = std::span(node.inputs).last(gradient_of_ ? definition_->output_count : 0);
    return gradient_of_ && std::ranges::all_of(outputs, has_rows, type_of) ? BatchRule::partial_sum
                                                                           : BatchRule::mixes_rows;
  }

  Tensors expand(const Tensors& inputs) const override {
    const auto plain = std::make_shared<PluginOp>(*this);
    plain->dtype_.reset();
    Tensors operands;
    for (const Tensor& input : inputs) operands.push_back(cast(input, *dtype_));
    Tensors outputs = detail::apply(plain, operands);
    if (!is_floating(inputs.front().dtype())) return outputs;
    for (Tensor& output : outputs) output = cast(output, inputs.front().dtype());
    return outputs;
  }

  Tensors gradient(const Backward& backward) const override {
    if (gradient_of_) reject("the plug-in op '", definition_->name, "' has no second derivative");
    require_gradient();
    if (dtype_ && !is_floating(*dtype_))
      reject("cannot train through the plug-in op '", definition_->name, "' in ", *dtype_);
    if (dtype_) return Op::gradient(backward);
    Tensors operands = backward.inputs;
    for (const Tensors& group : {backward.outputs, backward.cotangents})
      operands.insert(operands.end(), group.begin(), group.end());
    Tensors results(backward.inputs.size());
    for (std::int64_t input = 0; input < std::ssize(results); ++input) {
      if (!is_floating(backward.inputs[input].dtype())) continue;
      PluginOp op = *this;
      op.gradient_of_ = input;
      results[input] = apply_one(std::move(op), operands);
    }
    return results;
  }

  void evaluate(const KernelArgs& args) const override {
    thread_local std::vector<LockstepTensor> tensors;  // so that a steady step allocates nothing
    tensors.clear();
    for (const View& view : args.inputs) tensors.push_back(tensor_of(view));
    for (const View& view : args.outputs) {
      std::fill_n(view.data, view.bytes(), std::byte{0});
      tensors.push_back(tensor_of(view));
    }
    const LockstepCall call{definition_, plain_values().data(), tensors.data(),
                            tensors.data() + definition_->input_count};
    const char* fault = gradient_of_
                            ? definition_->gradient(&call, call.outputs + definition_->output_count,
                                                    static_cast<std::int32_t>(*gradient_of_), &tensors.back())
                            : definition_->kernel(&call);
    if (fault != nullptr) fail("the plug-in op '", definition_->name, "' failed: ", fault);
  }

 private:
  std::span<const LockstepAttribute> declared() const {
    return {definition_->attributes, static_cast<std::size_t>(definition_->attribute_count)};
  }

  void require_gradient() const {
    if (definition_->gradient != nullptr) return;
    reject("cannot train through the plug-in op '", definition_->name,
           "', which has no gradient; freeze the layers before it, or stop the gradient there");
  }

  /// The attributes in the plugin ABI's form. Valid until this thread's next call.
  std::span<const LockstepValue> plain_values() const {
    thread_local std::vector<LockstepValue> plain;
    plain.assign(values_.size(), {});
    for (std::size_t index = 0; index < plain.size(); ++index) {
      if (const auto* integer = std::get_if<std::int64_t>(&values_[index])) plain[index].integer = *integer;
      if (const auto* number = std::get_if<double>(&values_[index])) plain[index].number = *number;
      if (const auto* text = std::get_if<std::string>(&values_[index])) plain[index].text = text->c_str();
    }
    return plain;
  }

  const LockstepOp* definition_;
  std::string name_;
  std::vector<Attributes::Value> values_;
  std::optional<DType> dtype_;
  std::optional<std::int64_t> gradient_of_;
};

}  // namespace

OpPtr make_plugin_op(const LockstepOp& definition, const Attributes& attributes) {
  return std::make_shared<PluginOp>(definition, attributes);
}

}  // namespace lockstep::detail::inline libaccel

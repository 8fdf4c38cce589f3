// Writing a library of ops in C++. It is only a header, over the C interface of plugin_abi.h.
//
// An op is a struct with
//   static constexpr const char* kName;
//   static void shape(const Call&);
//   static void kernel(const Call&);
// and, where it has them,
//   static constexpr int kInputs, kOutputs;                    both 1 if absent
//   static constexpr bool kRowsAreIndependent;                 false if absent
//   static constexpr std::array<Attribute, N> kAttributes;
//   static void gradient(const GradientCall&);
// A function reports a fault by throwing. LOCKSTEP_OP_LIBRARY(Op, ...) then defines the library.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "lockstep/plugin_abi.h"

namespace lockstep::plugin {

using Attribute = LockstepAttribute;

/// 0 for a type that no tensor has.
template <class T>
inline constexpr std::int32_t kDtypeOf = std::is_same_v<T, float>          ? LOCKSTEP_FLOAT32
                                         : std::is_same_v<T, double>       ? LOCKSTEP_FLOAT64
                                         : std::is_same_v<T, std::int32_t> ? LOCKSTEP_INT32
                                         : std::is_same_v<T, std::int64_t> ? LOCKSTEP_INT64
                                         : std::is_same_v<T, std::uint8_t> ? LOCKSTEP_UINT8
                                         : std::is_same_v<T, bool>         ? LOCKSTEP_BOOL
                                                                           : 0;

/// Throws unless the tensor's elements are of type T.
template <class T>
void require_dtype(const LockstepTensor& tensor) {
  static_assert(kDtypeOf<T> != 0, "not an element type of tensors");
  constexpr std::array kNames = {"", "float32", "float64", "int32", "int64", "uint8", "bool"};
  if (tensor.dtype != kDtypeOf<T>)
    throw std::runtime_error(std::string("expected ") + kNames.at(kDtypeOf<T>) + ", found " +
                             kNames.at(tensor.dtype));
}

/// The elements of a tensor in a kernel.
template <class T>
std::span<T> elements(const LockstepTensor& tensor) {
  require_dtype<std::remove_const_t<T>>(tensor);
  std::size_t count = 1;
  for (const std::int64_t size : std::span(tensor.dims, tensor.rank)) count *= size;
  return {static_cast<T*>(tensor.data), count};
}

class Call {
 public:
  explicit Call(const LockstepCall& call) : call_(call) {}

  const LockstepTensor& input(int index = 0) const {
    return call_.inputs[checked(index, call_.op->input_count)];
  }
  LockstepTensor& output(int index = 0) const {
    return call_.outputs[checked(index, call_.op->output_count)];
  }

  std::int64_t integer(std::string_view name) const { return value(name, LOCKSTEP_INTEGER).integer; }
  double number(std::string_view name) const { return value(name, LOCKSTEP_NUMBER).number; }
  std::string_view text(std::string_view name) const { return value(name, LOCKSTEP_TEXT).text; }

 private:
  static int checked(int index, int count) {
    if (index >= 0 && index < count) return index;
    throw std::out_of_range("the op has no input or output " + std::to_string(index));
  }

  const LockstepValue& value(std::string_view name, std::int32_t kind) const {
    for (int index = 0; index < call_.op->attribute_count; ++index) {
      const Attribute& listed = call_.op->attributes[index];
      if (listed.name == name && listed.kind == kind) return call_.attributes[index];
    }
    throw std::logic_error("the op lists no attribute '" + std::string(name) + "' of that kind");
  }

  LockstepCall call_;
};

struct GradientCall : Call {
  const LockstepTensor* output_gradients;
  int wanted;  ///< the input whose gradient to compute
  LockstepTensor result;
};

namespace detail {

/// No exception may cross the C interface.
template <class Work>
const char* guarded(const Work& work) noexcept {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  } catch (...) {
    return "it threw something that is no std::exception";
  }
}

/// A hidden copy, for the reason given at library_of().
template <class Op>
[[gnu::visibility("hidden")]] inline constexpr auto kAttributesOf = Op::kAttributes;

template <class Op>
constexpr std::span<const Attribute> attributes_of() {
  if constexpr (requires { Op::kAttributes; }) return kAttributesOf<Op>;
  return {};
}

template <class Op>
constexpr LockstepOp describe() {
  LockstepOp op{};
  op.name = Op::kName;
  op.input_count = op.output_count = 1;
  op.attribute_count = static_cast<std::int32_t>(attributes_of<Op>().size());
  op.attributes = attributes_of<Op>().data();
  if constexpr (requires { Op::kInputs; }) op.input_count = Op::kInputs;
  if constexpr (requires { Op::kOutputs; }) op.output_count = Op::kOutputs;
  if constexpr (requires { Op::kRowsAreIndependent; }) op.rows_are_independent = Op::kRowsAreIndependent;
  op.shape = [](const LockstepCall* call) { return guarded([&] { Op::shape(Call(*call)); }); };
  op.kernel = [](const LockstepCall* call) { return guarded([&] { Op::kernel(Call(*call)); }); };
  if constexpr (requires { &Op::gradient; }) {
    op.gradient = [](const LockstepCall* call, const LockstepTensor* given, std::int32_t input,
                     LockstepTensor* result) {
      return guarded([&] { Op::gradient(GradientCall{Call(*call), given, input, *result}); });
    };
  }
  return op;
}

/// Hidden, or two libraries whose ops are structs of the same names would share one table.
template <class... Ops>
[[gnu::visibility("hidden")]] const LockstepOpLibrary* library_of() {
  static constexpr std::array kOps = {describe<Ops>()...};
  static constexpr LockstepOpLibrary kLibrary{LOCKSTEP_PLUGIN_ABI, sizeof...(Ops), kOps.data()};
  return &kLibrary;
}

}  // namespace detail
}  // namespace lockstep::plugin

#define LOCKSTEP_OP_LIBRARY(...)                                  \
  extern "C" const LockstepOpLibrary* lockstep_op_library() {     \
    return ::lockstep::plugin::detail::library_of<__VA_ARGS__>(); \
  }

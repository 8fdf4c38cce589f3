#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

/// A matrix that is stored transposed is read as it lies.
Tensor product_of(const Value& a, const Value& b) {
  const bool is_transposed = b.layout == Axes{1, 0} && a.rank() >= 2;
  return matmul(a.plain(), is_transposed ? b.stored : b.plain(), false, is_transposed);
}

Value general_product(const Call& call) {
  const auto matrix = [&](std::size_t index, const char* transposed) {
    return Value(call[index].as({0, 1}), call.flag(transposed) ? Axes{1, 0} : Axes{0, 1});
  };
  const auto times = [&](const Tensor& x, const char* factor) {
    return call.get<double>(factor) == 1 ? x : x * call.get<double>(factor);
  };
  const Tensor y = times(product_of(matrix(0, "transA"), matrix(1, "transB")), "alpha");
  return call.has(2) ? y + times(call[2].plain(), "beta") : y;
}

Value summed_products(const Call& call) {
  Tensors operands;
  for (std::size_t index = 0; index < call.inputs.size(); ++index) operands.push_back(call[index].plain());
  return einsum(call.get<std::string>("equation"), operands);
}

}  // namespace

Rules product_rules() {
  return {{"MatMul", Rule::One([](const Call& call) { return product_of(call[0], call[1]); })},
          {"Gemm", general_product, "alpha beta transA transB"},
          {"Einsum", summed_products, "equation"}};
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

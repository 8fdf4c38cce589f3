#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cuda {

bool in_tf32(const StoredProduct& stored) {
  return stored.product->origin.may_round && stored.inputs[0].dtype() == DType::float32;
}

void multiply(StepBuilder& step, const StoredProduct& stored, const Factors& factors, MatMul::Sizes sizes) {
  const Tensor& output = stored.outputs[0];
  const auto [count, m, k, n] = sizes;
  if (count * m * k * n == 0) return fill(step, output);
  const Product product{factors.a.dtype(),
                        output.dtype(),
                        in_tf32(stored),
                        factors.transpose_a,
                        factors.transpose_b,
                        count,
                        m,
                        k,
                        n};
  step.describe(product.tf32 ? "cuBLAS, TF32" : stored.is_bfloat16() ? "cuBLAS, bfloat16" : "cuBLAS");
  step.add(std::make_shared<Task>([product](Gpu& gpu, std::span<const Word> words, StreamId stream_id) {
             gpu.multiply(product, address(words[0]), address(words[1]), address(words[2]), stream_id);
           }),
           {step.read(factors.a), step.read(factors.b), step.write(output)});
}

void matmul(StepBuilder& step, const StoredProduct& stored) {
  const MatMul& op = *stored.product->op_as<MatMul>();
  const Tensor &a = stored.inputs[0], &b = stored.inputs[1];
  multiply(step, stored, {a, b, op.transpose_a, op.transpose_b},
           op.sizes(dims_of(a.shape()), dims_of(b.shape())));
}

void upper_inverse(StepBuilder& step) {
  const std::int64_t size = step.node().inputs[0].dim(0).size();
  step.for_each(size, Code().call("upper_inverse", step.input(0), step.output(), number(size)));
}

}  // namespace lockstep::detail::inline libaccel::cuda

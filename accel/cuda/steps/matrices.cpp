#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cuda {

void matmul(StepBuilder& step) {
  const Node& node = step.node();
  const MatMul& op = *node.op_as<MatMul>();
  const auto [count, m, k, n] = op.sizes(dims_of(node.inputs[0].shape()), dims_of(node.inputs[1].shape()));
  if (count * m * k * n == 0) return fill(step, node.output(0));
  const DType dtype = node.types[0].dtype;
  const Product product{
      dtype, step.device().tf32() && dtype == DType::float32, op.transpose_a, op.transpose_b, count, m, k, n};
  step.describe(product.tf32 ? "cuBLAS, TF32" : "cuBLAS");
  step.add(std::make_shared<Task>([product](Gpu& gpu, std::span<const Word> words, StreamId /*stream_id*/) {
             gpu.multiply(product, address(words[0]), address(words[1]), address(words[2]));
           }),
           {step.input(0), step.input(1), step.output()});
}

void upper_inverse(StepBuilder& step) {
  const std::int64_t size = step.node().inputs[0].dim(0).size();
  step.for_each(size, Code().call("upper_inverse", step.input(0), step.output(), number(size)));
}

}  // namespace lockstep::detail::inline libaccel::cuda

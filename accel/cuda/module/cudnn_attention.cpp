// cuDNN has fused kernels for attention, which it picks when it recognises these formulas. It matches them
// operation by operation, so even a product with 1 must stay.

#include <limits>

#include "cuda/module/cudnn_operations.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

struct Layout {
  Extents dims, strides;

  static Layout dense(const Extents& dims) {
    return {dims, {dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3], 1}};
  }
  Layout transposed() const {
    return {{dims[0], dims[1], dims[3], dims[2]}, {strides[0], strides[1], strides[3], strides[2]}};
  }
};

struct Value {
  Descriptor tensor;
  Layout layout;
};

class AttentionFormulas {
 public:
  explicit AttentionFormulas(const AttentionProblem& problem)
      : problem_(problem),
        pairs_(Layout::dense({problem.examples, problem.heads, problem.queries, problem.keys})),
        sums_(Layout::dense({problem.examples, problem.heads, problem.queries, 1})),
        query_(by_heads(problem.queries, problem.depth)),
        key_(by_heads(problem.keys, problem.depth)),
        value_(by_heads(problem.keys, problem.value_depth)),
        result_(by_heads(problem.queries, problem.value_depth)) {}

  Operations forward() {
    const Value query = stored(query_), key = stored(key_.transposed()), value = stored(value_);
    const Value result = stored(result_), log_sums = stored(sums_, CUDNN_DATA_FLOAT);
    const Value scale = scalar(problem_.scale);

    const Value scores = masked(apply(CUDNN_POINTWISE_MUL, {product(query, key, inner(pairs_)), scale}));
    const Value largest = reduce(CUDNN_REDUCE_TENSOR_MAX, scores);
    const Value powers = apply(CUDNN_POINTWISE_EXP, {apply(CUDNN_POINTWISE_SUB, {scores, largest})});
    const Value sums = reduce(CUDNN_REDUCE_TENSOR_ADD, powers);
    apply(CUDNN_POINTWISE_ADD, {largest, apply(CUDNN_POINTWISE_LOG, {sums})}, log_sums);
    product(apply(CUDNN_POINTWISE_DIV, {powers, sums}, inner(pairs_, CUDNN_DATA_BFLOAT16)), value, result);
    return operations_;
  }

  // The query's gradient is a product of its own, which cuDNN computes from a copy of the scores' gradient
  // in the workspace. The other form that it knows adds to the gradient atomically, and does not repeat.
  Operations gradient() {
    const Value query = stored(query_), key = stored(key_.transposed()), value = stored(value_.transposed());
    const Value result = stored(result_), log_sums = stored(sums_, CUDNN_DATA_FLOAT);
    const Value mean_slopes = stored(sums_, CUDNN_DATA_FLOAT), d_result = stored(result_);
    const Value d_query = stored(query_), d_key = stored(key_), d_value = stored(value_);
    const Value scale = scalar(problem_.scale);

    const Value terms = apply(CUDNN_POINTWISE_MUL, {d_result, result});
    apply(CUDNN_POINTWISE_MUL, {reduce(CUDNN_REDUCE_TENSOR_ADD, terms), scalar(1)}, mean_slopes);
    const Value scores = apply(CUDNN_POINTWISE_MUL, {product(query, key, inner(pairs_)), scale});
    const Value weights =
        apply(CUDNN_POINTWISE_EXP, {masked(apply(CUDNN_POINTWISE_SUB, {scores, log_sums}))});
    product(transposed(weights), d_result, d_value);
    const Value slopes = apply(CUDNN_POINTWISE_SUB, {product(d_result, value, inner(pairs_)), mean_slopes});
    const Value d_scores = apply(CUDNN_POINTWISE_MUL, {apply(CUDNN_POINTWISE_MUL, {slopes, weights}), scale});
    product(transposed(d_scores), query, d_key);
    product(d_scores, transposed(key, CUDNN_DATA_FLOAT), d_query);
    return operations_;
  }

 private:
  /// cuDNN lists the heads second, wherever they lie in memory.
  Layout by_heads(std::int64_t time, std::int64_t depth) const {
    const std::int64_t row = problem_.heads * depth;
    return {{problem_.examples, problem_.heads, time, depth}, {time * row, depth, row, 1}};
  }

  Value stored(const Layout& layout, cudnnDataType_t type = CUDNN_DATA_BFLOAT16) {
    return {describe_tensor(++given_, type, layout.dims, layout.strides).finalized(), layout};
  }
  Value scalar(float number) {
    const Layout one = Layout::dense({1, 1, 1, 1});
    operations_.scalars.push_back(number);
    return {describe_tensor(++given_, CUDNN_DATA_FLOAT, one.dims, one.strides)
                .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, true)
                .finalized(),
            one};
  }
  Value inner(const Layout& layout, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    return {describe_tensor(++inner_, type, layout.dims, layout.strides)
                .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true)
                .finalized(),
            layout};
  }

  Value masked(const Value& scores) {
    if (!problem_.causal) return scores;
    const auto index = [&](std::int64_t axis) {
      const Descriptor function =
          function_of(CUDNN_POINTWISE_GEN_INDEX).set(CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis);
      return apply(function, {scores}, inner(pairs_, CUDNN_DATA_INT32));
    };
    const Value seen = apply(function_of(CUDNN_POINTWISE_CMP_GE, CUDNN_DATA_BOOLEAN), {index(2), index(3)},
                             inner(pairs_, CUDNN_DATA_BOOLEAN));
    return apply(CUDNN_POINTWISE_BINARY_SELECT,
                 {scores, scalar(-std::numeric_limits<float>::infinity()), seen});
  }

  static Descriptor function_of(cudnnPointwiseMode_t mode, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    return Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
        .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
        .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, type);
  }
  Value apply(cudnnPointwiseMode_t mode, const std::vector<Value>& operands) {
    return apply(mode, operands, inner(operands.front().layout));
  }
  Value apply(cudnnPointwiseMode_t mode, const std::vector<Value>& operands, Value out) {
    return apply(function_of(mode), operands, std::move(out));
  }
  Value apply(const Descriptor& function, const std::vector<Value>& operands, Value out) {
    constexpr std::array kOperands = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                                      CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                      CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
    Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finalized());
    for (std::size_t at = 0; at < operands.size(); ++at) operation.link(kOperands[at], operands[at].tensor);
    return add(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, std::move(out));
  }

  Value product(const Value& a, const Value& b, Value out) {
    const Descriptor function = Descriptor(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                                    .set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                                    .finalized();
    return add(Descriptor(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                   .link(CUDNN_ATTR_OPERATION_MATMUL_DESC, function)
                   .link(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a.tensor)
                   .link(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b.tensor),
               CUDNN_ATTR_OPERATION_MATMUL_CDESC, std::move(out));
  }

  /// Along the last axis.
  Value reduce(cudnnReduceTensorOp_t combiner, const Value& x) {
    const Descriptor function =
        Descriptor(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
            .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, combiner)
            .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
            .finalized();
    return add(Descriptor(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
                   .link(CUDNN_ATTR_OPERATION_REDUCTION_DESC, function)
                   .link(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x.tensor),
               CUDNN_ATTR_OPERATION_REDUCTION_YDESC, inner(sums_));
  }

  Value transposed(const Value& x, cudnnDataType_t type = CUDNN_DATA_BFLOAT16) {
    return add(Descriptor(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
                   .link(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x.tensor),
               CUDNN_ATTR_OPERATION_RESHAPE_YDESC, inner(x.layout.transposed(), type));
  }

  Value add(Descriptor operation, Attribute output, Value out) {
    operations_.all.push_back(operation.link(output, out.tensor).finalized());
    return out;
  }

  AttentionProblem problem_;
  Layout pairs_, sums_, query_, key_, value_, result_;
  Operations operations_;
  std::int64_t given_ = 0, inner_ = 100;  ///< the latest ids
};

}  // namespace

Operations operations_of(const AttentionProblem& problem) {
  return problem.gradient ? AttentionFormulas(problem).gradient() : AttentionFormulas(problem).forward();
}

}  // namespace lockstep::detail::inline libaccel::cuda

#include "cuda/module/cudnn_operations.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// cuDNN's names for the operation that computes one of the three tensors.
struct Operation {
  cudnnBackendDescriptorType_t type;
  std::array<Attribute, 3> tensors;
  Attribute convolution, alpha, beta;
};

#define OF(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
constexpr std::array kOperations = {Operation{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                                              {OF(BWD_DATA_DX), OF(BWD_DATA_W), OF(BWD_DATA_DY)},
                                              OF(BWD_DATA_CONV_DESC),
                                              OF(BWD_DATA_ALPHA),
                                              OF(BWD_DATA_BETA)},
                                    Operation{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                                              {OF(BWD_FILTER_X), OF(BWD_FILTER_DW), OF(BWD_FILTER_DY)},
                                              OF(BWD_FILTER_CONV_DESC),
                                              OF(BWD_FILTER_ALPHA),
                                              OF(BWD_FILTER_BETA)},
                                    Operation{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                                              {OF(FORWARD_X), OF(FORWARD_W), OF(FORWARD_Y)},
                                              OF(FORWARD_CONV_DESC),
                                              OF(FORWARD_ALPHA),
                                              OF(FORWARD_BETA)}};
#undef OF

cudnnDataType_t data_type(DType dtype) {
  if (dtype == DType::bfloat16) return CUDNN_DATA_BFLOAT16;
  return dtype == DType::float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

/// cuDNN lists the channels second, wherever they lie in memory.
Descriptor tensor(const ConvolutionProblem& problem, int role) {
  const auto [rows, height, width, channels] = problem.dims[role];
  return describe_tensor(1 + role, data_type(problem.dtype), {rows, channels, height, width},
                         {height * width * channels, 1, width * channels, channels})
      .finalized();
}

}  // namespace

Operations operations_of(const ConvolutionProblem& problem) {
  const Operation& names = kOperations[problem.computes];
  const bool wide = problem.dtype == DType::float64;
  Descriptor result(names.type);
  for (const int role : {0, 1, 2}) result.link(names.tensors[role], tensor(problem, role));
  result.link(names.convolution,
              Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                  .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                       wide ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)
                  .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
                  .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{2})
                  .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, problem.padding_before)
                  .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, problem.padding_after)
                  .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, problem.strides)
                  .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, problem.dilations)
                  .finalized());
  if (wide) {
    result.set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0).set(names.beta, CUDNN_TYPE_DOUBLE, 0.0);
  } else {
    result.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F).set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
  }
  return {{result.finalized()}};
}

}  // namespace lockstep::detail::inline libaccel::cuda

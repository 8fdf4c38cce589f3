// Convolutions by cuDNN's definitions, from the dimensions and strides that it is given.

#include <algorithm>

#include "cudnn_operations.h"

namespace stand_in {
namespace {

struct Names {
  std::array<Attribute, 3> tensors;  ///< x, w and y
  Attribute window;
  int written;
};

Names names_of(const Descriptor& operation) {
#define OF(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
  if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
    return {{OF(BWD_DATA_DX), OF(BWD_DATA_W), OF(BWD_DATA_DY)}, OF(BWD_DATA_CONV_DESC), 0};
  if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR)
    return {{OF(BWD_FILTER_X), OF(BWD_FILTER_DW), OF(BWD_FILTER_DY)}, OF(BWD_FILTER_CONV_DESC), 1};
  return {{OF(FORWARD_X), OF(FORWARD_W), OF(FORWARD_Y)}, OF(FORWARD_CONV_DESC), 2};
#undef OF
}

struct Convolution {
  std::vector<Tensor> tensors;
  int written;
  Numbers before, after, strides, dilations;

  void check() const {
    for (const int axis : {0, 1}) {
      const std::int64_t reach = (tensors[1].dims[2 + axis] - 1) * dilations[axis] + 1;
      if (tensors[2].dims[2 + axis] !=
          (tensors[0].dims[2 + axis] + before[axis] + after[axis] - reach) / strides[axis] + 1)
        throw Violation("the result of a convolution has the wrong size");
    }
    for (int role = 0; role < 3; ++role) {
      if (tensors[role].type != tensors[0].type) throw Violation("a convolution of mixed types");
      tensors[role].use(role == written ? Access::write : Access::read);
    }
  }

  void operator()() const {
    check();
    std::array<std::vector<double>, 3> values;
    for (int role = 0; role < 3; ++role) {
      values[role].resize(tensors[role].size());
      for (std::int64_t at = 0; role != written && at < tensors[role].size(); ++at)
        values[role][at] = tensors[role].values.get(at);
    }
    for (std::int64_t element = 0; element < tensors[2].size(); ++element) add_terms(element, values);
    // STAND_IN_FLIPPED_GRADIENT=7 mirrors the gradient of a 7x7 kernel, as a faulty engine might.
    if (written == 1 && std::to_string(tensors[1].dims[2]) == setting("STAND_IN_FLIPPED_GRADIENT"))
      std::ranges::reverse(values[1]);
    for (std::int64_t at = 0; at < tensors[written].size(); ++at)
      tensors[written].values.set(at, values[written][at]);
  }

  void add_terms(std::int64_t element, std::array<std::vector<double>, 3>& values) const {
    const Tensor &x = tensors[0], &w = tensors[1], &y = tensors[2];
    const std::int64_t inputs = w.dims[1], outputs_of_group = w.dims[0] / (x.dims[1] / inputs);
    const std::int64_t q = element % y.dims[3], p = element / y.dims[3] % y.dims[2];
    const std::int64_t k = element / y.dims[3] / y.dims[2] % y.dims[1], n = element / (y.size() / y.dims[0]);
    double* const result = &values[2][y.at(n, k, p, q)];
    for (std::int64_t tap = 0; tap < w.dims[2] * w.dims[3]; ++tap) {
      const std::int64_t r = tap / w.dims[3], row = p * strides[0] - before[0] + r * dilations[0];
      const std::int64_t s = tap % w.dims[3], column = q * strides[1] - before[1] + s * dilations[1];
      if (row < 0 || row >= x.dims[2] || column < 0 || column >= x.dims[3]) continue;
      const std::int64_t pixel = x.at(n, k / outputs_of_group * inputs, row, column),
                         weight = w.at(k, 0, r, s);
      for (std::int64_t c = 0; c < inputs; ++c) {
        const std::array terms = {&values[0][pixel + c * x.strides[1]], &values[1][weight + c * w.strides[1]],
                                  result};
        *terms[written] += *terms[(written + 1) % 3] * *terms[(written + 2) % 3];
      }
    }
  }
};

}  // namespace

std::int64_t type_of_convolution(const Descriptor& operation) {
  return operation[names_of(operation).tensors[0]].number(CUDNN_ATTR_TENSOR_DATA_TYPE);
}

std::function<void()> convolution(const Descriptor& operation, const Addresses& addresses, bool in_tf32) {
  const Names names = names_of(operation);
  std::vector<Tensor> tensors;
  for (const Attribute name : names.tensors)
    tensors.emplace_back(operation[name], addresses).values.in_tf32 = in_tf32;
  const auto& window = operation[names.window].values;
  return Convolution{tensors,
                     names.written,
                     window.at(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                     window.at(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS),
                     window.at(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                     window.at(CUDNN_ATTR_CONVOLUTION_DILATIONS)};
}

}  // namespace stand_in

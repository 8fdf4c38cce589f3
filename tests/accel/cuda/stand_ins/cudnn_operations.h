// What the files of cuDNN's stand-in share.
#pragma once

#include <cudnn_graph.h>

#include <map>

#include "machine.h"

namespace stand_in {

using Attribute = cudnnBackendAttributeName_t;
using Numbers = std::vector<std::int64_t>;

struct Descriptor {
  cudnnBackendDescriptorType_t type;
  std::map<Attribute, Numbers> values;  ///< each widened to 8 bytes
  const Descriptor* graph = nullptr;    ///< of an engine's configuration
  std::int64_t engine = 0;

  std::int64_t number(Attribute name) const { return values.at(name).at(0); }
  const Descriptor& operator[](Attribute name) const {
    return *std::bit_cast<const Descriptor*>(number(name));
  }
};

/// By the tensors' ids.
using Addresses = std::map<std::int64_t, void*>;

struct Tensor {
  Numbers dims, strides;
  std::int64_t id, type;
  Reals values;  ///< without data if the tensor is virtual

  Tensor(const Descriptor& given, const Addresses& addresses)
      : dims(given.values.at(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(given.values.at(CUDNN_ATTR_TENSOR_STRIDES)),
        id(given.number(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
        type(given.number(CUDNN_ATTR_TENSOR_DATA_TYPE)),
        values{given.values.contains(CUDNN_ATTR_TENSOR_IS_VIRTUAL) ? nullptr : addresses.at(id),
               type == CUDNN_DATA_BFLOAT16 ? 2U : 4U} {}

  std::int64_t size() const { return dims[0] * dims[1] * dims[2] * dims[3]; }
  /// It broadcasts along axes of length 1.
  std::int64_t at(std::int64_t n, std::int64_t c, std::int64_t h, std::int64_t w) const {
    return n % dims[0] * strides[0] + c % dims[1] * strides[1] + h % dims[2] * strides[2] +
           w % dims[3] * strides[3];
  }
  void use(Access access) const {
    if (reinterpret_cast<std::uintptr_t>(values.data) % 16 != 0) throw Violation("a misaligned tensor");
    touch(values.data, size() * values.width, access);
  }
};

/// These read the descriptors at once, and return the work.
std::function<void()> convolution(const Descriptor& operation, const Addresses& addresses, bool in_tf32);
std::function<void()> formulas(const Numbers& operations, const Addresses& addresses);

/// The type of a convolution's tensors.
std::int64_t type_of_convolution(const Descriptor& operation);

}  // namespace stand_in

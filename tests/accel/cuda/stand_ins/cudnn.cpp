// Convolutions by cuDNN's definitions, from the dimensions and strides that it is given. It has three engines
// for float32, and for float64 only the first, which is not deterministic.

#include <cudnn_graph.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "machine.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

using namespace stand_in;

struct cudnnContext {
  CUstream stream = nullptr;
};

namespace {

using Attribute = cudnnBackendAttributeName_t;
using Numbers = std::vector<std::int64_t>;

constexpr std::array kNoteOfEngine = {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, CUDNN_NUMERICAL_NOTE_TENSOR_CORE,
                                      CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP};
constexpr std::int64_t kWorkspaceBytes = 1000;

struct Descriptor {
  cudnnBackendDescriptorType_t type;
  std::map<Attribute, Numbers> values;    ///< each widened to 8 bytes
  const Descriptor* operation = nullptr;  ///< of an engine's configuration
  std::int64_t engine = 0;

  const Descriptor& operator[](Attribute name) const {
    return *std::bit_cast<const Descriptor*>(values.at(name).at(0));
  }
};

Descriptor& descriptor(cudnnBackendDescriptor_t handle) { return *static_cast<Descriptor*>(handle); }

struct Tensor {
  Numbers dims, strides;
  std::int64_t id, type;
  float* data = nullptr;

  explicit Tensor(const Descriptor& given)
      : dims(given.values.at(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(given.values.at(CUDNN_ATTR_TENSOR_STRIDES)),
        id(given.values.at(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]),
        type(given.values.at(CUDNN_ATTR_TENSOR_DATA_TYPE)[0]) {}

  std::int64_t size() const { return dims[0] * dims[1] * dims[2] * dims[3]; }
  float* at(std::int64_t n, std::int64_t c, std::int64_t h, std::int64_t w) const {
    return data + n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3];
  }
};

struct Convolution {
  std::vector<Tensor> tensors;  ///< x, w and y
  int written;
  Numbers before, after, strides, dilations;

  explicit Convolution(const Descriptor& operation) {
#define OF(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
    std::array names = {OF(FORWARD_X), OF(FORWARD_W), OF(FORWARD_Y), OF(FORWARD_CONV_DESC)};
    written = 2;
    if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) {
      names = {OF(BWD_DATA_DX), OF(BWD_DATA_W), OF(BWD_DATA_DY), OF(BWD_DATA_CONV_DESC)};
      written = 0;
    } else if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) {
      names = {OF(BWD_FILTER_X), OF(BWD_FILTER_DW), OF(BWD_FILTER_DY), OF(BWD_FILTER_CONV_DESC)};
      written = 1;
    }
#undef OF
    for (const int role : {0, 1, 2}) tensors.emplace_back(operation[names[role]]);
    const auto& window = operation[names[3]].values;
    before = window.at(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
    after = window.at(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
    strides = window.at(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
    dilations = window.at(CUDNN_ATTR_CONVOLUTION_DILATIONS);
  }

  void check() const {
    for (const int axis : {0, 1}) {
      const std::int64_t reach = (tensors[1].dims[2 + axis] - 1) * dilations[axis] + 1;
      if (tensors[2].dims[2 + axis] !=
          (tensors[0].dims[2 + axis] + before[axis] + after[axis] - reach) / strides[axis] + 1)
        throw Violation("the result of a convolution has the wrong size");
    }
    for (int role = 0; role < 3; ++role) {
      if (reinterpret_cast<std::uintptr_t>(tensors[role].data) % 16 != 0)
        throw Violation("a misaligned tensor");
      touch(tensors[role].data, tensors[role].size() * sizeof(float),
            role == written ? Access::write : Access::read);
    }
  }

  void run() const {
    const Tensor &x = tensors[0], &w = tensors[1], &y = tensors[2];
    std::fill_n(tensors[written].data, tensors[written].size(), 0);
    const std::int64_t inputs = w.dims[1], outputs_of_group = w.dims[0] / (x.dims[1] / inputs);
    for (std::int64_t element = 0; element < y.size(); ++element) {
      const std::int64_t q = element % y.dims[3], p = element / y.dims[3] % y.dims[2];
      const std::int64_t k = element / y.dims[3] / y.dims[2] % y.dims[1],
                         n = element / (y.size() / y.dims[0]);
      for (std::int64_t tap = 0; tap < w.dims[2] * w.dims[3]; ++tap) {
        const std::int64_t r = tap / w.dims[3], row = p * strides[0] - before[0] + r * dilations[0];
        const std::int64_t s = tap % w.dims[3], column = q * strides[1] - before[1] + s * dilations[1];
        if (row < 0 || row >= x.dims[2] || column < 0 || column >= x.dims[3]) continue;
        for (std::int64_t c = 0; c < inputs; ++c) {
          const std::array terms = {x.at(n, k / outputs_of_group * inputs + c, row, column), w.at(k, c, r, s),
                                    y.at(n, k, p, q)};
          *terms[written] += *terms[(written + 1) % 3] * *terms[(written + 2) % 3];
        }
      }
    }
  }
};

}  // namespace

std::size_t cudnnGetVersion() { return 0; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* created) {
  *created = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t handle) {
  delete &descriptor(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t /*handle*/) { return CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t handle, Attribute name,
                                       cudnnBackendAttributeType_t type, std::int64_t count,
                                       const void* values) {
  constexpr std::array kWide = {CUDNN_TYPE_INT64, CUDNN_TYPE_DOUBLE, CUDNN_TYPE_VOID_PTR, CUDNN_TYPE_HANDLE,
                                CUDNN_TYPE_BACKEND_DESCRIPTOR};
  const std::size_t width = type == CUDNN_TYPE_CHAR ? 1 : std::ranges::count(kWide, type) > 0 ? 8 : 4;
  Numbers& stored = descriptor(handle).values[name] = Numbers(count);
  for (std::int64_t at = 0; at < count; ++at)
    std::memcpy(&stored[at], static_cast<const char*>(values) + at * width, width);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t handle, Attribute name,
                                       cudnnBackendAttributeType_t /*type*/, std::int64_t room,
                                       std::int64_t* count, void* values) {
  const Descriptor& asked = descriptor(handle);
  const auto given = [&](std::int64_t at) -> Descriptor& {
    return descriptor(static_cast<void**>(values)[at]);
  };
  *count = 1;
  switch (name) {
    case CUDNN_ATTR_ENGINEHEUR_RESULTS: {
      const Descriptor& operation =
          asked[CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH][CUDNN_ATTR_OPERATIONGRAPH_OPS];
      if (Convolution(operation).tensors[0].type == CUDNN_DATA_FLOAT) *count = kNoteOfEngine.size();
      for (std::int64_t at = 0; at < std::min(room, *count); ++at)
        given(at) = {.operation = &operation, .engine = at};
      break;
    }
    case CUDNN_ATTR_ENGINECFG_ENGINE: given(0).engine = asked.engine; break;
    case CUDNN_ATTR_ENGINE_GLOBAL_INDEX: *static_cast<std::int64_t*>(values) = asked.engine; break;
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
      *static_cast<cudnnBackendNumericalNote_t*>(values) = kNoteOfEngine[asked.engine];
      break;
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
      *static_cast<std::int64_t*>(values) = kWorkspaceBytes;
      break;
    default: return CUDNN_STATUS_NOT_SUPPORTED;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack) {
  Convolution convolution(*descriptor(plan)[CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG].operation);
  const auto& values = descriptor(pack).values;
  const Numbers& ids = values.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  for (Tensor& tensor : convolution.tensors) {
    const auto index = std::ranges::find(ids, tensor.id) - ids.begin();
    tensor.data = std::bit_cast<float*>(values.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(index));
  }
  enqueue(handle->stream,
          [convolution, workspace = std::bit_cast<void*>(values.at(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)[0])] {
            touch(workspace, kWorkspaceBytes, Access::write);
            std::memset(workspace, 0xff, kWorkspaceBytes);
            convolution.check();
            convolution.run();
          });
  return CUDNN_STATUS_SUCCESS;
}

// cuDNN's descriptors and engines. Engine 0 is not deterministic, and the only one for float64. Engine 1 uses
// tensor cores. Engines 2 and 3 are exact, and 3 needs no workspace.

#include <algorithm>
#include <cstring>

#include "cudnn_operations.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

using namespace stand_in;

struct cudnnContext {
  CUstream stream = nullptr;
};

namespace {

constexpr std::array kNoteOfEngine = {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, CUDNN_NUMERICAL_NOTE_TENSOR_CORE,
                                      CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP,
                                      CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP};

std::int64_t workspace_of(const Descriptor& plan) {
  return plan[CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG].engine == 3 ? 0 : 1000;
}

bool is_convolution(const Descriptor& graph) {
  return graph.values.at(CUDNN_ATTR_OPERATIONGRAPH_OPS).size() == 1;
}

Descriptor& descriptor(cudnnBackendDescriptor_t handle) { return *static_cast<Descriptor*>(handle); }

}  // namespace

std::size_t cudnnGetVersion() { return 99999; }
const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "refused by the stand-in"; }
void cudnnGetLastErrorString(char* /*message*/, std::size_t /*room*/) {}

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
  const std::size_t width = type == CUDNN_TYPE_CHAR || type == CUDNN_TYPE_BOOLEAN ? 1
                            : std::ranges::count(kWide, type) > 0                 ? 8
                                                                                  : 4;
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
      const Descriptor& graph = asked[CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH];
      if (!is_convolution(graph) ||
          type_of_convolution(graph[CUDNN_ATTR_OPERATIONGRAPH_OPS]) != CUDNN_DATA_DOUBLE)
        *count = kNoteOfEngine.size();
      for (std::int64_t at = 0; at < std::min(room, *count); ++at)
        given(at) = {.graph = &graph, .engine = at};
      break;
    }
    case CUDNN_ATTR_ENGINECFG_ENGINE: given(0).engine = asked.engine; break;
    case CUDNN_ATTR_ENGINE_GLOBAL_INDEX: *static_cast<std::int64_t*>(values) = asked.engine; break;
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
      *static_cast<cudnnBackendNumericalNote_t*>(values) = kNoteOfEngine[asked.engine];
      break;
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
      *static_cast<std::int64_t*>(values) = workspace_of(asked);
      break;
    default: return CUDNN_STATUS_NOT_SUPPORTED;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack) {
  const Descriptor& config = descriptor(plan)[CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG];
  if (std::to_string(config.engine) == setting("STAND_IN_REFUSING_ENGINE")) return CUDNN_STATUS_NOT_SUPPORTED;
  const Descriptor& given = descriptor(pack);
  const Numbers& ids = given.values.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  Addresses addresses;
  for (std::size_t at = 0; at < ids.size(); ++at)
    addresses[ids[at]] = std::bit_cast<void*>(given.values.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(at));
  const Descriptor& graph = *config.graph;
  const std::function<void()> work =
      is_convolution(graph) ? convolution(graph[CUDNN_ATTR_OPERATIONGRAPH_OPS], addresses, config.engine == 1)
                            : formulas(graph.values.at(CUDNN_ATTR_OPERATIONGRAPH_OPS), addresses);
  auto* const workspace = std::bit_cast<std::byte*>(given.number(CUDNN_ATTR_VARIANT_PACK_WORKSPACE));
  enqueue(handle->stream, [work, workspace, bytes = workspace_of(descriptor(plan))] {
    touch(workspace, bytes, Access::write);
    std::fill_n(workspace, bytes, std::byte{0xff});
    work();
  });
  return CUDNN_STATUS_SUCCESS;
}

// Convolutions on cuDNN's graph API.

#include <cudnn_graph.h>

#include <algorithm>

#include "cuda/module/library.h"
#include "cuda/module/parts.h"

// Plans are still tied to a handle by two attributes that cuDNN 9 calls deprecated.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define CUDNN(name) LOCKSTEP_IMPORTED(cudnn, name)
#define CHECKED(name, ...) check(CUDNN(name)(__VA_ARGS__), #name)

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Handle = std::shared_ptr<cudnnContext>;
using Attribute = cudnnBackendAttributeName_t;
using Numbers = std::span<const std::int64_t>;

constexpr std::int64_t kLargestWorkspace = std::int64_t{1} << 30;
constexpr std::int64_t kAlignment = 16;
constexpr std::array<std::int64_t, 3> kTensorIds = {1, 2, 3};

constexpr std::string_view kH100 = R"({"deviceName": "H100", "deviceVer": 900, "driverVer": 13000,
  "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0, "supportCoopLaunch": 1, "warpSize": 32,
  "multiProcessorCount": 132, "maxCtasPerSM": 32, "maxThreadsPerSM": 2048, "maxThreadsPerBlock": 1024,
  "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
  "maxRegistersPerSM": 65536, "regsPerBlock": 65536, "reservedSharedMemoryPerBlock": 1024,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448, "l2CacheSize": 52428800,
  "totalGlobalMem": 85000000000, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000})";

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

const Library& cudnn() {
  static const Library kLibrary("cuDNN", "cudnn", CUDNN_MAJOR);
  return kLibrary;
}

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> detail{};
  CUDNN(cudnnGetLastErrorString)(detail.data(), detail.size());
  fail("cuDNN: ", call, ": ", CUDNN(cudnnGetErrorString)(status), ' ', detail.data());
}

/// A cuDNN descriptor, which keeps the descriptors that it refers to alive.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    CHECKED(cudnnBackendCreateDescriptor, type, &created);
    own_.reset(created, CUDNN(cudnnBackendDestroyDescriptor));
  }

  cudnnBackendDescriptor_t get() const { return own_.get(); }

  Descriptor& set(Attribute name, cudnnBackendAttributeType_t type, std::size_t count, const void* values) {
    CHECKED(cudnnBackendSetAttribute, get(), name, type, static_cast<std::int64_t>(count), values);
    return *this;
  }
  Descriptor& set(Attribute name, cudnnBackendAttributeType_t type, auto value) {
    return set(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& set(Attribute name, Numbers values) {
    return set(name, CUDNN_TYPE_INT64, values.size(), values.data());
  }
  Descriptor& link(Attribute name, const Descriptor& other) {
    linked_.push_back(other);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.get());
  }

  Descriptor finalized() const {
    CHECKED(cudnnBackendFinalize, get());
    return *this;
  }
  /// Finalizes without throwing, because heuristics and plans often do not apply to a problem.
  bool try_finalize() const { return CUDNN(cudnnBackendFinalize)(get()) == CUDNN_STATUS_SUCCESS; }

  /// Reads an attribute, and returns its number of values.
  std::int64_t read(Attribute name, cudnnBackendAttributeType_t type, std::size_t room, void* values) const {
    std::int64_t count = 0;
    CHECKED(cudnnBackendGetAttribute, get(), name, type, static_cast<std::int64_t>(room), &count, values);
    return count;
  }
  std::int64_t number(Attribute name) const {
    std::int64_t value = 0;
    read(name, CUDNN_TYPE_INT64, 1, &value);
    return value;
  }
  /// cuDNN fills descriptors that the caller has made.
  std::vector<Descriptor> descriptors(Attribute name, cudnnBackendDescriptorType_t type,
                                      std::int64_t most) const {
    std::vector<Descriptor> all;
    std::vector<cudnnBackendDescriptor_t> raw;
    while (std::ssize(raw) < most) raw.push_back(all.emplace_back(type).get());
    const std::int64_t count =
        most == 0 ? 0 : read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw.size(), static_cast<void*>(raw.data()));
    all.erase(all.begin() + std::min(count, most), all.end());
    for (Descriptor& one : all) one.linked_.push_back(*this);
    return all;
  }

 private:
  std::vector<Descriptor> linked_;
  std::shared_ptr<void> own_;
};

cudnnDataType_t data_type(const ConvolutionProblem& problem) {
  return problem.dtype == DType::float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

/// cuDNN lists the channels second, wherever they lie in memory.
Descriptor tensor(const ConvolutionProblem& problem, int role) {
  const auto [rows, height, width, channels] = problem.dims[role];
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(problem))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, std::array{rows, channels, height, width})
      .set(CUDNN_ATTR_TENSOR_STRIDES,
           std::array{height * width * channels, std::int64_t{1}, width * channels, channels})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, kTensorIds[role])
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, kAlignment)
      .finalized();
}

Descriptor operation(const ConvolutionProblem& problem) {
  const Operation& names = kOperations[problem.computes];
  Descriptor result(names.type);
  for (const int role : {0, 1, 2}) result.link(names.tensors[role], tensor(problem, role));
  result.link(names.convolution,
              Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                  .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(problem))
                  .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
                  .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{2})
                  .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, problem.padding)
                  .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, problem.padding)
                  .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, problem.strides)
                  .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, problem.dilations)
                  .finalized());
  if (problem.dtype == DType::float64)
    return result.set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0)
        .set(names.beta, CUDNN_TYPE_DOUBLE, 0.0)
        .finalized();
  return result.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F).set(names.beta, CUDNN_TYPE_FLOAT, 0.0F).finalized();
}

bool is_acceptable(cudnnBackendNumericalNote_t note, const ConvolutionProblem& problem) {
  switch (note) {
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION: return false;
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return problem.tf32 || problem.dtype != DType::float32;
    case CUDNN_NUMERICAL_NOTE_FFT:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD: return problem.winograd;
    default: return true;
  }
}

class Plan final : public ConvolutionPlan {
 public:
  Plan(Handle handle, Descriptor plan, std::string engine)
      : handle_(std::move(handle)), plan_(std::move(plan)), engine_(std::move(engine)) {}

  std::string engine() const override { return engine_; }
  std::size_t workspace_bytes() const override {
    return plan_.number(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
  }

  void run(std::array<std::byte*, 3> tensors, std::byte* workspace) const override {
    if (!handle_) fail("a convolution that was planned without a GPU cannot run");
    const Descriptor addresses = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                                     .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                                          tensors.size(), static_cast<const void*>(tensors.data()))
                                     .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, kTensorIds)
                                     .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
                                     .finalized();
    CHECKED(cudnnBackendExecute, handle_.get(), plan_.get(), addresses.get());
  }

 private:
  Handle handle_;
  Descriptor plan_;
  std::string engine_;
};

/// The engine's name, or nothing if its numerics do not suit the problem.
std::string acceptable_engine(const Descriptor& config, const ConvolutionProblem& problem) {
  const Descriptor engine =
      config.descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  std::vector<cudnnBackendNumericalNote_t> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  notes.resize(
      engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.size(), notes.data()));
  if (!std::ranges::all_of(notes, [&](auto note) { return is_acceptable(note, problem); })) return {};
  return cat("cuDNN engine ", engine.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX),
             std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0 ? " on tensor cores" : "");
}

/// Takes the first acceptable engine in the order of cuDNN's heuristics, which time nothing. The device is
/// that of `handle`, or else `described`.
std::unique_ptr<ConvolutionPlan> first_plan(const ConvolutionProblem& problem, const Handle& handle,
                                            const Descriptor* described) {
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation(problem));
  if (handle) graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle.get());
  graph.finalized();
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    Descriptor search(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    search.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    if (!handle) search.link(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *described);
    if (!search.try_finalize()) continue;
    const std::int64_t count =
        search.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    for (const Descriptor& config :
         search.descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count)) {
      const std::string engine = acceptable_engine(config, problem);
      if (engine.empty()) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
      if (handle) {
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle.get());
      } else {
        plan.link(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *described);
      }
      if (plan.try_finalize() && plan.number(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) <= kLargestWorkspace)
        return std::make_unique<Plan>(handle, plan, handle ? engine : engine + ", for an H100");
    }
  }
  return nullptr;
}

}  // namespace

std::string cudnn_version() {
  const std::size_t code = CUDNN(cudnnGetVersion)();
  return cat("cuDNN ", code / 10000, '.', code / 100 % 100, '.', code % 100);
}

Planner open_cudnn(CUstream_st* stream) {
  cudnnHandle_t created = nullptr;
  CHECKED(cudnnCreate, &created);
  const Handle handle(created, CUDNN(cudnnDestroy));
  CHECKED(cudnnSetStream, created, stream);
  return [handle](const ConvolutionProblem& problem) { return first_plan(problem, handle, nullptr); };
}

std::unique_ptr<ConvolutionPlan> plan_for_described_h100(const ConvolutionProblem& problem) {
  const Descriptor h100 =
      Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
          .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, kH100.size(), kH100.data())
          .finalized();
  return first_plan(problem, nullptr, &h100);
}

}  // namespace lockstep::detail::inline libaccel::cuda

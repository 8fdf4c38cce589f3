#include <cuda.h>

#include <algorithm>
#include <bit>

#include "cuda/module/library.h"
#include "cuda/module/parts.h"

#define DRIVER(name) LOCKSTEP_IMPORTED(driver, name)
#define CHECKED(name, ...) check(DRIVER(name)(__VA_ARGS__), #name)

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// The workspace size that cuBLAS recommends from Hopper on. With it, cuBLAS allocates nothing in a graph.
constexpr std::size_t kBlasWorkspace = std::size_t{32} << 20;

const Library& driver() {
  static const Library kLibrary("NVIDIA's driver", "cuda", 1);
  return kLibrary;
}

std::string error_text(CUresult result) {
  const char* text = nullptr;
  DRIVER(cuGetErrorString)(result, &text);
  return cat(text != nullptr ? text : "unknown error", " (", static_cast<int>(result), ')');
}

void check(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) fail("CUDA: ", call, ": ", error_text(result));
}

CUdeviceptr address(const std::byte* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

CUdevice device_at(int index) {
  CUdevice device = 0;
  CHECKED(cuDeviceGet, &device, index);
  return device;
}

GpuInfo describe(CUdevice device) {
  std::array<char, 256> name{};
  CUuuid uuid{};
  int major = 0, minor = 0;
  std::size_t memory = 0;
  CHECKED(cuDeviceGetName, name.data(), name.size() - 1, device);
  CHECKED(cuDeviceGetUuid_v2, &uuid, device);
  CHECKED(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  CHECKED(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  CHECKED(cuDeviceTotalMem, &memory, device);
  return {name.data(), std::to_array(uuid.bytes), major * 10 + minor, static_cast<std::int64_t>(memory)};
}

class DriverGpu final : public Gpu, public std::enable_shared_from_this<DriverGpu> {
 public:
  // The primary context is the one that the libraries use. It is never released, since they keep state in it.
  explicit DriverGpu(CUdevice device) : info_(describe(device)) {
    CHECKED(cuDevicePrimaryCtxRetain, &context_, device);
    make_current();
    for (CUstream& stream : streams_) CHECKED(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  }
  DriverGpu(const DriverGpu&) = delete;
  DriverGpu& operator=(const DriverGpu&) = delete;

  // Errors are ignored here, because after a fault every call fails.
  ~DriverGpu() override {
    DRIVER(cuCtxSetCurrent)(context_);
    planner_ = {};
    multipliers_ = {};
    if (blas_workspaces_ != 0) DRIVER(cuMemFree)(blas_workspaces_);
    for (CUmodule module : modules_) DRIVER(cuModuleUnload)(module);
    for (CUevent event : events_) DRIVER(cuEventDestroy)(event);
    for (CUstream stream : streams_) DRIVER(cuStreamDestroy)(stream);
  }

  const GpuInfo& info() const override { return info_; }
  void make_current() override { CHECKED(cuCtxSetCurrent, context_); }

  Memory allocate(std::size_t bytes) override {
    return {std::bit_cast<std::byte*>(reserve(bytes)), [self = shared_from_this()](std::byte* data) {
              DRIVER(cuCtxSetCurrent)(self->context_);
              DRIVER(cuMemFree)(address(data));
            }};
  }

  Memory allocate_pinned(std::size_t bytes) override {
    void* memory = nullptr;
    CHECKED(cuMemHostAlloc, &memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    return {static_cast<std::byte*>(memory), [self = shared_from_this()](std::byte* data) {
              DRIVER(cuCtxSetCurrent)(self->context_);
              DRIVER(cuMemFreeHost)(data);
            }};
  }

  void upload(const std::byte* pinned, std::byte* device, std::size_t bytes, StreamId stream_id) override {
    CHECKED(cuMemcpyHtoDAsync, address(device), pinned, bytes, stream(stream_id));
  }
  void download(const std::byte* device, std::byte* pinned, std::size_t bytes, StreamId stream_id) override {
    CHECKED(cuMemcpyDtoHAsync, pinned, address(device), bytes, stream(stream_id));
  }

  void record(std::size_t event, StreamId stream_id) override {
    while (events_.size() <= event) {
      CUevent fresh = nullptr;
      CHECKED(cuEventCreate, &fresh, CU_EVENT_DISABLE_TIMING);
      events_.push_back(fresh);
    }
    CHECKED(cuEventRecord, events_[event], stream(stream_id));
  }
  void await(std::size_t event, StreamId stream_id) override {
    CHECKED(cuStreamWaitEvent, stream(stream_id), events_.at(event), CU_EVENT_WAIT_DEFAULT);
  }

  bool idle() override {
    const CUresult state = DRIVER(cuStreamQuery)(stream(StreamId::compute));
    if (state != CUDA_ERROR_NOT_READY) check(state, "cuStreamQuery");
    return state == CUDA_SUCCESS;
  }
  void synchronize() override { CHECKED(cuStreamSynchronize, stream(StreamId::compute)); }

  std::vector<Function> load(const std::string& cubin, std::span<const std::string> names) override {
    CUmodule module = nullptr;
    CHECKED(cuModuleLoadData, &module, cubin.data());
    modules_.push_back(module);
    std::vector<Function> functions;
    for (const std::string& name : names) {
      CUfunction function = nullptr;
      CHECKED(cuModuleGetFunction, &function, module, name.c_str());
      functions.push_back(function);
    }
    return functions;
  }

  void launch(Function function, Word blocks, std::span<const Word> arguments, StreamId stream_id) override {
    void* parameter = const_cast<Word*>(arguments.data());
    CHECKED(cuLaunchKernel, static_cast<CUfunction>(function), static_cast<unsigned>(blocks), 1, 1,
            kBlockThreads, 1, 1, 0, stream(stream_id), &parameter, nullptr);
  }

  // Relaxed, because a nonblocking NCCL communicator launches from a thread of its own.
  std::function<void()> capture(const std::function<void()>& issue) override {
    CUstream origin = stream(StreamId::compute);
    CUgraph graph = nullptr;
    CHECKED(cuStreamBeginCapture, origin, CU_STREAM_CAPTURE_MODE_RELAXED);
    try {
      issue();
    } catch (...) {
      if (DRIVER(cuStreamEndCapture)(origin, &graph) == CUDA_SUCCESS) DRIVER(cuGraphDestroy)(graph);
      throw;
    }
    CHECKED(cuStreamEndCapture, origin, &graph);
    CUgraphExec instance = nullptr;
    const CUresult result = DRIVER(cuGraphInstantiateWithFlags)(&instance, graph, 0);
    DRIVER(cuGraphDestroy)(graph);
    check(result, "cuGraphInstantiate");
    const std::shared_ptr<CUgraphExec_st> owned(instance, DRIVER(cuGraphExecDestroy));
    return [owned, origin] { CHECKED(cuGraphLaunch, owned.get(), origin); };
  }

  // Products on different streams may run at once, so each stream has a handle and a workspace. All are made
  // at the first product, which is never in a capture.
  void multiply(const Product& product, const std::byte* a, const std::byte* b, std::byte* c,
                StreamId stream_id) override {
    if (blas_workspaces_ == 0) blas_workspaces_ = reserve((1 + kBranches) * kBlasWorkspace);
    for (std::size_t lane = 0; lane <= kBranches; ++lane) {
      const auto own = static_cast<std::size_t>(stream_of_lane(lane));
      auto* const workspace = std::bit_cast<std::byte*>(blas_workspaces_ + lane * kBlasWorkspace);
      if (!multipliers_[own]) multipliers_[own] = open_cublas(streams_[own], {workspace, kBlasWorkspace});
    }
    multipliers_[static_cast<std::size_t>(stream_id)](product, a, b, c);
  }

  std::unique_ptr<CudnnPlan> plan(const CudnnProblem& problem, const EngineLimits& limits) override {
    if (!planner_) planner_ = open_cudnn(streams_);
    return planner_(problem, limits);
  }

  std::unique_ptr<Nccl> join(const NcclId& id, Rank rank) override {
    return open_nccl(id, rank, stream(StreamId::exchange));
  }

 private:
  CUstream stream(StreamId stream_id) const { return streams_[static_cast<std::size_t>(stream_id)]; }

  CUdeviceptr reserve(std::size_t bytes) const {
    CUdeviceptr memory = 0;
    const CUresult result = DRIVER(cuMemAlloc)(&memory, std::max<std::size_t>(bytes, 1));
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      std::size_t free = 0, total = 0;
      CHECKED(cuMemGetInfo, &free, &total);
      fail("out of memory: cannot allocate ", bytes >> 20, " MiB on the ", info_.name, ", which has ",
           free >> 20, " of ", total >> 20, " MiB free; lower the batch size, or use more ranks");
    }
    check(result, "cuMemAlloc");
    return memory;
  }

  GpuInfo info_;
  CUcontext context_ = nullptr;
  Streams streams_{};
  std::vector<CUevent> events_;
  std::vector<CUmodule> modules_;
  CUdeviceptr blas_workspaces_ = 0;
  std::array<Multiplier, kStreams> multipliers_;
  Planner planner_;
};

int driver_release() {
  int release = 0;
  CHECKED(cuDriverGetVersion, &release);
  return release;
}

}  // namespace

std::string driver_version() {
  return cat("a driver for CUDA ", driver_release() / 1000, '.', driver_release() % 1000 / 10);
}

std::vector<GpuInfo> find_gpus() {
  int count = 0;
  const CUresult result = DRIVER(cuInit)(0);
  if (result == CUDA_SUCCESS) {
    CHECKED(cuDeviceGetCount, &count);
  } else if (result != CUDA_ERROR_NO_DEVICE) {
    reject("NVIDIA's driver does not start: ", error_text(result));
  }
  if (count == 0) reject("NVIDIA's driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  if (driver_release() / 1000 < CUDA_VERSION / 1000)
    reject("found ", driver_version(), ", but Lockstep was built for CUDA ", CUDA_VERSION / 1000);
  std::vector<GpuInfo> gpus;
  gpus.reserve(count);
  for (int index = 0; index < count; ++index) gpus.push_back(describe(device_at(index)));
  return gpus;
}

std::shared_ptr<Gpu> open_gpu(int index) {
  find_gpus();
  return std::make_shared<DriverGpu>(device_at(index));
}

}  // namespace lockstep::detail::inline libaccel::cuda

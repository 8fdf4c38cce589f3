// Choosing and running cuDNN's engines.

#include <deque>
#include <numeric>
#include <optional>

#include "cuda/module/cudnn_operations.h"
#include "lockstep/detail/log.h"

// Plans are still tied to a handle by two attributes that cuDNN 9 calls deprecated.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// Earlier releases have faults in attention's gradient, for some lengths and depths.
constexpr std::size_t kFirstWithSoundAttention = 91600;

constexpr const char* kOnTensorCores = " on tensor cores";

constexpr std::string_view kH100 = R"({"deviceName": "H100", "deviceVer": 900, "driverVer": 13000,
  "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0, "supportCoopLaunch": 1, "warpSize": 32,
  "multiProcessorCount": 132, "maxCtasPerSM": 32, "maxThreadsPerSM": 2048, "maxThreadsPerBlock": 1024,
  "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
  "maxRegistersPerSM": 65536, "regsPerBlock": 65536, "reservedSharedMemoryPerBlock": 1024,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448, "l2CacheSize": 52428800,
  "totalGlobalMem": 85000000000, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000})";

/// A GPU, or the description of one.
struct Hardware {
  std::shared_ptr<cudnnContext> handle;
  Streams streams{};
  std::optional<Descriptor> description = {};
};

/// The numerics that a problem allows.
struct Numerics {
  bool tensor_cores = true, winograd = false;

  bool accept(cudnnBackendNumericalNote_t note) const {
    switch (note) {
      case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
      case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
      case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION: return false;
      case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return tensor_cores;
      case CUDNN_NUMERICAL_NOTE_FFT:
      case CUDNN_NUMERICAL_NOTE_WINOGRAD: return winograd;
      default: return true;
    }
  }
};

Descriptor engine_of(const Descriptor& config) {
  return config.descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
}

/// Takes the first acceptable engine in the order of cuDNN's heuristics, which time nothing.
class Plan final : public CudnnPlan {
 public:
  Plan(Hardware hardware, Operations operations, Numerics numerics, EngineLimits limits)
      : hardware_(std::move(hardware)),
        scalars_(std::move(operations.scalars)),
        numerics_(numerics),
        limits_(std::move(limits)) {
    graph_.link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations.all);
    if (hardware_.handle)
      graph_.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, hardware_.handle.get());
    if (!graph_.try_finalize() || !take_next_engine()) return;
    limits_.workspace_bytes = plan_->number(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
  }

  bool has_engine() const { return plan_.has_value(); }
  std::string engine() const override { return engine_; }
  bool uses_tensor_cores() const override { return engine_.find(kOnTensorCores) != std::string::npos; }
  std::size_t workspace_bytes() const override { return limits_.workspace_bytes; }

  void run(std::span<const Word> tensors, std::byte* workspace, StreamId stream_id) override {
    cudnnHandle_t handle = hardware_.handle.get();
    if (handle == nullptr) fail("what cuDNN has planned without a GPU cannot run");
    std::vector<Word> addresses(tensors.begin(), tensors.end());
    for (const float& scalar : scalars_) addresses.push_back(reinterpret_cast<Word>(&scalar));
    std::vector<std::int64_t> ids(addresses.size());
    std::iota(ids.begin(), ids.end(), 1);
    const Descriptor pack = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                                .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                                     addresses.size(), addresses.data())
                                .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
                                .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
                                .finalized();
    CUDNN_CHECKED(cudnnSetStream, handle, hardware_.streams[static_cast<std::size_t>(stream_id)]);
    const auto execute = [&] { return CUDNN(cudnnBackendExecute)(handle, plan_->get(), pack.get()); };
    cudnnStatus_t status = execute();
    // Some engines find out only at their first call that they do not support the problem.
    while (!has_run_ && CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) {
      const std::string refusing = engine_;
      limits_.barred.push_back(index_);
      if (!take_next_engine()) break;
      log_info(refusing, " does not run, so ", engine_, " takes its place");
      status = execute();
    }
    check_cudnn(status, engine_.c_str());
    has_run_ = true;
    configs_.clear();
  }

 private:
  bool take_next_engine() {
    std::string passed_over;
    while (const std::optional<Descriptor> config = next_config()) {
      const std::string engine = acceptable_engine(*config);
      if (engine.empty()) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, *config);
      if (hardware_.description) {
        plan.link(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *hardware_.description);
      } else {
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, hardware_.handle.get());
      }
      if (!plan.try_finalize()) continue;
      const std::int64_t workspace = plan.number(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
      if (workspace <= limits_.workspace_bytes) {
        plan_ = plan;
        index_ = engine_of(*config).number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
        engine_ = cat(engine, hardware_.description ? ", for an H100" : "", passed_over);
        return true;
      }
      if (passed_over.empty())
        passed_over =
            cat("; a faster one needs compiler.cudnn_workspace_megabytes: ", workspace / 1'000'000 + 1);
    }
    return false;
  }

  std::optional<Descriptor> next_config() {
    for (; configs_.empty() && !modes_.empty(); modes_.pop_front()) {
      Descriptor search(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      search.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_)
          .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, modes_.front());
      if (hardware_.description) search.link(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *hardware_.description);
      if (!search.try_finalize()) continue;
      const std::int64_t count =
          search.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
      std::ranges::copy(
          search.descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count),
          std::back_inserter(configs_));
    }
    if (configs_.empty()) return std::nullopt;
    Descriptor first = configs_.front();
    configs_.pop_front();
    return first;
  }

  /// The engine's name, or nothing if it is barred or its numerics do not suit the problem.
  std::string acceptable_engine(const Descriptor& config) const {
    const Descriptor engine = engine_of(config);
    std::vector<cudnnBackendNumericalNote_t> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    notes.resize(
        engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.size(), notes.data()));
    const std::int64_t index = engine.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
    if (std::ranges::count(limits_.barred, index) > 0 ||
        !std::ranges::all_of(notes, [&](auto note) { return numerics_.accept(note); }))
      return {};
    return cat("cuDNN engine ", index,
               std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0 ? kOnTensorCores : "");
  }

  Hardware hardware_;
  std::vector<float> scalars_;
  Numerics numerics_;
  EngineLimits limits_;  ///< once there is an engine, the workspace is that engine's
  Descriptor graph_{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  std::deque<cudnnBackendHeurMode_t> modes_ = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};
  std::deque<Descriptor> configs_;  ///< those not tried yet, of the latest mode
  std::optional<Descriptor> plan_;
  std::int64_t index_ = 0;
  std::string engine_;
  bool has_run_ = false;
};

std::unique_ptr<CudnnPlan> plan_on(const Hardware& hardware, const CudnnProblem& problem,
                                   const EngineLimits& limits) {
  std::unique_ptr<Plan> plan;
  if (const auto* own = std::get_if<ConvolutionProblem>(&problem)) {
    const Numerics numerics{own->tf32 || own->dtype != DType::float32, own->winograd};
    plan = std::make_unique<Plan>(hardware, operations_of(*own), numerics, limits);
  } else if (CUDNN(cudnnGetVersion)() >= kFirstWithSoundAttention) {
    // Attention's formula would need more memory than any workspace.
    plan = std::make_unique<Plan>(hardware, operations_of(std::get<AttentionProblem>(problem)), Numerics(),
                                  EngineLimits{std::numeric_limits<std::int64_t>::max(), limits.barred});
  }
  if (!plan || !plan->has_engine()) return nullptr;
  return plan;
}

}  // namespace

const Library& cudnn() {
  static const Library kLibrary("cuDNN", "cudnn", CUDNN_MAJOR);
  return kLibrary;
}

void check_cudnn(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> detail{};
  CUDNN(cudnnGetLastErrorString)(detail.data(), detail.size());
  fail("cuDNN: ", call, ": ", CUDNN(cudnnGetErrorString)(status), ' ', detail.data());
}

Descriptor describe_tensor(std::int64_t id, cudnnDataType_t type, const Extents& dims,
                           const Extents& strides) {
  constexpr std::int64_t kAlignment = 16;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, kAlignment);
}

std::string cudnn_version() {
  const std::size_t code = CUDNN(cudnnGetVersion)();
  return cat("cuDNN ", code / 10000, '.', code / 100 % 100, '.', code % 100);
}

Planner open_cudnn(const Streams& streams) {
  cudnnHandle_t created = nullptr;
  CUDNN_CHECKED(cudnnCreate, &created);
  return
      [gpu = Hardware{{created, CUDNN(cudnnDestroy)}, streams}](
          const CudnnProblem& problem, const EngineLimits& limits) { return plan_on(gpu, problem, limits); };
}

std::unique_ptr<CudnnPlan> plan_for_described_h100(const CudnnProblem& problem, const EngineLimits& limits) {
  const Descriptor h100 =
      Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
          .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, kH100.size(), kH100.data())
          .finalized();
  return plan_on({.description = h100}, problem, limits);
}

}  // namespace lockstep::detail::inline libaccel::cuda

#include <nccl.h>

#include <bit>
#include <cstdlib>
#include <future>
#include <thread>

#include "cuda/module/library.h"
#include "cuda/module/parts.h"

#define NCCL(name) LOCKSTEP_IMPORTED(nccl, name)
#define CHECKED(name, ...) check(NCCL(name)(__VA_ARGS__), #name)

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::chrono::seconds kShutdownTimeout(5);

const Library& nccl() {
  static const Library kLibrary = [] {
    // Before NCCL 2.32, buffers that a graph registers can hang a job between hosts.
    setenv("NCCL_GRAPH_REGISTER", "0", 0);
    // Sums inside an NVSwitch do not always repeat.
    setenv("NCCL_NVLS_ENABLE", "0", 0);
    return Library("NCCL", "nccl", NCCL_MAJOR);
  }();
  return kLibrary;
}

void check(ncclResult_t result, const char* call) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const std::string_view detail = NCCL(ncclGetLastError)(nullptr);
  fail("NCCL: ", call, ": ", NCCL(ncclGetErrorString)(result), detail.empty() ? "" : ": ", detail);
}

ncclDataType_t type_of(DType dtype) {
  switch (dtype) {
    case DType::float32: return ncclFloat32;
    case DType::float64: return ncclFloat64;
    case DType::int32: return ncclInt32;
    case DType::int64: return ncclInt64;
    case DType::uint8: return ncclUint8;
    case DType::float16: return ncclFloat16;
    case DType::bfloat16: return ncclBfloat16;
    case DType::boolean: break;
  }
  fail("NCCL cannot sum bools");
}

class Comm final : public Nccl {
 public:
  Comm(const NcclId& id, Rank rank, cudaStream_t stream) : stream_(stream) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    CHECKED(ncclCommInitRankConfig, &comm_, rank.count, std::bit_cast<ncclUniqueId>(id), rank.index, &config);
  }
  Comm(const Comm&) = delete;
  Comm& operator=(const Comm&) = delete;
  // An abort stops the kernels at once, but then waits for the host's other ranks, which may never come.
  ~Comm() override {
    std::packaged_task<ncclResult_t(ncclComm_t)> end(finalizing_ && ready_ ? NCCL(ncclCommDestroy)
                                                                           : NCCL(ncclCommAbort));
    const std::future<ncclResult_t> ended = end.get_future();
    std::thread ending(std::move(end), comm_);
    ended.wait_for(kShutdownTimeout) == std::future_status::ready ? ending.join() : ending.detach();
  }

  bool ready() override {
    ncclResult_t state = ncclInProgress;
    CHECKED(ncclCommGetAsyncError, comm_, &state);
    ready_ = state == ncclSuccess;
    check(state, "an operation in the background");
    return ready_;
  }

  void sum(std::byte* data, std::int64_t count, DType dtype) override {
    CHECKED(ncclAllReduce, data, data, count, type_of(dtype), ncclSum, comm_, stream_);
  }

  void all_gather(const std::byte* send, std::byte* receive, std::size_t bytes_each) override {
    CHECKED(ncclAllGather, send, receive, bytes_each, ncclUint8, comm_, stream_);
  }

  void send_receive(std::span<const PeerMessage> messages) override {
    CHECKED(ncclGroupStart);
    for (const auto& [sent, peer, data, bytes] : messages) {
      // ncclGroupEnd must be reached, and it reports any error of these calls.
      if (sent) {
        NCCL(ncclSend)(data, bytes, ncclUint8, peer, comm_, stream_);
      } else {
        NCCL(ncclRecv)(data, bytes, ncclUint8, peer, comm_, stream_);
      }
    }
    CHECKED(ncclGroupEnd);
  }

  void finalize() override {
    finalizing_ = true;
    ready_ = false;
    CHECKED(ncclCommFinalize, comm_);
  }

 private:
  ncclComm_t comm_ = nullptr;
  cudaStream_t stream_;
  bool finalizing_ = false, ready_ = false;
};

}  // namespace

std::string nccl_version() {
  int code = 0;
  CHECKED(ncclGetVersion, &code);
  return cat("NCCL ", code / 10000, '.', code / 100 % 100, '.', code % 100);
}

NcclId make_nccl_id() {
  ncclUniqueId id{};
  CHECKED(ncclGetUniqueId, &id);
  return std::bit_cast<NcclId>(id);
}

std::unique_ptr<Nccl> open_nccl(const NcclId& id, Rank rank, CUstream_st* stream) {
  return std::make_unique<Comm>(id, rank, stream);
}

}  // namespace lockstep::detail::inline libaccel::cuda

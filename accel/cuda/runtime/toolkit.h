// The back end's interface to NVIDIA's libraries, implemented in module/. The module makes as few decisions
// as possible, because the code on this side can be tested without a GPU.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libaccel::cuda {

/// An argument of a launch: an address or a number.
using Word = std::uint64_t;

inline constexpr int kBlockThreads = 256;
/// The registers of a kernel are limited so that a multiprocessor holds this many of its blocks.
inline constexpr int kLeastResidentBlocks = 3;

/// The streams from `branch` on take work off the compute stream, in a graph.
enum class StreamId : std::uint8_t { compute, copy, exchange, branch };
inline constexpr std::size_t kBranches = 3, kStreams = static_cast<std::size_t>(StreamId::branch) + kBranches;

/// Lane 0 is the compute stream, and the others are the branches.
constexpr StreamId stream_of_lane(std::size_t lane) {
  return lane == 0 ? StreamId::compute : static_cast<StreamId>(kStreams - lane);
}

struct GpuInfo {
  using Uuid = std::array<char, 16>;

  std::string name;
  Uuid uuid{};
  int architecture = 0;  ///< 90 for sm_90
  std::int64_t memory_bytes = 0;
};

/// `count` products of row-major matrices, [m, k] by [k, n] after the transpositions.
struct Product {
  DType operands, result;
  bool tf32, transpose_a, transpose_b;
  std::int64_t count, m, k, n;
};

struct ConvolutionProblem {
  using Pair = std::array<std::int64_t, 2>;

  /// Image [N, H, W, I], kernel [O, h, w, I / groups] and result [N, P, Q, O], as in Convolution::Role.
  std::array<std::array<std::int64_t, 4>, 3> dims;
  int computes;  ///< the index in `dims` of the output
  Pair padding_before, padding_after, strides, dilations;
  DType dtype;
  bool tf32, winograd;

  auto operator<=>(const ConvolutionProblem&) const = default;
};

/// Attention in bfloat16, on tensors of [examples, time, heads, depth]. The forward pass has the query, key,
/// value and result, and the log of each softmax's sum, which is float32 [examples, heads, queries]. The
/// gradient has those, room for as many sums again, the result's cotangent, and the three gradients.
struct AttentionProblem {
  std::int64_t examples, heads, queries, keys, depth, value_depth;
  float scale;
  bool causal, gradient;

  auto operator<=>(const AttentionProblem&) const = default;
};

using CudnnProblem = std::variant<ConvolutionProblem, AttentionProblem>;

struct EngineLimits {
  std::int64_t workspace_bytes;  ///< of a convolution
  std::vector<std::int64_t> barred;
};

class CudnnPlan {
 public:
  virtual ~CudnnPlan() = default;

  virtual std::string engine() const = 0;
  virtual bool uses_tensor_cores() const = 0;
  virtual std::size_t workspace_bytes() const = 0;
  /// `tensors` has the addresses of the problem's tensors.
  virtual void run(std::span<const Word> tensors, std::byte* workspace, StreamId stream_id) = 0;
};

using NcclId = std::array<char, 128>;

/// One ncclSend or ncclRecv.
struct PeerMessage {
  bool sent;
  int peer;
  std::byte* data;
  std::size_t bytes;
};

/// A nonblocking NCCL communicator on the exchange stream. After each call, neither may be used until ready()
/// is true. The destructor aborts the communicator unless it was finalized.
class Nccl {
 public:
  virtual ~Nccl() = default;

  /// Whether the last call has completed. Throws if NCCL has met an error.
  virtual bool ready() = 0;
  virtual void sum(std::byte* data, std::int64_t count, DType dtype) = 0;
  virtual void all_gather(const std::byte* send, std::byte* receive, std::size_t bytes_each) = 0;
  virtual void send_receive(std::span<const PeerMessage> messages) = 0;
  virtual void finalize() = 0;
};

/// One GPU. A thread calls make_current() before anything else.
class Gpu {
 public:
  using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;
  using Function = void*;

  virtual ~Gpu() = default;

  virtual const GpuInfo& info() const = 0;
  virtual void make_current() = 0;

  virtual Memory allocate(std::size_t bytes) = 0;
  /// Host memory that the GPU can reach, at the same address.
  virtual Memory allocate_pinned(std::size_t bytes) = 0;
  virtual void upload(const std::byte* pinned, std::byte* device, std::size_t bytes, StreamId stream_id) = 0;
  virtual void download(const std::byte* device, std::byte* pinned, std::size_t bytes,
                        StreamId stream_id) = 0;

  /// Events are numbered from 0.
  virtual void record(std::size_t event, StreamId stream_id) = 0;
  virtual void await(std::size_t event, StreamId stream_id) = 0;
  /// These two query and wait for the compute stream.
  virtual bool idle() = 0;
  virtual void synchronize() = 0;

  virtual std::vector<Function> load(const std::string& cubin, std::span<const std::string> names) = 0;
  /// A kernel has one parameter, the array of its arguments.
  virtual void launch(Function function, Word blocks, std::span<const Word> arguments,
                      StreamId stream_id) = 0;
  /// Makes a CUDA graph of what `issue` gives the streams, and returns a function that launches it.
  virtual std::function<void()> capture(const std::function<void()>& issue) = 0;

  virtual void multiply(const Product& product, const std::byte* a, const std::byte* b, std::byte* c,
                        StreamId stream_id) = 0;
  /// Null if cuDNN has no engine that is deterministic and as precise as the problem requires.
  virtual std::unique_ptr<CudnnPlan> plan(const CudnnProblem& problem, const EngineLimits& limits) = 0;
  virtual std::unique_ptr<Nccl> join(const NcclId& id, Rank rank) = 0;
};

/// NVIDIA's libraries. Each is loaded on first use, and a failure to load is an InputError.
class Toolkit {
 public:
  enum class Part : std::uint8_t { driver, nvrtc, cublas, cudnn, nccl };

  /// A library's name and version, such as "cuDNN 9.19.0".
  virtual std::string version(Part part) = 0;
  /// The visible GPUs. Throws InputError if there is none.
  virtual std::vector<GpuInfo> gpus() = 0;
  virtual std::shared_ptr<Gpu> open(int index) = 0;

  virtual std::string compile(const std::string& source, int architecture) = 0;
  /// Like Gpu::plan(), but needs no GPU. The resulting plan cannot run.
  virtual std::unique_ptr<CudnnPlan> plan_for_h100(const CudnnProblem& problem,
                                                   const EngineLimits& limits) = 0;
  virtual NcclId new_nccl_id() = 0;

 protected:
  ~Toolkit() = default;
};

/// Increase this with every change to the interface, so that a module from another build is refused.
inline constexpr int kToolkitVersion = 2;

/// Loads the module. Throws InputError if this installation has none.
Toolkit& toolkit();

}  // namespace lockstep::detail::inline libaccel::cuda

/// The module's one symbol. Gives null for a version other than its own.
extern "C" lockstep::detail::cuda::Toolkit* lockstep_cuda_toolkit(int version);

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
#include <vector>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libaccel::cuda {

/// An argument of a launch: an address or a number.
using Word = std::uint64_t;

inline constexpr int kBlockThreads = 256;

enum class StreamId : std::uint8_t { compute, copy, exchange };

struct GpuInfo {
  using Uuid = std::array<char, 16>;

  std::string name;
  Uuid uuid{};
  int architecture = 0;  ///< 90 for sm_90
  std::int64_t memory_bytes = 0;
};

/// `count` products of row-major matrices, [m, k] by [k, n] after the transpositions.
struct Product {
  DType dtype;
  bool tf32, transpose_a, transpose_b;
  std::int64_t count, m, k, n;
};

/// A convolution with as much padding after the image as before it.
struct ConvolutionProblem {
  /// Image [N, H, W, I], kernel [O, h, w, I / groups] and result [N, P, Q, O], as in Convolution::Role.
  std::array<std::array<std::int64_t, 4>, 3> dims;
  int computes;  ///< the index in `dims` of the output
  std::array<std::int64_t, 2> padding, strides, dilations;
  DType dtype;
  bool tf32, winograd;

  auto operator<=>(const ConvolutionProblem&) const = default;
};

class ConvolutionPlan {
 public:
  virtual ~ConvolutionPlan() = default;

  virtual std::string engine() const = 0;
  virtual std::size_t workspace_bytes() const = 0;
  /// Runs the convolution on the compute stream.
  virtual void run(std::array<std::byte*, 3> tensors, std::byte* workspace) const = 0;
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
  virtual void launch(Function function, Word blocks, std::span<const Word> arguments,
                      StreamId stream_id) = 0;
  /// Makes a CUDA graph of what `issue` gives the streams, and returns a function that launches it.
  virtual std::function<void()> capture(const std::function<void()>& issue) = 0;

  /// Runs a cuBLAS product on the compute stream.
  virtual void multiply(const Product& product, const std::byte* a, const std::byte* b, std::byte* c) = 0;
  /// Null if cuDNN has no engine that is deterministic and as precise as the problem requires.
  virtual std::unique_ptr<ConvolutionPlan> plan(const ConvolutionProblem& problem) = 0;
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
  virtual std::unique_ptr<ConvolutionPlan> plan_for_h100(const ConvolutionProblem& problem) = 0;
  virtual NcclId new_nccl_id() = 0;

 protected:
  ~Toolkit() = default;
};

/// Increase this with every change to the interface, so that a module from another build is refused.
inline constexpr int kToolkitVersion = 1;

/// Loads the module. Throws InputError if this installation has none.
Toolkit& toolkit();

}  // namespace lockstep::detail::inline libaccel::cuda

/// The module's one symbol. Gives null for a version other than its own.
extern "C" lockstep::detail::cuda::Toolkit* lockstep_cuda_toolkit(int version);

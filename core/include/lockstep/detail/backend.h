#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;
using Kernel = std::function<void(const KernelArgs&)>;

/// The kernel may be given the same memory for this input and this output.
struct InPlace {
  int input, output;
};

/// One kernel, standing for any number of nodes.
struct Step {
  std::string name;
  std::string implementation;
  std::vector<NodePtr> nodes;
  Tensors inputs;
  Tensors outputs;
  Kernel kernel;  ///< empty for a view, whose output is its input's memory
  std::size_t scratch_bytes = 0;
  std::vector<InPlace> in_place;
  std::int64_t launches = 1;  ///< of generated code and of libraries, on a GPU
};

/// Consecutive nodes that were placed on one back end. Their batch size is bound, and none is a leaf.
struct Region {
  std::vector<NodePtr> nodes;
  std::set<ValueId> exported;  ///< the values that later regions or the graph's results read
  /// Inputs that keep their values from run to run. A step that depends only on fixed inputs runs once.
  std::set<ValueId> fixed;
  bool fuse = true;
  bool winograd = true;
};

/// A strided copy: `count` rows of `bytes` bytes each. The strides are in bytes.
struct StridedRows {
  std::int64_t count, bytes, from_stride, to_stride;
};

/// A device: its memory, and the kernels that it has.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;

  /// An unsupported fused op is expanded. Any other unsupported op falls back to the host.
  virtual bool supports(const Node& node) const = 0;
  /// Turns a region into steps: fuses nodes, and picks layouts and algorithms by rule. Steps may be
  /// reordered, but collectives keep their relative order.
  virtual std::vector<Step> lower(const Region& region) = 0;
  /// Whether the device has bfloat16 kernels for matrix products and convolutions.
  virtual bool multiplies_bfloat16() const { return false; }
  /// How many steps later the device may still be at work on a small tensor, whose memory is then left alone.
  virtual int overlapping_steps() const { return 0; }
  /// A summary of the device's work so far, for the log. Empty for most devices.
  virtual std::string activity() const { return {}; }

  /// Finds and describes the hardware. Throws InputError if it is unusable. lower() needs no probe().
  virtual std::string probe() { return {}; }
  /// Called by all ranks before the first allocation. Returns the communicator for plans on this device,
  /// which waits `deadline` seconds for another rank.
  virtual std::shared_ptr<Communicator> connect(std::shared_ptr<Communicator> ranks, double /*deadline*/) {
    return ranks;
  }

  // The defaults below serve a back end that computes in host memory.

  virtual Buffer allocate(std::size_t bytes);
  virtual void upload(std::span<const std::byte> host, std::byte* device);
  /// Waits for the work that produces `device`.
  virtual void download(const std::byte* device, std::span<std::byte> host);
  /// Like download(), but `host` need not be ready until wait() returns.
  virtual void start_download(const std::byte* device, std::span<std::byte> host) { download(device, host); }
  /// Starts to bring these bytes to the device, for an upload() to come. They must not change while the
  /// result lives.
  virtual std::shared_ptr<void> upload_ahead(std::span<const std::byte> /*host*/) { return {}; }
  virtual void copy(const std::byte* from, std::byte* to, std::size_t bytes);
  virtual void copy_rows(const std::byte* from, std::byte* to, const StridedRows& rows);
  /// A device with a stream also has its own collectives, in which every rank counts as a host.
  virtual Stream stream() { return {}; }
  /// Lets the device start on the stream's work. Only upload_ahead() may come between this and wait().
  virtual void submit() {}
  /// Returns once the stream's work is done, and throws if any of it has failed.
  virtual void wait() {}

  /// Called around each run of a plan, to set and restore the state of the calling thread.
  virtual void enter() {}
  virtual void leave() {}
};

/// The node as a view, or as its reference kernel on the host.
Step reference_step(const NodePtr& node);

/// A tensor with no node behind it, to pass data in a private layout from one step to another.
Tensor private_buffer(std::size_t bytes);
Tensor private_buffer(const TensorType& type);

/// A back end that runs each node's reference kernel, unoptimised. Other back ends are checked against it.
std::shared_ptr<Backend> make_reference_backend();

}  // namespace lockstep::detail::inline libcore

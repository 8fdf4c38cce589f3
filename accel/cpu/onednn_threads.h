// oneDNN's threadpool build runs its primitives on our threads. conda-forge has only the OpenMP build for
// Arm, whose threads would compete with ours, so there a primitive uses one thread.
#pragma once

#include <dnnl.hpp>
#include <memory>
#include <span>

namespace lockstep::detail::inline libaccel::cpu {

/// For its lifetime, the primitives that this thread makes divide their work among `threads`.
class PrimitiveThreads {
 public:
  explicit PrimitiveThreads(int threads);
  PrimitiveThreads(const PrimitiveThreads&) = delete;
  PrimitiveThreads& operator=(const PrimitiveThreads&) = delete;
  ~PrimitiveThreads();

 private:
  int previous_;
};

/// Runs a primitive on the threads that it was planned for, which are those of the PrimitiveThreads under
/// which both were made.
class PrimitiveStream {
 public:
  explicit PrimitiveStream(const dnnl::engine& engine);
  void execute(const dnnl::primitive& primitive, std::span<const dnnl_exec_arg_t> arguments) const;

 private:
  int threads_;
  std::shared_ptr<void> pool_;
  dnnl::stream stream_;
};

}  // namespace lockstep::detail::inline libaccel::cpu

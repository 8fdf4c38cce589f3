#pragma once

#include <initializer_list>
#include <mutex>

#include "cuda/runtime/graph_cache.h"
#include "cuda/runtime/kernel_library.h"
#include "cuda/runtime/staging.h"
#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::cuda {

/// What a Queue with collectives needs from the other ranks.
class Peers {
 public:
  /// Whether all ranks have given the same number.
  virtual bool agree(Word number) = 0;
  /// Polls `done`. Throws on an error of the transport, and past the deadline.
  virtual void await(const std::function<bool()>& done) = 0;
  /// Returns a deadline guard. Hold it while a driver call may block behind a collective.
  virtual std::shared_ptr<void> watch() = 0;
  /// Ends the collectives under way, so that the GPU can drain.
  virtual void abort() noexcept = 0;

 protected:
  ~Peers() = default;
};

/// The work queue of one GPU. It collects tasks until the host needs a result, and then passes them to the
/// GraphCache as one sequence. Plans therefore know nothing of CUDA graphs, and no graph has a stale address.
///
/// A thread must hold the queue's lock, from begin() to end(), to call any other method.
class Queue {
 public:
  /// Marks the work that the exchange stream has been given so far.
  struct Ticket {
    Word sequence, event;
  };

  Queue(std::shared_ptr<Gpu> gpu, std::shared_ptr<KernelLibrary> kernels, bool uses_graphs);

  /// Lock and unlock the queue. Calls nest. The outermost end() drops the work that wait() has not completed.
  void begin();
  void end() noexcept;
  /// Runs `work` between begin() and end(). The outermost call also waits for the GPU.
  template <class Work>
  void run_locked(const Work& work) {
    begin();
    const std::unique_ptr<Queue, void (*)(Queue*)> lock(this, [](Queue* queue) { queue->end(); });
    work();
    if (depth_ == 1) wait();
  }

  Gpu& gpu() { return *gpu_; }
  KernelLibrary& kernels() { return *kernels_; }
  std::byte* bad_id_report() { return bad_id_.get(); }
  /// Counters that are zero, for a kernel that leaves them so.
  std::span<std::byte> counters(std::int64_t count);
  bool uses_graphs() const { return uses_graphs_; }
  std::int64_t replays() const { return graph_cache_.replays(); }

  /// Queues a task, which must live until the next wait(). One that lists its accesses may run beside others.
  void push(const Task& task, std::span<const Word> words, StreamId stream_id = StreamId::compute,
            std::span<const Access> accesses = {});
  /// Queues a kernel whose first argument is its number of threads.
  void launch(const Task& kernel, std::int64_t threads, std::initializer_list<Word> arguments,
              StreamId stream_id, std::span<const Access> accesses = {});
  void copy(const std::byte* from, std::byte* to, const StridedRows& rows,
            StreamId stream_id = StreamId::compute);
  void upload(std::span<const std::byte> host, std::byte* device);
  void download(const std::byte* device, std::span<std::byte> host);
  /// These three are as those of a Backend.
  void start_download(const std::byte* device, std::span<std::byte> host);
  std::shared_ptr<void> upload_ahead(std::span<const std::byte> host);
  void submit();
  /// Waits for all queued work. Throws if any of it has failed.
  void wait();

  /// Call before device memory is freed. It takes the lock itself.
  void forget(std::span<const std::byte> memory);

  /// Null detaches the peers, and drops the graphs that may hold their collectives.
  void set_peers(Peers* peers);
  /// Starts a collective: the exchange stream waits for what the compute stream has been given.
  void fork();
  Ticket ticket();
  /// Makes the compute stream wait for the ticket's work.
  void join(Ticket ticket);

 private:
  void flush();
  void settle();
  /// Issues what has been collected, then `last`, and waits for both.
  void complete(const std::function<void()>& last);
  /// Runs `work`, which may block behind a collective, under the deadline.
  void watched(const std::function<void()>& work);
  void reset();
  void reserve_staging(std::size_t bytes);

  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<KernelLibrary> kernels_;
  bool uses_graphs_;
  Task record_, await_;
  std::array<TaskPtr, 3> copiers_;
  std::recursive_mutex mutex_;
  int depth_ = 0;

  Sequence sequence_;
  Word sequence_number_ = 0, tickets_ = 0, collectives_ = 0;
  std::vector<Word> words_;
  GraphCache graph_cache_;
  Peers* peers_ = nullptr;
  bool exchanged_since_begin_ = false, submitted_ = false;

  Staging staging_;
  Gpu::Memory bad_id_, counters_;
  std::int64_t counters_used_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::cuda

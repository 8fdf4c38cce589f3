#pragma once

#include <initializer_list>
#include <mutex>

#include "cuda/kernel_library.h"
#include "cuda/replayer.h"
#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::cuda {

/// The other ranks, as a queue with collectives needs them.
class Peers {
 public:
  /// Whether all ranks have given the same number.
  virtual bool agree(Word number) = 0;
  /// Polls `done`. Throws on an error of the transport, and past the deadline.
  virtual void await(const std::function<bool()>& done) = 0;
  /// Held while a call to the driver may block behind a collective.
  virtual std::shared_ptr<void> watch() = 0;
  /// Ends the collectives under way, so that the GPU can drain.
  virtual void abort() noexcept = 0;

 protected:
  ~Peers() = default;
};

/// The work for one GPU. It collects tasks until the host needs a result, and then gives them to the Replayer
/// as one sequence. So a plan needs to know nothing of graphs, and no address in one is ever stale.
///
/// A thread takes a turn, between begin() and end(), for all other methods.
class Queue {
 public:
  /// Stands for the work that the exchange lane has been given up to some point.
  struct Ticket {
    Word sequence, event;
  };

  Queue(std::shared_ptr<Gpu> gpu, std::shared_ptr<KernelLibrary> kernels);

  /// Turns nest. The outermost end() drops what wait() has not seen through.
  void begin();
  void end() noexcept;
  /// Does `work` in a turn, and waits for it unless that is part of a longer one.
  template <class Work>
  void in_turn(const Work& work) {
    begin();
    const std::unique_ptr<Queue, void (*)(Queue*)> turn(this, [](Queue* queue) { queue->end(); });
    work();
    if (depth_ == 1) wait();
  }

  Gpu& gpu() { return *gpu_; }
  KernelLibrary& kernels() { return *kernels_; }
  /// Where kernels report a bad id.
  std::byte* bad_id_report() { return bad_id_.get(); }
  std::int64_t replays() const { return replayer_.replays(); }

  /// `task` must live until the next wait().
  void push(const Task& task, std::span<const Word> words, Lane lane = Lane::compute);
  /// A kernel whose first argument is its number of threads.
  void launch(const Task& kernel, std::int64_t threads, std::initializer_list<Word> arguments, Lane lane);
  void copy(const std::byte* from, std::byte* to, const StridedRows& rows, Lane lane = Lane::compute);
  void upload(std::span<const std::byte> host, std::byte* device);
  void download(const std::byte* device, std::span<std::byte> host);
  /// Throws if any of the work has failed.
  void wait();

  /// Null detaches them, and drops the graphs that may hold their collectives.
  void set_peers(Peers* peers);
  /// Starts a collective: the exchange lane waits for what the compute lane has been given.
  void fork();
  Ticket ticket();
  /// The compute lane waits for it.
  void join(Ticket ticket);

 private:
  void flush();
  void settle();
  /// Issues what has been collected, then `last`, and waits for both.
  void complete(const std::function<void()>& last);
  void reserve_staging(std::size_t bytes);

  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<KernelLibrary> kernels_;
  Task record_, await_;
  std::array<TaskPtr, 3> copiers_;
  std::recursive_mutex mutex_;
  int depth_ = 0;

  Sequence sequence_;
  Word sequence_number_ = 0, tickets_ = 0, collectives_ = 0;
  std::vector<Word> words_;
  Replayer replayer_;
  Peers* peers_ = nullptr;
  bool exchanged_in_turn_ = false;

  // An upload goes from `pinned_` to the same offset of `landing_` on the copy lane, at once. Its last hop,
  // to memory that earlier kernels may still use, is part of the sequence.
  Gpu::Memory pinned_, landing_, bad_id_;
  std::size_t staging_bytes_ = 0, staged_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::cuda

#pragma once

#include "cuda/runtime/queue.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Owns one NCCL communicator, queues its calls as tasks, and enforces the deadline. All calls run on the
/// exchange stream, because two collectives in flight at once could deadlock.
class NcclChannel final : private Peers {
 public:
  NcclChannel(std::shared_ptr<Communicator> host, std::shared_ptr<Queue> queue, double deadline);
  NcclChannel(const NcclChannel&) = delete;
  NcclChannel& operator=(const NcclChannel&) = delete;
  ~NcclChannel();

  void sum(std::byte* data, std::int64_t count, DType dtype);
  void all_gather(const std::byte* send, std::byte* receive, std::int64_t bytes_each);

  struct Piece {
    const std::byte* data;
    std::int64_t bytes;
  };
  /// Sends `sent(r)` to each rank r, this one too, and receives `received(r)` from it.
  void send_receive(const std::function<Piece(int)>& sent, const std::function<Piece(int)>& received);

 private:
  bool agree(Word number) override;
  void await(const std::function<bool()>& done) override;
  std::shared_ptr<void> watch() override;
  void abort() noexcept override;
  Task call(std::function<void(std::span<const Word>)> start);

  std::shared_ptr<Communicator> host_;
  std::shared_ptr<Queue> queue_;
  double deadline_;
  int exceptions_at_start_ = std::uncaught_exceptions();
  std::unique_ptr<Nccl> nccl_;
  Task sum_, all_gather_, send_receive_;
  std::vector<Word> words_;
};

}  // namespace lockstep::detail::inline libaccel::cuda

#include "cuda/runtime/nccl_channel.h"

#include <chrono>
#include <thread>

#include "lockstep/detail/exchange.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr double kSpinSeconds = 0.1;
/// A longer gap between two polls means that this process was suspended, and does not count as waiting.
constexpr double kLongestGap = 0.25;
constexpr double kFinalizeSeconds = 30;

std::vector<PeerMessage> messages_of(std::span<const Word> words) {
  std::vector<PeerMessage> messages;
  for (; !words.empty(); words = words.subspan(4))
    messages.push_back({words[0] != 0, static_cast<int>(words[1]), address(words[2]), words[3]});
  return messages;
}

}  // namespace

NcclChannel::NcclChannel(std::shared_ptr<Communicator> host, std::shared_ptr<Queue> queue, double deadline)
    : host_(std::move(host)),
      queue_(std::move(queue)),
      deadline_(deadline),
      sum_(call(
          [this](auto words) { nccl_->sum(address(words[0]), words[1], static_cast<DType>(words[2])); })),
      all_gather_(
          call([this](auto words) { nccl_->all_gather(address(words[0]), address(words[1]), words[2]); })),
      send_receive_(call([this](auto words) { nccl_->send_receive(messages_of(words)); })) {
  NcclId id = host_->rank().index == 0 ? toolkit().new_nccl_id() : NcclId{};
  host_->broadcast(std::as_writable_bytes(std::span(id)), 0, {});
  queue_->run_locked([&] {
    nccl_ = queue_->gpu().join(id, host_->rank());
    await([] { return true; });
  });
  queue_->set_peers(this);
}

// Aborts only if the job has failed, because an abort could drop data that a slower rank still needs.
NcclChannel::~NcclChannel() {
  queue_->set_peers(nullptr);
  if (!nccl_ || std::uncaught_exceptions() > exceptions_at_start_) return;
  deadline_ = std::min(deadline_, kFinalizeSeconds);
  try {
    queue_->run_locked([&] {
      nccl_->finalize();
      await([] { return true; });
    });
  } catch (const Error& error) {
    warn("NCCL did not end in order: ", error.what());
  }
}

Task NcclChannel::call(std::function<void(std::span<const Word>)> start) {
  return Task(
      [this, start = std::move(start)](Gpu& /*gpu*/, std::span<const Word> words, StreamId /*stream_id*/) {
        start(words);
        await([] { return true; });
      });
}

void NcclChannel::sum(std::byte* data, std::int64_t count, DType dtype) {
  if (count > 0)
    queue_->push(sum_, std::array{word(data), word(count), static_cast<Word>(dtype)}, StreamId::exchange);
}

void NcclChannel::all_gather(const std::byte* send, std::byte* receive, std::int64_t bytes_each) {
  if (bytes_each > 0)
    queue_->push(all_gather_, std::array{word(send), word(receive), word(bytes_each)}, StreamId::exchange);
}

void NcclChannel::send_receive(const std::function<Piece(int)>& sent,
                               const std::function<Piece(int)>& received) {
  const Rank rank = host_->rank();
  words_.clear();
  for (int peer = 0; peer < rank.count; ++peer) {
    const Piece out = sent(peer), in = received(peer);
    if (peer == rank.index) {
      queue_->copy(out.data, const_cast<std::byte*>(in.data), {1, in.bytes}, StreamId::exchange);
      continue;
    }
    if (out.bytes > 0) words_.insert(words_.end(), {1, word(peer), word(out.data), word(out.bytes)});
    if (in.bytes > 0) words_.insert(words_.end(), {0, word(peer), word(in.data), word(in.bytes)});
  }
  if (!words_.empty()) queue_->push(send_receive_, words_, StreamId::exchange);
}

bool NcclChannel::agree(Word number) {
  std::array extremes = {static_cast<std::int64_t>(number), -static_cast<std::int64_t>(number)};
  host_->all_reduce(reinterpret_cast<std::byte*>(extremes.data()), 2, DType::int64, Combiner::max, {});
  return extremes[0] == -extremes[1];
}

void NcclChannel::await(const std::function<bool()>& done) {
  using Clock = std::chrono::steady_clock;
  double waited = 0;
  for (Clock::time_point before = Clock::now(); !(nccl_->ready() && done());) {
    if (waited > deadline_)
      fail("NCCL passed the deadline of ", deadline_, " s, waiting for the other ranks");
    if (waited < kSpinSeconds) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    const Clock::time_point now = Clock::now();
    waited += std::min(std::chrono::duration<double>(now - before).count(), kLongestGap);
    before = now;
  }
  // An error ends the kernels that wait, and so looks like success to the stream.
  nccl_->ready();
}

std::shared_ptr<void> NcclChannel::watch() {
  Exchange* const exchange = host_->exchange();
  return exchange == nullptr ? nullptr : exchange->watch("a step on the GPU");
}

// NCCL does not let go of a communicator while a graph refers to it.
void NcclChannel::abort() noexcept {
  queue_->set_peers(nullptr);
  nccl_.reset();
}

}  // namespace lockstep::detail::inline libaccel::cuda

#include "support/thread_communicator.h"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <numeric>
#include <thread>

#include "lockstep/detail/exchange.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/view.h"

namespace lockstep::test {
namespace {

using namespace detail;
using Counts = Communicator::Counts;

constexpr auto kPatience = std::chrono::minutes(2);

/// What a rank brings to a collective. It is a copy, so that it outlives a rank that fails.
struct Call {
  std::string signature;  ///< equal on all ranks
  std::vector<std::byte> data;
  Dims sizes;
  std::shared_ptr<std::byte> memory;
};

class Meeting {
 public:
  explicit Meeting(int ranks) : calls_(ranks) {}

  /// Waits for all ranks, and returns the call of each.
  std::shared_ptr<const std::vector<Call>> exchange(int rank, Call call) {
    std::unique_lock lock(mutex_);
    const std::string signature = call.signature;
    calls_[rank] = std::move(call);
    const auto previous = complete_;
    if (++arrived_ == calls_.size()) {
      complete_ = std::make_shared<const std::vector<Call>>(calls_);
      arrived_ = 0;
      changed_.notify_all();
    }
    changed_.wait_for(lock, kPatience, [&] { return complete_ != previous || anyone_left_; });
    if (complete_ == previous) fail("rank ", rank, " waited in vain for the others in ", signature);
    for (const Call& other : *complete_) {
      if (other.signature != signature) fail("the ranks disagree: ", signature, " met ", other.signature);
    }
    return complete_;
  }

  void leave(const std::exception_ptr& failure) {
    const std::scoped_lock lock(mutex_);
    if (!first_failure_) first_failure_ = failure;
    anyone_left_ = true;
    changed_.notify_all();
  }

  std::exception_ptr first_failure() const { return first_failure_; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Call> calls_;
  std::size_t arrived_ = 0;
  std::shared_ptr<const std::vector<Call>> complete_;
  bool anyone_left_ = false;
  std::exception_ptr first_failure_;
};

std::int64_t total(Counts counts) { return std::reduce(counts.begin(), counts.end()); }

void combine(const std::byte* from, std::byte* into, std::int64_t count, DType dtype, Combiner combiner) {
  if (combiner == Combiner::moments) {
    merge_moments(from, into, count / 3, dtype);
    return;
  }
  with_type(dtype, [&]<class T>(T) {
    const auto* terms = reinterpret_cast<const T*>(from);
    auto* results = reinterpret_cast<T*>(into);
    std::transform(terms, terms + count, results, results, [&](T a, T b) {
      return combiner == Combiner::sum ? static_cast<T>(a + b) : std::isnan(b) ? b : std::max(a, b);
    });
  });
}

/// All ranks meet at every call, also at those within a host. A transfer is spoilt from its start until its
/// finish, so that a plan that touches it in between goes wrong.
class ThreadCommunicator final : public Communicator, Exchange {
 public:
  ThreadCommunicator(Meeting& meeting, Rank rank, int hosts)
      : meeting_(meeting), rank_(rank), hosts_(hosts) {}

  Rank rank() const override { return rank_; }
  int thread_share() const override { return 1; }

  std::byte* staging(std::size_t bytes) override {
    staging_.resize(bytes);
    return staging_.data();
  }

  void all_reduce(std::byte* data, std::int64_t count, DType dtype, Combiner combiner,
                  Stream /*stream*/) override {
    const auto calls = meet(cat("all_reduce ", static_cast<int>(combiner), " of ", count, ' ', dtype), data,
                            count * size_of(dtype));
    std::ranges::copy(calls->front().data, data);
    for (int peer = 1; peer < rank_.count; ++peer) {
      combine((*calls)[peer].data.data(), data, count, dtype, combiner);
    }
  }

  void reduce_scatter(const std::byte* send, std::byte* receive, Counts counts, DType dtype,
                      Stream /*stream*/) override {
    const std::size_t width = size_of(dtype);
    const auto calls = meet(cat("reduce_scatter of ", join(counts), ' ', dtype), send, total(counts) * width);
    const std::size_t offset = total(counts.first(rank_.index)) * width;
    std::fill_n(receive, counts[rank_.index] * width, std::byte{0});
    for (const Call& call : *calls) {
      combine(call.data.data() + offset, receive, counts[rank_.index], dtype, Combiner::sum);
    }
  }

  void all_gather(const std::byte* send, std::byte* receive, Counts sizes, Stream /*stream*/) override {
    const auto calls = meet(cat("all_gather of ", join(sizes)), send, sizes[rank_.index]);
    for (const Call& call : *calls) receive = std::ranges::copy(call.data, receive).out;
  }

  void all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive, Counts receive_sizes,
                  Stream /*stream*/) override {
    const auto calls = meet("all_to_all", send, total(send_sizes), send_sizes);
    for (int peer = 0; peer < rank_.count; ++peer) {
      const Call& call = (*calls)[peer];
      const std::int64_t size = call.sizes[rank_.index];
      if (size != receive_sizes[peer]) {
        fail("rank ", peer, " sent ", size, " bytes where rank ", rank_.index, " expected ",
             receive_sizes[peer]);
      }
      receive = std::copy_n(call.data.data() + total(Counts(call.sizes).first(rank_.index)), size, receive);
    }
  }

  void broadcast(std::span<std::byte> data, int root, Stream /*stream*/) override {
    const auto calls = meet(cat("broadcast of ", data.size(), " from ", root), data.data(), data.size());
    std::ranges::copy((*calls)[root].data, data.begin());
  }

  Exchange* exchange() override { return rank_.count > 1 ? this : nullptr; }

 private:
  static constexpr std::byte kSpoilt{0xff};
  struct Transfer {
    std::span<std::byte> data;
    std::vector<std::byte> result;
  };

  Placement placement() const override {
    return {{rank_.index / hosts_, rank_.count / hosts_}, {rank_.index % hosts_, hosts_}};
  }
  Traffic traffic() const override { return {}; }
  std::shared_ptr<void> watch(const char* /*operation*/) override { return {}; }
  int neighbour(int on_host) const { return on_host * hosts_ + placement().host.index; }

  std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes) override {
    const auto own = std::make_shared<std::vector<std::byte>>(bytes, kSpoilt);
    const Call call{.signature = cat("allocate ", bytes), .memory = {own, own->data()}};
    return (*meeting_.exchange(rank_.index, call))[neighbour(0)].memory;
  }

  void barrier_on_host() override { meet("barrier", nullptr, 0); }

  void sum_on_host(std::span<const SharedTensor> tensors, DType dtype) override {
    for (const SharedTensor& tensor : tensors) {
      const auto calls =
          meet(cat("sum_on_host of ", tensor.elements), tensor.whole, tensor.elements * size_of(dtype));
      const RowRange share = share_of(tensor.elements, placement().on_host);
      std::fill_n(tensor.share, share.size() * size_of(dtype), std::byte{0});
      for (int peer = 0; peer < placement().on_host.count; ++peer) {
        combine((*calls)[neighbour(peer)].data.data() + share.begin * size_of(dtype), tensor.share,
                share.size(), dtype, Combiner::sum);
      }
    }
  }

  void gather_on_host(std::span<const SharedTensor> tensors, DType dtype) override {
    for (const SharedTensor& tensor : tensors) {
      const RowRange share = share_of(tensor.elements, placement().on_host);
      const auto calls =
          meet(cat("gather_on_host of ", tensor.elements), tensor.share, share.size() * size_of(dtype));
      std::byte* place = tensor.whole;
      for (int peer = 0; peer < placement().on_host.count; ++peer)
        place = std::ranges::copy((*calls)[neighbour(peer)].data, place).out;
    }
  }

  void start_sum(std::span<float> data, bool /*bfloat16*/, Stream /*stream*/) override {
    const std::span bytes = std::as_writable_bytes(data);
    const auto calls = meet("start_sum", bytes.data(), bytes.size());
    std::vector<std::byte> sum(bytes.size());
    for (const Call& call : std::span(*calls).subspan(rank_.index - placement().host.index, hosts_)) {
      if (call.data.size() != sum.size()) fail("the hosts sum different lengths");
      combine(call.data.data(), sum.data(), std::ssize(data), DType::float32, Combiner::sum);
    }
    start({bytes, sum});
  }

  void start_gather(std::byte* data, Counts sizes, Stream stream) override {
    std::vector<std::byte> all(total(sizes));
    all_gather(data + total(sizes.first(rank_.index)), all.data(), sizes, stream);
    start({{data, all.size()}, all});
  }

  void start(Transfer transfer) {
    std::ranges::fill(transfer.data, kSpoilt);
    transfers_.push_back(std::move(transfer));
  }

  void finish(Stream /*stream*/) override {
    const Transfer& oldest = transfers_.at(0);
    if (std::ranges::count(oldest.data, kSpoilt) != std::ssize(oldest.data))
      fail("a transfer under way was overwritten");
    std::ranges::copy(oldest.result, oldest.data.begin());
    transfers_.pop_front();
  }

  void abandon() noexcept override { transfers_.clear(); }

  std::shared_ptr<const std::vector<Call>> meet(std::string signature, const std::byte* data,
                                                std::size_t bytes, Counts sizes = {}) {
    return meeting_.exchange(rank_.index,
                             {std::move(signature), {data, data + bytes}, {sizes.begin(), sizes.end()}});
  }

  Meeting& meeting_;
  Rank rank_;
  int hosts_;
  std::vector<std::byte> staging_;
  std::deque<Transfer> transfers_;
};

}  // namespace

void on_thread_ranks(int ranks, const std::function<void(Communicator&)>& work, int hosts) {
  Meeting meeting(ranks);
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int index = 0; index < ranks; ++index) {
    threads.emplace_back([&, index] {
      try {
        ThreadCommunicator communicator(meeting, {index, ranks}, hosts);
        work(communicator);
        meeting.leave(nullptr);
      } catch (...) {
        meeting.leave(std::current_exception());
      }
    });
  }
  threads.clear();
  if (meeting.first_failure()) std::rethrow_exception(meeting.first_failure());
}

}  // namespace lockstep::test

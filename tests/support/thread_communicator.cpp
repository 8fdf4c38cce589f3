#include "support/thread_communicator.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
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

/// The sums of subtrees, by their first addend and their end. This plain recursion is a judge of the
/// product's.
class Subtrees {
 public:
  Subtrees(SumTree tree, Item item) : tree_(tree), item_(item) {}

  void add(RowRange share, std::span<const std::byte> terms, std::size_t bytes) {
    tree_.for_each_subtree(share, [&](RowRange subtree) {
      if (terms.size() < bytes) fail("a rank gave too few terms");
      sums_[{subtree.begin, subtree.end}].assign(terms.begin(), terms.begin() + bytes);
      terms = terms.subspan(bytes);
    });
  }

  std::vector<std::byte> sum(RowRange subtree) const {
    if (const auto known = sums_.find({subtree.begin, subtree.end}); known != sums_.end())
      return known->second;
    std::vector<std::byte> left = sum({subtree.begin, SumTree::middle(subtree)});
    combine(left.data(), sum({SumTree::middle(subtree), subtree.end}).data(), left.data(),
            std::ssize(left) / item_.bytes(), item_);
    return left;
  }

 private:
  SumTree tree_;
  Item item_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<std::byte>> sums_;
};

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

  void all_reduce_tree(std::byte* data, std::int64_t count, Item item, SumTree tree,
                       Stream /*stream*/) override {
    const std::size_t bytes = count * size_of(item.dtype);
    const auto share = [&](int rank) { return tree.share({rank, rank + 1}, rank_.count); };
    const auto calls = meet(cat("all_reduce ", static_cast<int>(item.combiner), " of ", count, ' ',
                                item.dtype, " in ", tree.size),
                            data, tree.subtree_count(share(rank_.index)) * bytes);
    Subtrees subtrees(tree, item);
    for (int peer = 0; peer < rank_.count; ++peer) subtrees.add(share(peer), (*calls)[peer].data, bytes);
    std::ranges::copy(subtrees.sum({0, tree.size}), data);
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
    const int on_host = rank_.count / hosts_;
    return {{rank_.index % on_host, on_host}, {rank_.index / on_host, hosts_}};
  }
  Traffic traffic() const override { return {}; }
  std::shared_ptr<void> watch(const char* /*operation*/) override { return {}; }
  int neighbour(int on_host) const { return rank_.index - placement().on_host.index + on_host; }

  std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes) override {
    const auto own = std::make_shared<std::vector<std::byte>>(bytes, kSpoilt);
    const Call call{.signature = cat("allocate ", bytes), .memory = {own, own->data()}};
    return (*meeting_.exchange(rank_.index, call))[neighbour(0)].memory;
  }

  void barrier_on_host() override { meet("barrier", nullptr, 0); }

  void sum_on_host(std::span<const HostSum> tensors, DType dtype, SumTree tree) override {
    const std::size_t width = size_of(dtype);
    for (const HostSum& tensor : tensors) {
      std::vector<std::byte> own;
      for (const std::byte* term : tensor.terms) own.insert(own.end(), term, term + tensor.elements * width);
      const auto calls = meet(cat("sum_on_host of ", tensor.elements), own.data(), own.size());
      Subtrees subtrees(tree, {dtype});
      for (int peer = 0; peer < placement().on_host.count; ++peer)
        subtrees.add(placement().rank_share(tree, peer), (*calls)[neighbour(peer)].data,
                     tensor.elements * width);
      const RowRange share = share_of(tensor.elements, placement().on_host);
      auto result = tensor.shares.begin();
      tree.for_each_subtree(placement().host_share(tree, placement().host.index), [&](RowRange subtree) {
        std::copy_n(subtrees.sum(subtree).data() + share.begin * width, share.size() * width, *result++);
      });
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

  void start_sum(float* data, std::int64_t count, SumTree tree, bool /*bfloat16*/,
                 Stream /*stream*/) override {
    const std::span bytes = std::as_writable_bytes(std::span(data, count));
    const auto [on_host, host] = placement();
    const auto calls = meet("start_sum", bytes.data(),
                            tree.subtree_count(placement().host_share(tree, host.index)) * bytes.size());
    Subtrees subtrees(tree, {DType::float32});
    for (int other = 0; other < hosts_; ++other)
      subtrees.add(placement().host_share(tree, other), (*calls)[other * on_host.count + on_host.index].data,
                   bytes.size());
    start({bytes, subtrees.sum({0, tree.size})});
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

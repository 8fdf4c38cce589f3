#include "cuda/runtime/nccl_communicator.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <numeric>
#include <optional>

#include "cuda/runtime/nccl_channel.h"
#include "lockstep/detail/exchange.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Counts = Communicator::Counts;
using Piece = NcclChannel::Piece;
using Work = std::function<void()>;

constexpr std::int64_t kFloatsOfPiece = 1 << 21;

/// A collective that has been started and not finished.
struct Background {
  std::deque<Work> unsent;
  std::optional<Queue::Ticket> latest = {};
};

/// The piece of rank `peer`, where those of all ranks lie in a row.
Piece piece_of(const std::byte* all, Counts counts, int peer) {
  return {all + std::reduce(counts.begin(), counts.begin() + peer), counts[peer]};
}

class NcclCommunicator final : public Communicator, private Exchange {
 public:
  NcclCommunicator(const std::shared_ptr<Communicator>& host, const std::shared_ptr<Queue>& queue,
                   double deadline)
      : host_(host), queue_(queue), channel_(host, queue, deadline) {}

  Rank rank() const override { return host_->rank(); }
  int number_of(int rank) const override { return host_->number_of(rank); }
  int thread_share() const override { return host_->thread_share(); }
  std::byte* staging(std::size_t bytes) override { return host_->staging(bytes); }
  Exchange* exchange() override { return this; }

  // A plan for a GPU has one addend on each rank.
  void all_reduce_tree(std::byte* data, std::int64_t count, Item item, SumTree tree, Stream stream) override {
    if (stream.device == nullptr) return host_->all_reduce_tree(data, count, item, tree, stream);
    const auto [dtype, combiner] = item;
    const std::int64_t bytes = count * width_of(dtype);
    in_order([&] {
      if (combiner == Combiner::sum) return channel_.sum(data, count, dtype);
      // NCCL cannot merge moments, and its maximum may lose a NaN.
      std::byte* const terms = workspace(bytes * rank().count);
      channel_.all_gather(data, terms, bytes);
      fold(terms, data, count, dtype, combiner);
    });
  }

  void all_gather(const std::byte* send, std::byte* receive, Counts sizes, Stream stream) override {
    if (stream.device == nullptr) return host_->all_gather(send, receive, sizes, stream);
    in_order([&] { gather(send, receive, sizes); });
  }

  void all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive, Counts receive_sizes,
                  Stream stream) override {
    if (stream.device == nullptr) return host_->all_to_all(send, send_sizes, receive, receive_sizes, stream);
    in_order([&] {
      channel_.send_receive([&](int peer) { return piece_of(send, send_sizes, peer); },
                            [&](int peer) { return piece_of(receive, receive_sizes, peer); });
    });
  }

  void broadcast(std::span<std::byte> data, int root, Stream stream) override {
    if (stream.device == nullptr) return host_->broadcast(data, root, stream);
    const auto all_if = [&](bool from_root) { return Piece{data.data(), from_root ? std::ssize(data) : 0}; };
    in_order([&] {
      channel_.send_receive([&](int /*peer*/) { return all_if(rank().index == root); },
                            [&](int peer) { return all_if(peer == root); });
    });
  }

 private:
  Placement placement() const override { return {.on_host = {}, .host = rank()}; }
  Traffic traffic() const override { return {}; }
  std::shared_ptr<void> watch(const char* /*operation*/) override { return {}; }

  [[noreturn]] static void no_neighbours() { fail("ranks on GPUs share no memory"); }
  std::shared_ptr<std::byte> allocate_on_host(std::size_t /*bytes*/) override { no_neighbours(); }
  void barrier_on_host() override { no_neighbours(); }
  void sum_on_host(std::span<const HostSum> /*tensors*/, DType /*dtype*/, SumTree /*tree*/) override {
    no_neighbours();
  }
  void gather_on_host(std::span<const SharedTensor> /*tensors*/, DType /*dtype*/) override {
    no_neighbours();
  }

  void start_sum(float* data, std::int64_t count, SumTree /*tree*/, bool bfloat16, Stream stream) override {
    std::deque<Work> pieces;
    for (std::int64_t first = 0; first < count; first += kFloatsOfPiece)
      pieces.emplace_back(
          [=, this] { sum(data + first, std::min(kFloatsOfPiece, count - first), bfloat16); });
    in_background(stream, std::move(pieces));
  }

  void start_gather(std::byte* data, Counts sizes, Stream stream) override {
    const Piece own = piece_of(data, sizes, rank().index);
    in_background(stream,
                  {[=, this, kept = Dims(sizes.begin(), sizes.end())] { gather(own.data, data, kept); }});
  }

  void finish(Stream /*stream*/) override {
    queue_->run_locked([&] {
      send_pieces(background_.at(0).unsent.size());
      if (const std::optional<Queue::Ticket>& ticket = background_.front().latest) queue_->join(*ticket);
    });
    background_.pop_front();
  }

  void abandon() noexcept override { background_.clear(); }

  static std::int64_t width_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }

  Queue::Ticket start(const auto& work) {
    queue_->fork();
    work();
    return queue_->ticket();
  }
  // One stream carries all collectives, so one that the step waits for, such as a batch norm's, would queue
  // behind a whole gradient. Where there are such collectives, a piece of the gradients follows each.
  void in_order(const auto& work) {
    queue_->run_locked([&] {
      queue_->join(start(work));
      send_pieces(1);
    });
    has_blocked_ = true;
  }
  void in_background(Stream stream, std::deque<Work> pieces) {
    if (stream.device == nullptr) fail("NCCL was asked to exchange gradients that are not on the GPU");
    background_.push_back({std::move(pieces)});
    queue_->run_locked([&] {
      send_pieces(std::exchange(has_blocked_, false) ? 1 : std::numeric_limits<std::size_t>::max());
    });
  }
  void send_pieces(std::size_t count) {
    for (auto& [unsent, latest] : background_) {
      for (; count > 0 && !unsent.empty(); --count, unsent.pop_front()) latest = start(unsent.front());
    }
  }

  void sum(float* data, std::int64_t count, bool bfloat16) {
    auto* const values = reinterpret_cast<std::byte*>(data);
    if (!bfloat16) return channel_.sum(values, count, DType::float32);
    std::byte* const halves = workspace(count * width_of(DType::bfloat16));
    convert(values, DType::float32, halves, DType::bfloat16, count);
    channel_.sum(halves, count, DType::bfloat16);
    convert(halves, DType::bfloat16, values, DType::float32, count);
  }

  void gather(const std::byte* send, std::byte* receive, Counts sizes) {
    if (std::ranges::count(sizes, sizes[0]) == std::ssize(sizes))
      return channel_.all_gather(send, receive, sizes[0]);
    channel_.send_receive([&](int /*peer*/) { return Piece{send, sizes[rank().index]}; },
                          [&](int peer) { return piece_of(receive, sizes, peer); });
  }

  /// Combines `count` elements of each rank, in the order of the ranks.
  void fold(const std::byte* terms, std::byte* out, std::int64_t count, DType dtype, Combiner combiner) {
    const bool triples = combiner == Combiner::moments;
    TaskPtr& kernel = folds_[{dtype, combiner}];
    if (!kernel) {
      const std::string type = type_name(dtype);
      const std::string function =
          triples ? "merge_ranks"
                  : cat("fold_ranks<", combiner == Combiner::sum ? "Sum<" : "Max<", type, ">>");
      kernel = queue_->kernels().add({"fold_ranks",
                                      {"Long", cat("const ", type, '*'), cat(type, '*'), "Long"},
                                      cat("  if (const Long i = thread_index<Long>(block); i < p0) ",
                                          function, "(i, p1, p2, p0, p3);\n")});
    }
    queue_->launch(*kernel, triples ? count / 3 : count, {word(terms), word(out), word(rank().count)},
                   StreamId::exchange);
  }

  void convert(const std::byte* from, DType from_type, std::byte* to, DType to_type, std::int64_t count) {
    TaskPtr& kernel = converters_[to_type];
    if (!kernel) {
      kernel = queue_->kernels().add(
          {"convert",
           {"Long", cat("const ", type_name(from_type), '*'), type_name(to_type) + '*'},
           cat("  if (const Long i = thread_index<Long>(block); i < p0) p2[i] = convert<", type_name(to_type),
               ">(p1[i]);\n")});
    }
    queue_->launch(*kernel, count, {word(from), word(to)}, StreamId::exchange);
  }

  /// Scratch memory for one collective at a time. Outgrown buffers are kept, since queued tasks may use them.
  std::byte* workspace(std::int64_t bytes) {
    if (workspaces_.empty() || word(bytes) > workspace_bytes_) {
      workspaces_.push_back(queue_->gpu().allocate(std::bit_ceil(word(bytes))));
      workspace_bytes_ = std::bit_ceil(word(bytes));
    }
    return workspaces_.back().get();
  }

  std::shared_ptr<Communicator> host_;
  std::shared_ptr<Queue> queue_;
  std::vector<Gpu::Memory> workspaces_;
  std::size_t workspace_bytes_ = 0;
  NcclChannel channel_;
  std::map<std::pair<DType, Combiner>, TaskPtr> folds_;
  std::map<DType, TaskPtr> converters_;
  std::deque<Background> background_;  ///< the oldest first
  bool has_blocked_ = false;           ///< since the latest start in the background
};

}  // namespace

std::shared_ptr<Communicator> make_nccl_communicator(const std::shared_ptr<Communicator>& host,
                                                     const std::shared_ptr<Queue>& queue, double deadline) {
  return std::make_shared<NcclCommunicator>(host, queue, deadline);
}

}  // namespace lockstep::detail::inline libaccel::cuda

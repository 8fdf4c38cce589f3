#include "cuda/runtime/queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// Events. The odd ones from 3 on are a Sequence's.
constexpr Word kUploaded = 0, kForked = 1, kFirstTicket = 2;
constexpr std::int64_t kCounters = 1 << 16, kCounterBytes = sizeof(unsigned);

constexpr std::array<std::pair<std::int64_t, std::string_view>, 3> kCopyUnits = {
    {{16, "Bytes16"}, {4, "int"}, {1, "Byte"}}};

/// Must match BadId in device/rows.cuh.
struct BadId {
  double id;
  std::int64_t count, found;
};

}  // namespace

Queue::Queue(std::shared_ptr<Gpu> gpu, std::shared_ptr<KernelLibrary> kernels, bool uses_graphs)
    : gpu_(std::move(gpu)),
      kernels_(std::move(kernels)),
      uses_graphs_(uses_graphs),
      record_(
          [](Gpu& on, std::span<const Word> words, StreamId stream_id) { on.record(words[0], stream_id); }),
      await_([](Gpu& on, std::span<const Word> words, StreamId stream_id) { on.await(words[0], stream_id); }),
      staging_(gpu_),
      bad_id_(gpu_->allocate_pinned(sizeof(BadId))),
      counters_(gpu_->allocate(kCounters * kCounterBytes)) {
  std::fill_n(bad_id_.get(), sizeof(BadId), std::byte{});
  for (std::size_t at = 0; at < copiers_.size(); ++at) {
    const std::string_view unit = kCopyUnits[at].second;
    copiers_[at] = kernels_->add(
        {"copy",
         {"Long", cat("const ", unit, '*'), cat(unit, '*'), "Long", "Long", "Long"},
         "  if (const Long i = thread_index<Long>(block); i < p0) copy_rows(i, p1, p2, p3, p4, p5);\n"});
  }
  const Gpu::Memory zeros = gpu_->allocate_pinned(kCounters * kCounterBytes);
  std::fill_n(zeros.get(), kCounters * kCounterBytes, std::byte{});
  gpu_->upload(zeros.get(), counters_.get(), kCounters * kCounterBytes, StreamId::compute);
  gpu_->synchronize();
}

void Queue::begin() {
  std::unique_lock lock(mutex_);
  if (depth_ == 0) gpu_->make_current();
  ++depth_;
  lock.release();
}

void Queue::end() noexcept {
  if (--depth_ == 0) {
    reset();
    exchanged_since_begin_ = false;
  }
  mutex_.unlock();
}

void Queue::reset() {
  sequence_.clear();
  staging_.drop_downloads();
  ++sequence_number_;
  tickets_ = collectives_ = counters_used_ = 0;
  submitted_ = false;
}

std::span<std::byte> Queue::counters(std::int64_t count) {
  if (counters_used_ + count > kCounters) counters_used_ = 0;
  const std::int64_t first = std::exchange(counters_used_, counters_used_ + count);
  return {counters_.get() + first * kCounterBytes, word(count * kCounterBytes)};
}

void Queue::push(const Task& task, std::span<const Word> words, StreamId stream_id,
                 std::span<const Access> accesses) {
  if (submitted_) fail("the GPU was given work between submit() and wait()");
  sequence_.push(task, words, stream_id, accesses);
}

void Queue::launch(const Task& kernel, std::int64_t threads, std::initializer_list<Word> arguments,
                   StreamId stream_id, std::span<const Access> accesses) {
  if (threads == 0) return;
  words_ = {word(ceil_div(threads, kBlockThreads)), word(threads)};
  words_.insert(words_.end(), arguments);
  push(kernel, words_, stream_id, accesses);
}

void Queue::copy(const std::byte* from, std::byte* to, const StridedRows& rows, StreamId stream_id) {
  if (from == to) return;
  const Word all = word(from) | word(to) | word(rows.bytes | rows.from_stride | rows.to_stride);
  std::size_t widest = 0;
  while (all % kCopyUnits[widest].first != 0) ++widest;
  const std::int64_t unit = kCopyUnits[widest].first;
  const auto extent = [&](std::int64_t stride) { return word((rows.count - 1) * stride + rows.bytes); };
  launch(*copiers_[widest], rows.count * rows.bytes / unit,
         {word(from), word(to), word(rows.bytes / unit), word(rows.from_stride / unit),
          word(rows.to_stride / unit)},
         stream_id,
         std::array{Access{word(from), extent(rows.from_stride), false},
                    Access{word(to), extent(rows.to_stride), true}});
}

void Queue::reserve_staging(std::size_t bytes) {
  if (staging_.has_room(bytes)) return;
  const std::size_t wanted = staging_.used() + bytes;
  wait();
  staging_.grow(wanted);
}

// The copy from the staging buffer is part of the sequence, because earlier kernels may still use `device`.
void Queue::upload(std::span<const std::byte> host, std::byte* device) {
  if (const std::byte* const sent = staging_.take_sent_ahead(host))
    return copy(sent, device, {1, std::ssize(host)});
  for (std::size_t done = 0; done < host.size(); done += Staging::kLargest) {
    const std::span piece = host.subspan(done, std::min(host.size() - done, Staging::kLargest));
    reserve_staging(piece.size());
    copy(staging_.send(piece), device + done, {1, std::ssize(piece)});
  }
}

std::shared_ptr<void> Queue::upload_ahead(std::span<const std::byte> host) {
  return staging_.send_ahead(host);
}

// A download may overwrite staged uploads, because they are done when the compute stream reaches it.
void Queue::download(const std::byte* device, std::span<std::byte> host) {
  for (std::size_t done = 0; done < host.size(); done += Staging::kLargest) {
    const std::size_t bytes = std::min(host.size() - done, Staging::kLargest);
    if (bytes > staging_.pinned().size()) reserve_staging(bytes);
    complete([&] { gpu_->download(device + done, staging_.pinned().data(), bytes, StreamId::compute); });
    std::memcpy(host.data() + done, staging_.pinned().data(), bytes);
  }
}

void Queue::start_download(const std::byte* device, std::span<std::byte> host) {
  std::byte* const mailbox = staging_.expect(host);
  mailbox != nullptr ? copy(device, mailbox, {1, std::ssize(host)}) : download(device, host);
}

void Queue::watched(const std::function<void()>& work) {
  try {
    if (sequence_.size() > 0) kernels_->load(*gpu_);  // compile time must not count against the deadline
    const std::shared_ptr<void> watch = collectives_ > 0 && peers_ != nullptr ? peers_->watch() : nullptr;
    work();
  } catch (...) {
    if (collectives_ > 0 && peers_ != nullptr) peers_->abort();
    throw;
  }
}

void Queue::submit() {
  watched([this] { flush(); });
}

void Queue::wait() {
  if (sequence_.size() > 0 || staging_.used() > 0) complete([] {});
}

void Queue::complete(const std::function<void()>& last) {
  watched([&] {
    flush();
    last();
    settle();
  });
  staging_.finish();
  reset();

  BadId report{};
  std::memcpy(&report, bad_id_.get(), sizeof report);
  if (report.found == 0) return;
  std::fill_n(bad_id_.get(), sizeof report, std::byte{});
  reject("found the class or id ", report.id, ", expected an integer from 0 to ", report.count - 1);
}

void Queue::flush() {
  if (submitted_) return;
  if (collectives_ > 0) join(ticket());  // a graph must end on the stream on which it began
  submitted_ = true;
  if (staging_.has_sent_since_asked()) {
    gpu_->record(kUploaded, StreamId::copy);
    gpu_->await(kUploaded, StreamId::compute);
  }
  if (!uses_graphs_) return sequence_.issue(*gpu_);
  if (collectives_ == 0) return graph_cache_.run(sequence_, *gpu_);
  // A rank with no rows may skip a fallback to the host. So only the first sequence with collectives after
  // begin() is sure to have a counterpart on every rank.
  if (std::exchange(exchanged_since_begin_, true)) return sequence_.issue(*gpu_);
  graph_cache_.run_together(sequence_, *gpu_,
                            [this](Word state) { return peers_->agree(collectives_ << 32 | state); });
}

void Queue::settle() {
  if (collectives_ == 0) return gpu_->synchronize();
  peers_->await([this] { return gpu_->idle(); });
}

void Queue::forget(std::span<const std::byte> memory) {
  const std::scoped_lock lock(mutex_);
  graph_cache_.forget(memory);
}

void Queue::set_peers(Peers* peers) {
  const std::scoped_lock lock(mutex_);
  peers_ = peers;
  graph_cache_.forget();
}

void Queue::fork() {
  if (peers_ == nullptr) fail("a collective was started after NCCL had been aborted");
  ++collectives_;
  push(record_, {&kForked, 1}, StreamId::compute);
  push(await_, {&kForked, 1}, StreamId::exchange);
}

Queue::Ticket Queue::ticket() {
  const Ticket fresh{sequence_number_, kFirstTicket + 2 * tickets_++};
  push(record_, {&fresh.event, 1}, StreamId::exchange);
  return fresh;
}

void Queue::join(Ticket ticket) {
  if (ticket.sequence == sequence_number_) push(await_, {&ticket.event, 1}, StreamId::compute);
}

}  // namespace lockstep::detail::inline libaccel::cuda

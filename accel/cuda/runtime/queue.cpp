#include "cuda/runtime/queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr Word kUploaded = 0, kForked = 1, kFirstTicket = 2;  // events

constexpr std::size_t kStagingAlignment = 256;
constexpr std::size_t kLeastStaging = std::size_t{1} << 20, kMaxStaging = std::size_t{256} << 20;

constexpr std::array<std::pair<std::int64_t, std::string_view>, 3> kCopyUnits = {
    {{16, "Bytes16"}, {4, "int"}, {1, "Byte"}}};

/// Must match BadId in device/rows.cuh.
struct BadId {
  double id;
  std::int64_t count, found;
};

}  // namespace

Queue::Queue(std::shared_ptr<Gpu> gpu, std::shared_ptr<KernelLibrary> kernels)
    : gpu_(std::move(gpu)),
      kernels_(std::move(kernels)),
      record_(
          [](Gpu& on, std::span<const Word> words, StreamId stream_id) { on.record(words[0], stream_id); }),
      await_([](Gpu& on, std::span<const Word> words, StreamId stream_id) { on.await(words[0], stream_id); }),
      bad_id_(gpu_->allocate_pinned(sizeof(BadId))) {
  std::fill_n(bad_id_.get(), sizeof(BadId), std::byte{});
  for (std::size_t at = 0; at < copiers_.size(); ++at) {
    const std::string_view unit = kCopyUnits[at].second;
    copiers_[at] = kernels_->add(
        "copy",
        cat("Long n, const ", unit, "* from, ", unit, "* to, Long width, Long from_stride, Long to_stride"),
        "  if (const Long i = thread_index<Long>(); i < n) copy_rows(i, from, to, width, from_stride, "
        "to_stride);\n");
  }
}

void Queue::begin() {
  std::unique_lock lock(mutex_);
  if (depth_ == 0) gpu_->make_current();
  ++depth_;
  lock.release();
}

void Queue::end() noexcept {
  if (--depth_ == 0) {
    sequence_.clear();
    ++sequence_number_;
    tickets_ = collectives_ = 0;
    exchanged_since_begin_ = false;
  }
  mutex_.unlock();
}

void Queue::push(const Task& task, std::span<const Word> words, StreamId stream_id) {
  sequence_.push(task, words, stream_id);
}

void Queue::launch(const Task& kernel, std::int64_t threads, std::initializer_list<Word> arguments,
                   StreamId stream_id) {
  if (threads == 0) return;
  words_ = {word(ceil_div(threads, kBlockThreads)), word(threads)};
  words_.insert(words_.end(), arguments);
  push(kernel, words_, stream_id);
}

void Queue::copy(const std::byte* from, std::byte* to, const StridedRows& rows, StreamId stream_id) {
  if (from == to) return;
  const Word all = word(from) | word(to) | word(rows.bytes | rows.from_stride | rows.to_stride);
  std::size_t widest = 0;
  while (all % kCopyUnits[widest].first != 0) ++widest;
  const std::int64_t unit = kCopyUnits[widest].first;
  launch(*copiers_[widest], rows.count * rows.bytes / unit,
         {word(from), word(to), word(rows.bytes / unit), word(rows.from_stride / unit),
          word(rows.to_stride / unit)},
         stream_id);
}

// The staging buffer grows until all inputs of a step fit, so that no upload waits for the GPU.
void Queue::reserve_staging(std::size_t bytes) {
  const std::size_t wanted = staged_ + bytes;
  if (wanted <= staging_bytes_) return;
  wait();
  const std::size_t grown = std::clamp(std::bit_ceil(wanted), kLeastStaging, kMaxStaging);
  if (grown <= staging_bytes_) return;
  staging_bytes_ = 0;
  pinned_.reset();
  device_staging_.reset();
  pinned_ = gpu_->allocate_pinned(grown);
  device_staging_ = gpu_->allocate(grown);
  staging_bytes_ = grown;
}

void Queue::upload(std::span<const std::byte> host, std::byte* device) {
  for (std::size_t done = 0; done < host.size(); done += kMaxStaging) {
    const std::size_t bytes = std::min(host.size() - done, kMaxStaging);
    reserve_staging(bytes);
    std::memcpy(pinned_.get() + staged_, host.data() + done, bytes);
    gpu_->upload(pinned_.get() + staged_, device_staging_.get() + staged_, bytes, StreamId::copy);
    copy(device_staging_.get() + staged_, device + done, {1, static_cast<std::int64_t>(bytes)});
    staged_ += (bytes + kStagingAlignment - 1) / kStagingAlignment * kStagingAlignment;
  }
}

// A download may overwrite staged uploads, because they are done when the compute stream reaches it.
void Queue::download(const std::byte* device, std::span<std::byte> host) {
  for (std::size_t done = 0; done < host.size(); done += kMaxStaging) {
    const std::size_t bytes = std::min(host.size() - done, kMaxStaging);
    if (bytes > staging_bytes_) reserve_staging(bytes);
    complete([&] { gpu_->download(device + done, pinned_.get(), bytes, StreamId::compute); });
    std::memcpy(host.data() + done, pinned_.get(), bytes);
  }
}

void Queue::wait() {
  if (sequence_.size() > 0 || staged_ > 0) complete([] {});
}

void Queue::complete(const std::function<void()>& last) {
  try {
    if (sequence_.size() > 0) kernels_->load(*gpu_);  // compile time must not count against the deadline
    const std::shared_ptr<void> watch = collectives_ > 0 && peers_ != nullptr ? peers_->watch() : nullptr;
    flush();
    last();
    settle();
  } catch (...) {
    if (collectives_ > 0 && peers_ != nullptr) peers_->abort();
    throw;
  }
  sequence_.clear();
  ++sequence_number_;
  tickets_ = collectives_ = staged_ = 0;

  BadId report{};
  std::memcpy(&report, bad_id_.get(), sizeof report);
  if (report.found == 0) return;
  std::fill_n(bad_id_.get(), sizeof report, std::byte{});
  reject("found the class or id ", report.id, ", expected an integer from 0 to ", report.count - 1);
}

void Queue::flush() {
  if (staged_ > 0) {
    gpu_->record(kUploaded, StreamId::copy);
    gpu_->await(kUploaded, StreamId::compute);
  }
  if (sequence_.size() == 0) return;
  if (collectives_ == 0) return graph_cache_.run(sequence_, *gpu_);
  join(ticket());  // a graph must end on the stream on which it began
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
  const Ticket fresh{sequence_number_, kFirstTicket + tickets_++};
  push(record_, {&fresh.event, 1}, StreamId::exchange);
  return fresh;
}

void Queue::join(Ticket ticket) {
  if (ticket.sequence == sequence_number_) push(await_, {&ticket.event, 1}, StreamId::compute);
}

}  // namespace lockstep::detail::inline libaccel::cuda

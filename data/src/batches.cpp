#include "lockstep/detail/batches.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <limits>
#include <mutex>
#include <optional>
#include <thread>

#include "epoch_order.h"

#include "lockstep/detail/permutation.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "read_settings.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr std::int64_t kRingBytes = 64 << 20;
constexpr std::int64_t kMinSlots = 2;  // one in use and one being read
constexpr std::int64_t kMaxSlots = 16;

std::int64_t batch_size_of(const Dataset& dataset) {
  if (dataset.batch_size() == 0) reject("the dataset has no batch size: call batch() on it");
  return std::min(dataset.batch_size(), dataset.source()->rows());
}

DataPosition normalized(DataPosition position, std::int64_t rows) {
  if (position.epoch < 0 || position.row < 0) {
    reject("no dataset has the position row ", position.row, " of epoch ", position.epoch);
  }
  return position.row < rows ? position : DataPosition{position.epoch + 1, 0};
}

/// Reads one rank's share of successive batches.
class BatchReader {
 public:
  BatchReader(Dataset dataset, std::vector<int> columns, BatchShare share, std::int64_t seed,
              DataPosition start, Reading reading)
      : dataset_(std::move(dataset)),
        columns_(std::move(columns)),
        share_(share),
        reading_(reading),
        seed_(seed),
        batch_size_(batch_size_of(dataset_)),
        position_(normalized(start, source().rows())) {}

  /// The bytes of this rank's share of a whole batch.
  std::int64_t batch_bytes() const {
    std::int64_t row_bytes = 0;
    for (const int index : columns_) {
      const Column& column = numeric_column(source(), index);
      row_bytes += element_count(column.dims) * static_cast<std::int64_t>(size_of(column.dtype));
    }
    return row_bytes * share_.rows(batch_size_).size();
  }

  /// Reuses the memory of `batch`. Moves on even if reading throws.
  void read_next(Batch& batch) {
    const DataPosition here = position_;
    batch.size = std::min(batch_size_, source().rows() - here.row);
    batch.first_example = here.row;
    batch.next = position_ = normalized({here.epoch, here.row + batch.size}, source().rows());

    const RowRange share = share_.rows(batch.size);
    const Rows rows = rows_at({here.epoch, here.row + share.begin}, share.size());
    const ScopedSetting draws(
        read_draws, reading_ == Reading::training ? ReadDraws{true, seed_, here.epoch} : ReadDraws());
    const BatchScope scope;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const int column = columns_[index];
      if (index == batch.columns.size()) batch.columns.push_back(array_for(source().columns()[column], 0));
      batch.columns[index].resize_rows(share.size());
      if (!rows.empty()) source().read(column, rows, batch.columns[index]);
    }
  }

 private:
  const Source& source() const { return *dataset_.source(); }

  Rows rows_at(DataPosition first, std::int64_t count) {
    rows_.resize(count);
    if (!dataset_.shuffled() || columns_.empty()) {
      std::iota(rows_.begin(), rows_.end(), first.row);
      return rows_;
    }
    if (std::exchange(ordered_epoch_, first.epoch) != first.epoch) {
      order_.emplace(source(), draw_key("shuffle", seed_, first.epoch));
    }
    order_->rows_at(first.row, rows_);
    return rows_;
  }

  Dataset dataset_;
  std::vector<int> columns_;
  BatchShare share_;
  Reading reading_;
  std::int64_t seed_, batch_size_;
  DataPosition position_;
  std::vector<std::int64_t> rows_;  ///< of the last batch
  std::optional<EpochOrder> order_;
  std::int64_t ordered_epoch_ = -1;
};

}  // namespace

/// Reads batches ahead into a ring: batch n is in slot n % slots. The thread fills the ring, then sleeps
/// until half is free, since each wake-up can stall a step for milliseconds on busy cores. While reads are
/// fast, the thread stays asleep and the consumer reads for itself.
class BatchStream::Prefetcher {
 public:
  Prefetcher(BatchReader reader, std::int64_t batch_count)
      : reader_(std::move(reader)),
        batch_count_(batch_count),
        ring_(std::clamp(kRingBytes / (reader_.batch_bytes() + 1), kMinSlots, kMaxSlots)),
        reads_ahead_(batch_count > 1),
        thread_(reads_ahead_ ? std::thread([this] { fill_ring(); }) : std::thread()) {}

  ~Prefetcher() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    drained_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

  const Batch& next() {
    if (taken_ >= batch_count_) fail("asked for more than the ", batch_count_, " batches of the stream");
    std::unique_lock lock(mutex_);
    released_ = taken_;
    if (reads_ahead_ && filled_ - released_ == low_water()) drained_.notify_one();
    ready_.wait(lock, [&] { return filled_ > taken_ || !reads_ahead_; });
    const bool is_ready = filled_ > taken_;
    Slot& slot = is_ready ? ring_[taken_ % ring_.size()] : own_;
    ++taken_;
    if (!is_ready) {
      fill(slot, lock);
      if (reads_ahead_) drained_.notify_one();
    }
    if (slot.error) std::rethrow_exception(slot.error);
    return slot.batch;
  }

 private:
  static constexpr int kHysteresis = 8;

  struct Slot {
    Batch batch;
    std::exception_ptr error;
  };

  std::int64_t low_water() const { return std::ssize(ring_) / 2; }

  /// Only one thread reads at a time: whichever `reads_ahead_` names, which only that thread changes.
  void fill(Slot& slot, std::unique_lock<std::mutex>& lock) {
    using namespace std::chrono_literals;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    try {
      slot.error = nullptr;
      reader_.read_next(slot.batch);
    } catch (...) {
      slot.error = std::current_exception();
    }
    const bool was_slow = std::chrono::steady_clock::now() - start > 250us;
    lock.lock();
    ++filled_;
    slowness_ = std::clamp(slowness_ + (was_slow ? 1 : -1), 0, kHysteresis);
    if (slowness_ == 0 || slowness_ == kHysteresis) reads_ahead_ = slowness_ > 0;
  }

  void fill_ring() {
    std::unique_lock lock(mutex_);
    while (!stopping_ && filled_ < batch_count_) {
      if (reads_ahead_ && filled_ - released_ < std::ssize(ring_)) {
        fill(ring_[filled_ % ring_.size()], lock);
        ready_.notify_one();
      } else {
        drained_.wait(lock,
                      [&] { return stopping_ || (reads_ahead_ && filled_ - released_ <= low_water()); });
      }
    }
  }

  BatchReader reader_;
  const std::int64_t batch_count_;
  std::vector<Slot> ring_;
  Slot own_;  ///< only the consumer uses own_ and taken_
  std::int64_t taken_ = 0;

  std::mutex mutex_;
  std::condition_variable ready_, drained_;
  std::int64_t filled_ = 0, released_ = 0;
  bool reads_ahead_;            ///< false from the start for a single batch, which needs no thread
  int slowness_ = kHysteresis;  ///< the recent slow reads less the quick ones
  bool stopping_ = false;

  std::thread thread_;  // last, so that it starts once the rest is there
};

BatchStream::BatchStream(Dataset dataset, std::vector<int> columns, BatchShare share, std::int64_t seed,
                         DataPosition start, std::int64_t batch_count, Reading reading)
    : prefetcher_(std::make_unique<Prefetcher>(
          BatchReader(std::move(dataset), std::move(columns), share, seed, start, reading), batch_count)) {}

BatchStream::BatchStream(BatchStream&&) noexcept = default;
BatchStream& BatchStream::operator=(BatchStream&&) noexcept = default;
BatchStream::~BatchStream() = default;

const Batch& BatchStream::next() { return prefetcher_->next(); }

std::int64_t batches_until_epoch(const Dataset& dataset, DataPosition position, std::int64_t epoch) {
  const std::int64_t rows = dataset.source()->rows();
  const std::int64_t size = batch_size_of(dataset);
  const auto batches_in = [&](std::int64_t count) { return (count - 1) / size + 1; };
  position = normalized(position, rows);
  if (position.epoch >= epoch) return 0;

  const std::int64_t in_this_epoch = batches_in(rows - position.row);
  const std::int64_t whole_epochs = epoch - position.epoch - 1;
  if (whole_epochs > (std::numeric_limits<std::int64_t>::max() - in_this_epoch) / batches_in(rows)) {
    reject(epoch, " epochs of ", batches_in(rows), " batches are more steps than can be counted");
  }
  return in_this_epoch + whole_epochs * batches_in(rows);
}

}  // namespace lockstep::detail::inline libdata

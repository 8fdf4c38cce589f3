#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/detail/batch_split.h"

namespace lockstep::detail::inline libdata {

/// How far training has read. With the seed, it decides every later batch, on any number of ranks.
struct DataPosition {
  std::int64_t epoch = 0, row = 0;
  bool operator==(const DataPosition&) const = default;
};

struct Batch {
  std::int64_t size = 0;           ///< of the global batch
  std::int64_t first_example = 0;  ///< the position of the global batch in its epoch
  DataPosition next;               ///< the position after this batch; {epoch + 1, 0} at the end of an epoch
  std::vector<Array> columns;      ///< this rank's rows only, Rank::rows(size), of which there may be none
};

/// Augmentation, such as random flips, applies only to Reading::training.
enum class Reading : std::uint8_t { plain, training };

/// The next `batch_count` batches of a batched dataset, read ahead by a background thread.
class BatchStream {
 public:
  /// A start past the end of its epoch is the start of the next one.
  BatchStream(Dataset dataset, std::vector<int> columns, BatchShare share, std::int64_t seed,
              DataPosition start, std::int64_t batch_count, Reading reading = Reading::plain);
  BatchStream(BatchStream&&) noexcept;
  BatchStream& operator=(BatchStream&&) noexcept;
  ~BatchStream();

  /// The batch is valid until the next call. Rethrows any error from reading it.
  const Batch& next();

 private:
  class Prefetcher;
  std::unique_ptr<Prefetcher> prefetcher_;
};

/// The number of batches from `position` to the start of `epoch`; 0 if that is behind.
std::int64_t batches_until_epoch(const Dataset& dataset, DataPosition position, std::int64_t epoch);

}  // namespace lockstep::detail::inline libdata

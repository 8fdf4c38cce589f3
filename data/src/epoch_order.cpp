#include "epoch_order.h"

#include <algorithm>

#include "lockstep/detail/permutation.h"

namespace lockstep::detail::inline libdata {

EpochOrder::EpochOrder(const Source& source, std::uint64_t key) {
  const Rows starts = checked_blocks(source);
  const std::int64_t count = std::ssize(starts);
  if (count == 0) {
    buffers_.push_back({.blocks = {{0, source.rows()}}, .end = source.rows(), .key = key});
    return;
  }
  std::vector<std::int64_t> block_order(count);
  permute(block_order, key);
  const std::int64_t buffers = (count - 1) / Source::kBlocksPerBuffer + 1;
  for (std::int64_t index = 0, position = 0; index < buffers; ++index) {
    Buffer buffer{.first = position, .key = threefry(key ^ stream_key("buffer"), index)};
    for (std::int64_t at = index * count / buffers; at < (index + 1) * count / buffers; ++at) {
      const std::int64_t block = block_order[at];
      buffer.blocks.push_back({starts[block], block + 1 < count ? starts[block + 1] : source.rows()});
      position += buffer.blocks.back().end - starts[block];
    }
    buffer.end = position;
    buffers_.push_back(std::move(buffer));
  }
}

void EpochOrder::rows_at(std::int64_t position, std::span<std::int64_t> rows) {
  for (std::int64_t& row : rows) {
    if (position < first_ || position >= first_ + std::ssize(rows_)) {
      fill(std::ranges::upper_bound(buffers_, position, {}, &Buffer::end) - buffers_.begin());
    }
    row = rows_[position++ - first_];
  }
}

void EpochOrder::fill(std::size_t buffer) {
  const auto& [blocks, first, end, key] = buffers_.at(buffer);
  first_ = first;
  rows_.resize(end - first);
  auto next = rows_.begin();
  for (const Block& block : blocks) {
    std::iota(next, next + (block.end - block.first), block.first);
    next += block.end - block.first;
  }
  shuffle(rows_, key);
}

}  // namespace lockstep::detail::inline libdata

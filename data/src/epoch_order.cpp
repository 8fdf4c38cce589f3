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
      const Buffer& buffer = *std::ranges::upper_bound(buffers_, position, {}, &Buffer::end);
      if (buffer.end - buffer.first > kMostListedRows) {
        row = computed_row(buffer, position++);
        continue;
      }
      fill(buffer);
    }
    row = rows_[position++ - first_];
  }
}

std::int64_t EpochOrder::computed_row(const Buffer& buffer, std::int64_t position) {
  std::int64_t index = permuted(position - buffer.first, buffer.end - buffer.first, buffer.key);
  auto block = buffer.blocks.begin();
  for (; index >= block->end - block->first; ++block) index -= block->end - block->first;
  return block->first + index;
}

void EpochOrder::fill(const Buffer& buffer) {
  const auto& [blocks, first, end, key] = buffer;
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

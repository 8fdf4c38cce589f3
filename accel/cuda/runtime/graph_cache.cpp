#include "cuda/runtime/graph_cache.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::size_t kKeptSequences = 32;
constexpr std::size_t kShortestGraph = 4;

}  // namespace

void GraphCache::run(const Sequence& sequence, Gpu& gpu) {
  if (sequence.size() < kShortestGraph) return sequence.issue(gpu);
  if (Entry* const entry = find(sequence)) return replay(*entry, sequence, gpu);
  issue_and_remember(sequence, gpu);
}

void GraphCache::run_together(const Sequence& sequence, Gpu& gpu, const Agreement& agree) {
  Entry* const entry = find(sequence);
  const bool agreed = agree(entry == nullptr ? 0 : 1 + entry->capture);
  if (entry != nullptr && agreed) {
    if (!entry->graph) entry->capture = ++joint_captures_;
    return replay(*entry, sequence, gpu);
  }
  if (entry != nullptr) entries_.pop_front();
  issue_and_remember(sequence, gpu);
}

void GraphCache::forget(std::span<const std::byte> memory) {
  const auto is_inside = [&](Word address) { return address - word(memory.data()) < memory.size(); };
  std::erase_if(entries_, [&](const Entry& entry) { return std::ranges::any_of(entry.key, is_inside); });
}

GraphCache::Entry* GraphCache::find(const Sequence& sequence) {
  const auto found = std::ranges::find(entries_, sequence.key(), &Entry::key);
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return &entries_.front();
}

void GraphCache::issue_and_remember(const Sequence& sequence, Gpu& gpu) {
  if (entries_.size() == kKeptSequences) entries_.pop_back();
  sequence.issue(gpu);
  entries_.push_front({sequence.key()});
}

void GraphCache::replay(Entry& entry, const Sequence& sequence, Gpu& gpu) {
  if (!entry.graph) entry.graph = gpu.capture([&] { sequence.issue_on_branches(gpu); });
  entry.graph();
  ++replays_;
}

}  // namespace lockstep::detail::inline libaccel::cuda

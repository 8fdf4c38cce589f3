#include "cuda/runtime/graph_cache.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::size_t kKeptSequences = 32;
constexpr std::size_t kShortestGraph = 4;

}  // namespace

void Sequence::push(const Task& task, std::span<const Word> words, StreamId stream_id) {
  tasks_.push_back(&task);
  key_.insert(key_.end(), {task.id(), static_cast<Word>(stream_id), words.size()});
  key_.insert(key_.end(), words.begin(), words.end());
}

void Sequence::issue(Gpu& gpu) const {
  std::span<const Word> rest = key_;
  for (const Task* task : tasks_) {
    task->issue(gpu, rest.subspan(3, rest[2]), static_cast<StreamId>(rest[1]));
    rest = rest.subspan(3 + rest[2]);
  }
}

void Sequence::clear() {
  tasks_.clear();
  key_.clear();
}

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
  if (!entry.graph) entry.graph = gpu.capture([&] { sequence.issue(gpu); });
  entry.graph();
  ++replays_;
}

}  // namespace lockstep::detail::inline libaccel::cuda

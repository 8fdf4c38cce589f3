#include "cuda/replayer.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::size_t kKeptSequences = 32;
constexpr std::size_t kShortestGraph = 4;

}  // namespace

void Sequence::push(const Task& task, std::span<const Word> words, Lane lane) {
  tasks_.push_back(&task);
  key_.insert(key_.end(), {task.id(), static_cast<Word>(lane), words.size()});
  key_.insert(key_.end(), words.begin(), words.end());
}

void Sequence::issue(Gpu& gpu) const {
  std::span<const Word> rest = key_;
  for (const Task* task : tasks_) {
    task->issue(gpu, rest.subspan(3, rest[2]), static_cast<Lane>(rest[1]));
    rest = rest.subspan(3 + rest[2]);
  }
}

void Sequence::clear() {
  tasks_.clear();
  key_.clear();
}

void Replayer::run(const Sequence& sequence, Gpu& gpu) {
  if (sequence.size() < kShortestGraph) return sequence.issue(gpu);
  if (Known* const known = find(sequence)) return replay(*known, sequence, gpu);
  issue_and_remember(sequence, gpu);
}

void Replayer::run_together(const Sequence& sequence, Gpu& gpu, const Agreement& agree) {
  Known* const known = find(sequence);
  const bool agreed = agree(known == nullptr ? 0 : 1 + known->capture);
  if (known != nullptr && agreed) {
    if (!known->graph) known->capture = ++joint_captures_;
    return replay(*known, sequence, gpu);
  }
  if (known != nullptr) known_.pop_front();
  issue_and_remember(sequence, gpu);
}

Replayer::Known* Replayer::find(const Sequence& sequence) {
  const auto found = std::ranges::find(known_, sequence.key(), &Known::key);
  if (found == known_.end()) return nullptr;
  known_.splice(known_.begin(), known_, found);
  return &known_.front();
}

void Replayer::issue_and_remember(const Sequence& sequence, Gpu& gpu) {
  if (known_.size() == kKeptSequences) known_.pop_back();
  sequence.issue(gpu);
  known_.push_front({sequence.key()});
}

void Replayer::replay(Known& known, const Sequence& sequence, Gpu& gpu) {
  if (!known.graph) known.graph = gpu.capture([&] { sequence.issue(gpu); });
  known.graph();
  ++replays_;
}

}  // namespace lockstep::detail::inline libaccel::cuda

#include "cuda/runtime/sequence.h"

#include <algorithm>
#include <ranges>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::size_t kLanes = 1 + kBranches;
/// A task waits for any that lies further back on a lane, which keeps the search short.
constexpr std::size_t kDeepestSearch = 32;

bool conflict(std::span<const Access> first, std::span<const Access> second) {
  return first.empty() || second.empty() || std::ranges::any_of(first, [&](const Access& a) {
           return std::ranges::any_of(second, [&](const Access& b) {
             return (a.writes || b.writes) && a.address < b.address + b.bytes &&
                    b.address < a.address + a.bytes;
           });
         });
}

/// Gives each task a lane, and the tasks of other lanes to wait for.
class Schedule {
 public:
  struct Slot {
    std::span<const Access> accesses;
    std::size_t lane = 0;
    std::vector<std::size_t> awaits = {};
    std::array<std::size_t, kLanes> follows = {};  ///< by lane: one past the latest task that is done before
    Word event = 0;                                ///< if another lane waits for the task
  };

  void add(std::span<const Access> accesses) {
    const std::vector<std::size_t> conflicts = latest_conflicts(accesses);
    Slot slot{accesses, accesses.empty() ? 0 : lane_after(conflicts)};
    std::vector<std::size_t>& lane = lanes_[slot.lane];
    if (!lane.empty()) slot.follows = slots_[lane.back()].follows;
    for (const std::size_t earlier : conflicts) {
      Slot& other = slots_[earlier];
      if (slot.follows[other.lane] > earlier) continue;
      if (other.event == 0) other.event = 3 + 2 * events_++;
      slot.awaits.push_back(earlier);
      for (std::size_t at = 0; at < kLanes; ++at)
        slot.follows[at] = std::max(slot.follows[at], other.follows[at]);
    }
    lane.push_back(slots_.size());
    slot.follows[slot.lane] = slots_.size() + 1;
    slots_.push_back(std::move(slot));
  }

  const std::vector<Slot>& slots() const { return slots_; }

 private:
  /// One for each lane at most, the latest first.
  std::vector<std::size_t> latest_conflicts(std::span<const Access> accesses) const {
    std::vector<std::size_t> found;
    for (const std::vector<std::size_t>& lane : lanes_) {
      std::size_t depth = 0;
      for (const std::size_t earlier : std::views::reverse(lane)) {
        if (++depth <= kDeepestSearch && !conflict(slots_[earlier].accesses, accesses)) continue;
        found.push_back(earlier);
        break;
      }
    }
    std::ranges::sort(found, std::greater());
    return found;
  }

  /// A lane that ends in a task to wait for anyway, or else the one that has rested longest.
  std::size_t lane_after(const std::vector<std::size_t>& conflicts) const {
    for (const std::size_t earlier : conflicts) {
      if (lanes_[slots_[earlier].lane].back() == earlier) return slots_[earlier].lane;
    }
    const auto end = [](const std::vector<std::size_t>& lane) { return lane.empty() ? 0 : lane.back() + 1; };
    return std::ranges::min_element(lanes_, {}, end) - lanes_.begin();
  }

  std::vector<Slot> slots_;
  std::array<std::vector<std::size_t>, kLanes> lanes_;
  Word events_ = 0;
};

}  // namespace

void Sequence::push(const Task& task, std::span<const Word> words, StreamId stream_id,
                    std::span<const Access> accesses) {
  key_.insert(key_.end(), {task.id(), static_cast<Word>(stream_id), words.size()});
  entries_.push_back({&task, stream_id, key_.size(), words.size(), accesses_.size(), accesses.size()});
  key_.insert(key_.end(), words.begin(), words.end());
  accesses_.insert(accesses_.end(), accesses.begin(), accesses.end());
}

void Sequence::issue(const Entry& entry, Gpu& gpu, StreamId stream_id) const {
  entry.task->issue(gpu, std::span(key_).subspan(entry.first_word, entry.words), stream_id);
}

void Sequence::issue(Gpu& gpu) const {
  for (const Entry& entry : entries_) issue(entry, gpu, entry.stream_id);
}

void Sequence::issue_on_branches(Gpu& gpu) const {
  Schedule schedule;
  schedule.add({});  // where the branches start
  for (const Entry& entry : entries_) {
    if (entry.stream_id == StreamId::compute)
      schedule.add(std::span(accesses_).subspan(entry.first_access, entry.accesses));
  }
  schedule.add({});  // where they join

  auto slot = schedule.slots().begin();
  const auto take_slot = [&](const Entry* entry) {
    const StreamId stream_id = stream_of_lane(slot->lane);
    for (const std::size_t earlier : slot->awaits) gpu.await(schedule.slots()[earlier].event, stream_id);
    if (entry != nullptr) issue(*entry, gpu, stream_id);
    if (slot->event != 0) gpu.record(slot->event, stream_id);
    ++slot;
  };
  take_slot(nullptr);
  for (const Entry& entry : entries_)
    entry.stream_id == StreamId::compute ? take_slot(&entry) : issue(entry, gpu, entry.stream_id);
  take_slot(nullptr);
}

void Sequence::clear() {
  entries_.clear();
  key_.clear();
  accesses_.clear();
}

}  // namespace lockstep::detail::inline libaccel::cuda

#include "cuda/steps/batching.h"

#include <algorithm>

#include "cuda/steps/loop_groups.h"
#include "lockstep/detail/ops/leaves.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// A kernel that runs earlier holds its results for longer, so most move up by a few launches at most.
constexpr std::size_t kReach = 4;
constexpr std::size_t kNegligibleBytes = 64 << 10;
/// A kernel has the registers of its hungriest routine, which would slow a long one down.
constexpr std::int64_t kMostMixedBlocks = 8192;

class Batcher {
 public:
  explicit Batcher(const Region& region) : region_(region) {}

  void add(Draft draft) {
    const auto is_waiting = [&](const Tensor& input) { return waiting_outputs_.contains(input); };
    if (std::ranges::any_of(draft.step.inputs, is_waiting)) place_waiting();
    if (!draft.may_wait) return place(std::move(draft));
    waiting_outputs_.insert(draft.step.outputs.begin(), draft.step.outputs.end());
    waiting_.push_back(std::move(draft));
  }

  std::vector<Draft> finish() {
    place_waiting();
    std::vector<Draft> all;
    for (std::vector<Draft>& slot : slots_) std::ranges::move(slot, std::back_inserter(all));
    return all;
  }

 private:
  void place_waiting() {
    waiting_outputs_.clear();
    for (Draft& draft : std::exchange(waiting_, {})) place(std::move(draft));
  }

  void place(Draft draft) {
    std::size_t ready = 0;
    for (const Tensor& input : draft.step.inputs)
      ready = std::max(ready, slot_of_.contains(input) ? slot_of_.at(input) : 0);
    const std::size_t slot = draft.is_view() ? ready : slot_to_join(draft, ready).value_or(slots_.size());
    for (const Tensor& output : draft.step.outputs) slot_of_[output] = slot;
    for (const Tensor& input : draft.step.inputs) {
      std::size_t& latest = latest_reader_[without_reshapes(input)];
      if (!draft.is_view()) latest = std::max(latest, slot);
    }
    if (slot == slots_.size()) slots_.emplace_back();
    if (draft.is_view() || slots_[slot].empty()) return slots_[slot].push_back(std::move(draft));
    slots_[slot].front().absorb(std::move(draft));
  }

  /// It prefers a kernel that has the routine already.
  std::optional<std::size_t> slot_to_join(const Draft& draft, std::size_t ready) const {
    if (!draft.is_batchable()) return std::nullopt;
    const Routine& routine = draft.parts().front().routine;
    const auto is_same = [&](const Part& part) { return part.routine.does_the_same_as(routine); };
    std::optional<std::size_t> any;
    for (std::size_t slot = slots_.size() - 1, barrier = std::max(ready, barrier_of(draft)); slot > barrier;
         --slot) {
      const Draft& other = slots_[slot].front();
      if (!other.is_batchable() || !other.has_room_for(draft) || is_fixed(other) != is_fixed(draft)) continue;
      if (std::ranges::any_of(other.parts(), is_same)) return slot;
      if (!any && is_short(other) && is_short(draft)) any = slot;
    }
    return any;
  }

  /// The latest slot that a draft should not move up to.
  std::size_t barrier_of(const Draft& draft) const {
    const auto is_exported = [&](const Tensor& x) { return region_.exported.contains(x); };
    const auto is_variable = [&](const Tensor& x) { return Node::of(x).op_as<StoredValue>() != nullptr; };
    const auto is_negligible = [](const Tensor& x) { return byte_size(type_of(x)) <= kNegligibleBytes; };
    Tensors sources = draft.step.inputs;
    std::ranges::transform(sources, sources.begin(), without_reshapes);
    const bool moves_freely =
        std::ranges::all_of(draft.step.outputs, is_negligible) ||
        std::ranges::all_of(sources, [&](const Tensor& x) { return is_variable(x) || is_exported(x); });
    std::size_t barrier = moves_freely ? 0 : slots_.size() - 1 - std::min(kReach, slots_.size() - 1);
    // A variable is updated in place only after its last reader.
    if (std::ranges::none_of(draft.step.outputs, is_exported)) return barrier;
    for (const Tensor& source : sources) {
      if (is_variable(source) && latest_reader_.contains(source))
        barrier = std::max(barrier, latest_reader_.at(source));
    }
    return barrier;
  }

  static bool is_short(const Draft& draft) {
    return std::ranges::all_of(draft.parts(),
                               [](const Part& part) { return part.blocks <= kMostMixedBlocks; });
  }

  /// Such a step runs once, in the plan's prologue.
  bool is_fixed(const Draft& draft) const {
    return !region_.fixed.empty() &&
           std::ranges::all_of(draft.step.inputs, [&](const Tensor& x) { return region_.fixed.contains(x); });
  }

  const Region& region_;
  /// Each has a kernel, and then the views that wait for it. The first has only views.
  std::vector<std::vector<Draft>> slots_{1};
  std::map<ValueId, std::size_t> slot_of_, latest_reader_;
  std::vector<Draft> waiting_;
  std::set<ValueId> waiting_outputs_;
};

}  // namespace

std::vector<Draft> batch(std::vector<Draft> drafts, const Region& region) {
  if (!region.fuse) return drafts;
  Batcher batcher(region);
  for (Draft& draft : drafts) batcher.add(std::move(draft));
  return batcher.finish();
}

}  // namespace lockstep::detail::inline libaccel::cuda

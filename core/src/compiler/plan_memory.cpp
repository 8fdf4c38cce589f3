#include <algorithm>

#include "compiler/occupancy.h"
#include "compiler/passes.h"
#include "lockstep/detail/ops/leaves.h"

namespace lockstep::detail::inline libcore {
namespace {

/// A kernel on a larger tensor fills the device, and gains nothing from running beside another.
constexpr std::size_t kSmallBytes = std::size_t{32} << 20;

/// A GPU reads longer lines of memory than a CPU.
std::size_t aligned_bytes(const Block& block) {
  const std::int64_t alignment = block.backend->stream().device != nullptr ? 256 : 64;
  return ceil_div(static_cast<std::int64_t>(block.bytes), alignment) * alignment;
}

class MemoryPlanner {
 public:
  MemoryPlanner(const PlacedGraph& placed, const std::vector<PlacedStep>& steps)
      : placed_(placed), steps_(steps) {}

  MemoryPlan run(bool reuse) {
    find_lifetimes();
    for (const Update& update : placed_.graph.updates()) route(update);
    if (reuse) overwrite_dead_inputs();
    assign_offsets(reuse);
    return std::move(plan_);
  }

 private:
  int add(Block block) {
    plan_.blocks.push_back(std::move(block));
    return static_cast<int>(plan_.blocks.size()) - 1;
  }

  Block& block_of(const Tensor& tensor) { return plan_.blocks[plan_.block_of.at(tensor)]; }

  void find_lifetimes() {
    for (const NodePtr& node : placed_.graph.nodes()) {
      if (node->op->kind() != OpKind::leaf) continue;
      const int block =
          add({.backend = placed_.backend_of(*node), .bytes = byte_size(node->types[0]), .leaf = node.get()});
      plan_.block_of[node->output(0)] = block;
      if (const auto* stored = node->op_as<StoredValue>()) old_values_.emplace(stored->key, block);
    }
    const int end = static_cast<int>(steps_.size());
    plan_.scratch_of_step.resize(end);
    for (int at = 0; at < end; ++at) {
      const PlacedStep& step = steps_[at];
      if (!step.kernel) {
        plan_.block_of[step.outputs[0]] = plan_.block_of.at(step.inputs[0]);
        continue;
      }
      for (const Tensor& input : step.inputs) block_of(input).last_step = at;
      for (const Tensor& output : step.outputs) {
        plan_.block_of[output] = add({step.backend, byte_size(type_of(output)), at, at});
      }
      if (step.scratch_bytes > 0) plan_.scratch_of_step[at] = add({step.backend, step.scratch_bytes, at, at});
    }
    for (const Tensor& result : placed_.graph.results()) block_of(result).last_step = end;
    const auto prologue = std::ranges::count(steps_, true, &PlacedStep::once);
    for (Block& block : plan_.blocks)
      block.kept = block.leaf == nullptr && block.first_step < prologue && block.last_step >= prologue;
  }

  /// Whether block `old` is dead by the time that a step writes block `fresh`.
  bool may_overwrite(int old, int fresh) const {
    const int at = plan_.blocks[fresh].first_step;
    if (plan_.blocks[old].last_step != at) return plan_.blocks[old].last_step < at;
    const Step& step = steps_[at];
    for (int input = 0; input < std::ssize(step.inputs); ++input) {
      const auto allows = [&](const InPlace& pair) {
        return pair.input == input && plan_.block_of.at(step.outputs[pair.output]) == fresh;
      };
      if (plan_.block_of.at(step.inputs[input]) == old && std::ranges::none_of(step.in_place, allows)) {
        return false;
      }
    }
    return true;
  }

  void route(const Update& update) {
    const int fresh = plan_.block_of.at(update.value);
    const auto [first, last] = old_values_.equal_range(update.variable);
    const bool direct = plan_.blocks[fresh].in_arena() && std::all_of(first, last, [&](const auto& old) {
                          return may_overwrite(old.second, fresh);
                        });
    if (direct) plan_.blocks[fresh].variable = update.variable;
  }

  /// Lets an output take over the block of an input that dies in its step.
  void overwrite_dead_inputs() {
    for (int at = 0; at < std::ssize(steps_); ++at) {
      for (const InPlace& pair : steps_[at].in_place) {
        const int old = plan_.block_of.at(steps_[at].inputs[pair.input]);
        const int fresh = plan_.block_of.at(steps_[at].outputs[pair.output]);
        const Block& from = plan_.blocks[old];
        const Block& to = plan_.blocks[fresh];
        if (from.in_arena() && to.in_arena() && from.bytes == to.bytes &&
            !in_place_successor_.contains(old) && !heirs_.contains(fresh) && may_overwrite(old, fresh)) {
          in_place_successor_[old] = fresh;
          heirs_.insert(fresh);
        }
      }
    }
  }

  /// Places blocks largest first, each at the lowest offset that is free for its whole live range.
  void assign_offsets(bool reuse) {
    struct LiveRange {
      int block, first_step, last_step;
    };
    const int end = static_cast<int>(steps_.size());
    std::vector<LiveRange> waiting;
    for (int index = 0; index < std::ssize(plan_.blocks); ++index) {
      if (!plan_.blocks[index].in_arena() || heirs_.contains(index)) continue;
      int last = index;
      while (in_place_successor_.contains(last)) last = in_place_successor_[last];
      const Block& block = plan_.blocks[index];
      const int overlap = block.bytes <= kSmallBytes ? block.backend->overlapping_steps() : 0;
      waiting.push_back({index, block.first_step, std::min(plan_.blocks[last].last_step + overlap, end)});
    }
    std::ranges::stable_sort(waiting, std::greater(),
                             [&](const LiveRange& t) { return plan_.blocks[t.block].bytes; });

    std::map<Backend*, Occupancy> arenas;
    for (const LiveRange& range : waiting) {
      Block& block = plan_.blocks[range.block];
      Occupancy& arena = arenas.try_emplace(block.backend, end + 1).first->second;
      block.offset =
          arena.place(aligned_bytes(block), reuse ? range.first_step : 0, reuse ? range.last_step : end);
      std::size_t& size = plan_.arena_bytes[block.backend];
      size = std::max(size, block.offset + aligned_bytes(block));
    }
    for (const auto& [old, fresh] : in_place_successor_)
      plan_.blocks[fresh].offset = plan_.blocks[old].offset;
  }

  const PlacedGraph& placed_;
  const std::vector<PlacedStep>& steps_;
  MemoryPlan plan_;
  std::multimap<std::string, int> old_values_;
  std::map<int, int> in_place_successor_;  ///< from a block to the later one that takes over its memory
  std::set<int> heirs_;
};

}  // namespace

MemoryPlan plan_memory(const PlacedGraph& placed, const std::vector<PlacedStep>& steps, bool reuse) {
  return MemoryPlanner(placed, steps).run(reuse);
}

}  // namespace lockstep::detail::inline libcore

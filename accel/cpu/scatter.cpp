// The gradient of a look-up, summed over grains. Sorting the rows by id keeps the cost from growing with the
// grains.

#include <algorithm>
#include <numeric>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

template <class T>
class ScatterKernel {
 public:
  ScatterKernel(const Node& node, int threads)
      : split_(node.op_as<BatchSum>()->split()),
        grains_(node.op_as<BatchSum>()->grains()),
        subtrees_(node.op_as<BatchSum>()->subtrees()),
        table_rows_(node.types[0].shape[0].size()),
        width_(element_count(dims_of(node.types[0].shape)) / table_rows_),
        ids_(element_count(dims_of(node.inputs[0].shape()))),
        entries_(ids_ * std::ssize(node.inputs) / 2),
        levels_(std::bit_width(static_cast<std::uint64_t>(split_.tree().size))),
        parts_(threads_for((table_rows_ + entries_) * width_, threads)) {}

  std::size_t scratch_bytes() const {
    return entries_ * sizeof(Entry) + (table_rows_ + 2) * sizeof(std::int64_t) +
           parts_ * part_elements() * sizeof(T);
  }

  void operator()(const KernelArgs& args) const {
    auto* const entries = reinterpret_cast<Entry*>(args.scratch);
    auto* const starts = reinterpret_cast<std::int64_t*>(entries + entries_);
    auto* const spare = reinterpret_cast<T*>(starts + table_rows_ + 2);
    // A counting sort, after which the entries of an id begin at its start.
    std::fill_n(starts, table_rows_ + 2, 0);
    for_each_entry(args, [&](std::int64_t id, Entry /*entry*/) { ++starts[id + 2]; });
    std::partial_sum(starts, starts + table_rows_ + 2, starts);
    for_each_entry(args, [&](std::int64_t id, Entry entry) { entries[starts[id + 1]++] = entry; });

    parallel_ranges(table_rows_, parts_, [&](int part, std::int64_t begin, std::int64_t end) {
      for (std::size_t result = 0; result < subtrees_.size(); ++result) {
        const RowRange subtree = subtrees_[result];
        T* const table = args.outputs[result].template as<T>();
        std::fill(table + begin * width_, table + end * width_, T{});
        for (std::int64_t id = begin; id < end; ++id) {
          if (starts[id] == starts[id + 1]) continue;
          const Entries own =
              before(from({entries + starts[id], entries + starts[id + 1]}, subtree.begin), subtree.end);
          sum(subtree, own, table + id * width_, spare + part * part_elements());
        }
      }
    });
  }

 private:
  struct Entry {
    std::int64_t grain;
    const T* row;
  };
  using Entries = std::span<const Entry>;

  static Entries before(Entries entries, std::int64_t grain) {
    return {entries.begin(), std::ranges::lower_bound(entries, grain, {}, &Entry::grain)};
  }
  static Entries from(Entries entries, std::int64_t grain) {
    return entries.subspan(before(entries, grain).size());
  }

  std::int64_t part_elements() const { return levels_ * width_ + 16; }

  void for_each_entry(const KernelArgs& args, const auto& visit) const {
    const RowRange own = split_.rows_in(grains_);
    const std::int64_t per_row = ids_ / own.size();
    for (std::int64_t grain = grains_.begin; grain < grains_.end; ++grain) {
      const RowRange rows = split_.rows_in({grain, grain + 1});
      for (std::size_t source = 0; source < args.inputs.size(); source += 2) {
        for (std::int64_t at = (rows.begin - own.begin) * per_row; at < (rows.end - own.begin) * per_row;
             ++at) {
          const std::int64_t id = args.inputs[source].template as<std::int64_t>()[at];
          if (id < kNoRow || id >= table_rows_)
            reject("found the id ", id, " for a table of ", counted(table_rows_, "row"));
          if (id != kNoRow) visit(id, Entry{grain, args.inputs[source + 1].template as<T>() + at * width_});
        }
      }
    }
  }

  /// An empty half is added too, as it would be on another rank, since that turns -0 into 0.
  void sum(RowRange subtree, Entries entries, T* total, T* spare) const {
    const auto add = [&](const T* row) { std::transform(total, total + width_, row, total, std::plus<T>()); };
    if (subtree.size() == 1 || entries.size() < 2) {
      std::fill_n(total, width_, T{});
      for (const Entry& entry : entries) add(entry.row);
      return;
    }
    const std::int64_t middle = SumTree::middle(subtree);
    sum({subtree.begin, middle}, before(entries, middle), total, spare);
    sum({middle, subtree.end}, from(entries, middle), spare, spare + width_);
    add(spare);
  }

  BatchSplit split_;
  RowRange grains_;
  std::vector<RowRange> subtrees_;
  std::int64_t table_rows_, width_, ids_, entries_, levels_;
  int parts_;
};

}  // namespace

Step scatter_step(const NodePtr& node, int threads) {
  Step step = reference_step(node);
  step.implementation = "C++";
  const auto use = [&](const auto& kernel) {
    step.scratch_bytes = kernel.scratch_bytes();
    step.kernel = kernel;
  };
  node->types[0].dtype == DType::float32 ? use(ScatterKernel<float>(*node, threads))
                                         : use(ScatterKernel<double>(*node, threads));
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu

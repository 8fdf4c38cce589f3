#include "compiler/scan_step.h"

#include <algorithm>

#include "compiler/plan.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "ops/scan_op.h"

namespace lockstep::detail::inline libcore {
namespace {

constexpr std::int64_t kScratchAlignment = 64;

/// A sequence as `rows` runs of `length` slices of `bytes` each.
struct SequenceLayout {
  std::int64_t rows, length, bytes;

  explicit SequenceLayout(const TensorType& sequence) {
    const Dims dims = dims_of(sequence.shape);
    const AxisSplit split = split_around(dims, time_axis(std::ssize(dims)));
    rows = split.outer;
    length = split.extent;
    bytes = split.inner * static_cast<std::int64_t>(size_of(sequence.dtype));
  }

  void read(Backend& backend, const std::byte* sequence, std::int64_t time, std::byte* slice) const {
    backend.copy_rows(sequence + time * bytes, slice, {rows, bytes, length * bytes, bytes});
  }
  void write(Backend& backend, const std::byte* slice, std::int64_t time, std::byte* sequence) const {
    backend.copy_rows(slice, sequence + time * bytes, {rows, bytes, bytes, length * bytes});
  }
};

/// The kernel of a scan. Its scratch holds the body's arena, the state, then a slice of each sequence read.
class ScanKernel {
 public:
  ScanKernel(const Node& node, const std::vector<int>& kept, Target target)
      : op_(*node.op_as<Scan>()),
        backend_(target.device),
        length_(op_.length(types_of(node.inputs))),
        feeds_(node.inputs.size()) {
    Tensors outputs(op_.body->outputs().begin(), op_.body->outputs().begin() + op_.states);
    for (const int index : kept) {
      if (index < op_.states) {
        last_states_.push_back(index);
      } else {
        outputs.push_back(op_.body->outputs()[index]);
        histories_.emplace_back(node.types[index]);
      }
    }
    const Graph body(std::move(outputs));
    std::vector<std::string> names;
    for (std::int64_t index = 0; index < std::ssize(feeds_); ++index) {
      names.push_back(body_input_name(index));
      if (index >= op_.states && !op_.is_sequence(index)) target.fixed.inputs.insert(names.back());
    }
    plan_ = std::make_shared<Plan>(compile(body, 1, target), names, target, nullptr);

    for (const auto& [backend, bytes] : plan_->compiled().memory.arena_bytes) reserve(bytes);
    for (std::int64_t index = 0; index < op_.states; ++index)
      states_.push_back(reserve(byte_size(node.types[index])));
    for (const NodePtr& inner : body.nodes()) {
      const auto* input = inner->op_as<Input>();
      const std::int64_t index = input ? std::ranges::find(names, input->key) - names.begin() : -1;
      if (op_.is_sequence(index))
        slices_.push_back(
            {index, SequenceLayout(type_of(node.inputs[index])), reserve(byte_size(input->type))});
    }
  }

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  std::string summary() const {
    const auto repeated =
        std::ranges::count(report_of(plan_->compiled()).kernels, false, &KernelReport::once);
    return cat(counted(length_, "step"), " of ", counted(repeated, "kernel"));
  }

  std::int64_t launches() const {
    const auto copies = std::ssize(states_) + std::ssize(slices_) + std::ssize(histories_);
    std::int64_t count = std::ssize(states_) + length_ * copies + std::ssize(last_states_);
    for (const KernelReport& kernel : report_of(plan_->compiled()).kernels)
      count += kernel.launches * (kernel.once ? 1 : length_);
    return count;
  }

  void operator()(const KernelArgs& args) {
    std::ranges::transform(args.inputs, feeds_.begin(), &View::data);
    for (const Slice& slice : slices_) feeds_[slice.input] = args.scratch + slice.offset;
    for (std::size_t index = 0; index < states_.size(); ++index)
      feeds_[index] = args.scratch + states_[index];
    keep_state(args.inputs);
    plan_->repeat_prologue();
    const std::span<const View> histories = args.outputs.subspan(last_states_.size());
    for (std::int64_t step = 0; step < length_; ++step) {
      const std::int64_t time = op_.reverse ? length_ - 1 - step : step;
      for (const Slice& slice : slices_)
        slice.timeline.read(*backend_, args.inputs[slice.input].data, time, feeds_[slice.input]);
      const std::span<const View> results = plan_->run_nested(feeds_, args.scratch);
      for (std::size_t at = 0; at < histories_.size(); ++at)
        histories_[at].write(*backend_, results[states_.size() + at].data, time, histories[at].data);
      keep_state(results);
    }
    for (std::size_t at = 0; at < last_states_.size(); ++at)
      backend_->copy(feeds_[last_states_[at]], args.outputs[at].data, args.outputs[at].bytes());
  }

 private:
  struct Slice {
    std::int64_t input;
    SequenceLayout timeline;
    std::size_t offset;
  };

  std::size_t reserve(std::size_t bytes) {
    const std::size_t offset = scratch_bytes_;
    scratch_bytes_ += ceil_div(static_cast<std::int64_t>(bytes), kScratchAlignment) * kScratchAlignment;
    return offset;
  }

  void keep_state(std::span<const View> values) {
    for (std::size_t index = 0; index < states_.size(); ++index)
      backend_->copy(values[index].data, feeds_[index], values[index].bytes());
  }

  Scan op_;
  std::shared_ptr<Backend> backend_;
  std::int64_t length_;
  std::shared_ptr<Plan> plan_;
  std::vector<std::size_t> states_;  ///< the states' offsets in the scratch memory
  std::vector<Slice> slices_;
  std::vector<int> last_states_;  ///< the final states that the step outputs, before its histories
  std::vector<SequenceLayout> histories_;
  std::vector<std::byte*> feeds_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace

Step scan_step(const NodePtr& node, const std::set<ValueId>& read, const std::shared_ptr<Backend>& backend,
               CompileOptions options) {
  Step step{.name = std::string(node->op->name()), .nodes = {node}, .inputs = node->inputs};
  std::vector<int> kept;
  for (int index = 0; index < std::ssize(node->types); ++index) {
    if (!read.contains(node->output(index))) continue;
    kept.push_back(index);
    step.outputs.push_back(node->output(index));
  }
  options.switches.dump_dir.clear();
  options.switches.simplify = false;  // the body was simplified with the graph around it
  ScanKernel kernel(*node, kept, {.device = backend, .host = backend, .options = std::move(options)});
  step.implementation = kernel.summary();
  step.launches = kernel.launches();
  step.scratch_bytes = kernel.scratch_bytes();
  step.kernel = std::move(kernel);
  return step;
}

}  // namespace lockstep::detail::inline libcore

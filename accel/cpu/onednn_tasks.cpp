#include "cpu/onednn_tasks.h"

#include <algorithm>
#include <utility>

#include "cpu/gemm.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {

std::size_t TaskPrimitives::add(const dnnl::primitive_desc& description,
                                const std::array<DnnlArgument, 3>& arguments) {
  const PrimitiveThreads alone(1);
  const dnnl::primitive primitive(description);
  for (int part = 0; part < parts_; ++part) primitives_.emplace_back(primitive, description, arguments);
  const auto bytes = static_cast<std::int64_t>(description.scratchpad_desc().get_size());
  scratch_bytes_ = std::max<std::size_t>(scratch_bytes_, ceil_div(bytes, 64) * 64);
  const std::string name = description.impl_info_str();
  if (implementation_.find(name) == std::string::npos)
    implementation_ += cat(implementation_.empty() ? "oneDNN " : ", ", name);
  return primitives_.size() / parts_ - 1;
}

void TaskPrimitives::run(std::size_t primitive, int part, const std::array<std::byte*, 3>& arguments,
                         std::byte* scratch) {
  primitives_[primitive * parts_ + part].run(arguments, scratch);
}

Step summed_tasks_step(TaskPrimitives primitives, const std::vector<Task>& tasks, const SumOrder& order,
                       std::int64_t floats, int threads) {
  SplitSum split(order, threads, floats);
  int height = 1;
  for (const Subtree& subtree : split.subtrees()) height = std::max(height, stack_height(subtree.addends));
  const std::size_t stack_bytes = (height - 1) * split.stride() * sizeof(float);
  const std::size_t part_bytes = stack_bytes + primitives.scratch_bytes();
  Step step{.implementation = primitives.implementation(),
            .scratch_bytes = split.parts() * part_bytes + split.scratch_floats() * sizeof(float)};
  step.kernel = [=, primitives = std::move(primitives),
                 split = std::move(split)](const KernelArgs& args) mutable {
    const auto compute = [&](int part, std::size_t index, float* sum) {
      std::byte* const scratch = args.scratch + part * part_bytes;
      const auto sum_at = [&](int level) {
        return level == 0 ? sum : reinterpret_cast<float*>(scratch) + (level - 1) * split.stride();
      };
      const Subtree& subtree = split.subtrees()[index];
      const Task* task = &tasks[subtree.first];
      int level = 0;
      for (const Addend& addend : subtree.addends) {
        const std::span operands = args.inputs.subspan(2 * addend.source, 2);
        primitives.run(task->primitive, part,
                       {operands[0].data + task->offsets[0], operands[1].data + task->offsets[1],
                        reinterpret_cast<std::byte*>(sum_at(level))},
                       scratch + stack_bytes);
        for (int merge = 0; merge < addend.merges; ++merge, --level)
          add_block({sum_at(level), 1, floats, 0}, sum_at(level - 1), 0);
        ++level;
        ++task;
      }
    };
    split.run(args.outputs[0].as<float>(),
              reinterpret_cast<float*>(args.scratch + split.parts() * part_bytes), compute);
  };
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu

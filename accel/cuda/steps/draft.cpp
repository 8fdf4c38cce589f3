#include "cuda/steps/draft.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// Every GPU takes 4 kB of arguments. Tables come in few sizes, so that equal kernels are compiled once.
constexpr std::size_t kMostWords = 512, kFewWords = 64;
constexpr std::int64_t kMostBlocks = std::int64_t{1} << 30;

/// Gives a launch of generated code its task and its arguments.
void assemble(Launch& launch, KernelLibrary& kernels) {
  const std::vector<Part> parts = std::move(launch.parts);
  std::vector<Argument> table = {number(std::ssize(parts))}, arguments;
  std::vector<Routine> routines;
  std::int64_t blocks = 0;
  for (const Part& part : parts) {
    const auto is_same = [&](const Routine& other) { return other.does_the_same_as(part.routine); };
    const std::int64_t index = std::ranges::find_if(routines, is_same) - routines.begin();
    if (index == std::ssize(routines)) routines.push_back(part.routine);
    table.push_back(number(blocks | index << 32 | (1 + std::ssize(parts) + std::ssize(arguments)) << 48));
    arguments.insert(arguments.end(), part.arguments.begin(), part.arguments.end());
    blocks += part.blocks;
  }
  if (parts.size() == 1) {
    launch.task = kernels.add(routines.front());
  } else {
    arguments.insert(arguments.begin(), table.begin(), table.end());
    arguments.resize(arguments.size() <= kFewWords ? kFewWords : kMostWords, number(0));
    launch.task = kernels.add(routines, arguments.size());
  }
  launch.arguments = std::move(arguments);
  launch.arguments.insert(launch.arguments.begin(), number(blocks));
}

/// Queues a step's launches.
class Launcher {
 public:
  Launcher(std::shared_ptr<Device> device, std::vector<Launch> launches, const Step& step)
      : device_(std::move(device)), launches_(std::move(launches)), scratch_bytes_(step.scratch_bytes) {
    const std::string& layer = Node::of(step.outputs.front()).origin.layer;
    label_ =
        cat("the kernel '", step.name, "' (", step.implementation, ')', layer.empty() ? "" : " of " + layer);
  }

  void operator()(const KernelArgs& args) {
    Queue& queue = *device_->queue();
    if (queue.uses_graphs()) return push(args, queue);
    queue.wait();
    push(args, queue);
    try {
      queue.wait();
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      fail(label_, " has failed: ", error.what());
    }
  }

 private:
  void push(const KernelArgs& args, Queue& queue) {
    for (const Launch& launch : launches_) {
      words_.clear();
      accesses_.clear();
      for (const Argument& argument : launch.arguments) words_.push_back(resolve(argument, args, queue));
      if (launch.task) {
        queue.push(*launch.task, words_, StreamId::compute, accesses_);
      } else {
        queue.copy(address(words_[0]), address(words_[1]), {1, static_cast<std::int64_t>(words_[2])});
      }
    }
  }

  Word resolve(const Argument& argument, const KernelArgs& args, Queue& queue) {
    const auto accessed = [&](const std::byte* data, std::size_t bytes, bool writes) {
      return accesses_.emplace_back(word(data), bytes, writes).address;
    };
    const auto at = static_cast<std::size_t>(argument.value);
    switch (argument.kind) {
      case Argument::Kind::input: return accessed(args.inputs[at].data, args.inputs[at].bytes(), false);
      case Argument::Kind::output: return accessed(args.outputs[at].data, args.outputs[at].bytes(), true);
      case Argument::Kind::scratch:
        return (accessed(args.scratch, scratch_bytes_, true) + kScratchAlignment - 1) / kScratchAlignment *
                   kScratchAlignment +
               at;
      case Argument::Kind::counters: {
        const std::span<std::byte> counters = queue.counters(argument.value);
        return accessed(counters.data(), counters.size(), true);
      }
      case Argument::Kind::bad_id_report: return word(queue.bad_id_report());
      case Argument::Kind::number: break;
    }
    return word(argument.value);
  }

  std::shared_ptr<Device> device_;
  std::vector<Launch> launches_;
  std::size_t scratch_bytes_;
  std::string label_;
  std::vector<Word> words_;
  std::vector<Access> accesses_;
};

}  // namespace

bool Draft::has_room_for(const Draft& other) const {
  std::size_t words = 1;
  std::int64_t blocks = 0;
  for (const Draft* draft : {this, &other}) {
    for (const Part& part : draft->parts()) {
      words += 1 + part.arguments.size();
      blocks += part.blocks;
    }
  }
  return words <= kMostWords && blocks <= kMostBlocks;
}

// An input that both read is listed twice, so the plan lets neither part write over it.
void Draft::absorb(Draft other) {
  const auto inputs = static_cast<int>(step.inputs.size()), outputs = static_cast<int>(step.outputs.size());
  for (Part& part : other.launches.front().parts) {
    for (Argument& argument : part.arguments) {
      if (argument.kind == Argument::Kind::input) argument.value += inputs;
      if (argument.kind == Argument::Kind::output) argument.value += outputs;
      if (argument.kind == Argument::Kind::scratch)
        argument.value += static_cast<std::int64_t>(step.scratch_bytes);
    }
    launches.front().parts.push_back(std::move(part));
  }
  for (const InPlace& pair : other.step.in_place)
    step.in_place.push_back({inputs + pair.input, outputs + pair.output});
  step.scratch_bytes += other.step.scratch_bytes;
  std::ranges::move(other.step.inputs, std::back_inserter(step.inputs));
  std::ranges::move(other.step.outputs, std::back_inserter(step.outputs));
  std::ranges::move(other.step.nodes, std::back_inserter(step.nodes));
}

Step Draft::finish(const std::shared_ptr<Device>& device) && {
  if (is_complete) return std::move(step);
  if (is_batchable() && parts().size() > 1) step.name += cat(" and ", parts().size() - 1, " more");
  if (step.scratch_bytes > 0) step.scratch_bytes += kScratchAlignment;  // the arena aligns to less
  for (Launch& launch : launches) {
    if (!launch.parts.empty()) assemble(launch, device->kernels());
  }
  step.launches = std::ssize(launches);
  step.kernel = Launcher(device, std::move(launches), step);
  return std::move(step);
}

}  // namespace lockstep::detail::inline libaccel::cuda

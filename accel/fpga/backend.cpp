#include "fpga/backend.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <mutex>

#include "fpga/driver.h"
#include "fpga/routine.h"
#include "fpga/simulation.h"
#include "fpga/xrt.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::fpga {
namespace {

/// The kernel's offsets within a tensor have 32 bits.
constexpr std::int64_t kMaxWords = std::numeric_limits<std::uint32_t>::max();

std::optional<Routine> routine_for(const Node& node) {
  const auto fits = [](const TensorType& type) {
    return type.dtype == DType::float32 && element_count(dims_of(type.shape)) <= kMaxWords;
  };
  if (!std::ranges::all_of(node.types, fits) || !std::ranges::all_of(types_of(node.inputs), fits))
    return std::nullopt;
  std::optional<Routine> routine = product_routine(node);
  if (routine && routine->scratch_words > kMaxWords) return std::nullopt;
  return routine ? routine : vector_routine(node);
}

/// `memory` is in the order of Slot.
void submit(Driver& driver, const Routine& routine, const std::array<const std::byte*, 4>& memory) {
  const auto of = [&](Slot slot) { return memory[static_cast<std::size_t>(slot)]; };
  for (const auto& [command, slots] : routine.instructions())
    driver.submit(command, {of(slots[0]), of(slots[1]), of(slots[2])});
}

/// Opens the device when it is first used, so that a step can be explained without it.
class LazyDriver {
 public:
  explicit LazyDriver(std::function<std::shared_ptr<Driver>()> open) : open_(std::move(open)) {}

  Driver& get() {
    const std::scoped_lock lock(mutex_);
    if (!driver_) driver_ = open_();
    return *driver_;
  }

 private:
  std::function<std::shared_ptr<Driver>()> open_;
  std::mutex mutex_;
  std::shared_ptr<Driver> driver_;
};

class FpgaBackend final : public Backend {
 public:
  FpgaBackend(std::string_view name, std::shared_ptr<LazyDriver> driver)
      : name_(name), driver_(std::move(driver)) {}

  std::string name() const override { return name_; }
  bool supports(const Node& node) const override { return routine_for(node).has_value(); }

  std::vector<Step> lower(const Region& region) override {
    std::vector<Step> steps;
    steps.reserve(region.nodes.size());
    for (const NodePtr& node : region.nodes)
      steps.push_back(node->op->kind() == OpKind::view ? reference_step(node) : step_of(node));
    return steps;
  }

  std::string probe() override {
    driver_->get();
    return {};
  }

  Buffer allocate(std::size_t bytes) override {
    return {driver_->get().allocate(bytes),
            [driver = driver_](std::byte* memory) { driver->get().release(memory); }};
  }
  void upload(std::span<const std::byte> host, std::byte* device) override {
    driver_->get().upload(host, device);
  }
  void download(const std::byte* device, std::span<std::byte> host) override {
    driver_->get().download(device, host);
  }

  void copy(const std::byte* from, std::byte* to, std::size_t bytes) override {
    const std::size_t words = bytes / sizeof(float);
    const std::uint32_t rows = to_uint32(words / kTile);
    const std::size_t in_rows = std::size_t{rows} * kTile * sizeof(float);
    driver_->get().submit(
        {.opcode = Opcode::copy, .m = rows, .n = kTile, .a = {.stride = kTile}, .c = {.stride = kTile}},
        {from, nullptr, to});
    driver_->get().submit({.opcode = Opcode::copy, .n = to_uint32(words % kTile)},
                          {from + in_rows, nullptr, to + in_rows});
    // The kernel moves whole words only.
    std::array<std::byte, sizeof(float)> word{};
    const std::span rest = std::span(word).first(bytes % sizeof(float));
    download(from + words * sizeof(float), rest);
    upload(rest, to + words * sizeof(float));
  }

  std::string activity() const override {
    const Counters counters = driver_->get().counters();
    if (counters.commands == 0) return "";
    std::string text = cat(counters.cycles, " cycles for ", counted(counters.commands, "command"));
    if (counters.gemm_cycles == 0) return text;
    return cat(text, "; ", counted(counters.gemms, "GEMM"), " took ", counters.gemm_cycles,
               " of them, with the ", counters.array_size, 'x', counters.array_size, " array ",
               std::floor(1000 * counters.utilisation()) / 10, "% busy");
  }

 private:
  Step step_of(const NodePtr& node) const {
    const Routine routine = routine_for(*node).value();
    Step step{.name = std::string(node->op->name()),
              .implementation = routine.unit,
              .nodes = {node},
              .inputs = node->inputs,
              .outputs = node->outputs(),
              .scratch_bytes = routine.scratch_words * sizeof(float)};
    step.kernel = [driver = driver_, routine](const KernelArgs& args) {
      fpga::submit(driver->get(), routine,
                   {args.inputs.front().data, args.inputs.back().data, args.outputs[0].data, args.scratch});
    };
    for (int input = 0; routine.in_place && input < std::ssize(node->inputs); ++input) {
      if (type_of(node->inputs[input]) == node->types[0]) step.in_place.push_back({input, 0});
    }
    return step;
  }

  std::string name_;
  std::shared_ptr<LazyDriver> driver_;
};

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

}  // namespace

std::shared_ptr<Backend> make_backend(std::string_view name) {
  std::string_view rest = name;
  bool known = remove_prefix(rest, "fpga");
  const bool simulated = remove_prefix(rest, ":sim");
  std::optional<unsigned> index;
  if (remove_prefix(rest, ":")) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), index.emplace());
    known = known && error == std::errc() && rest == cat(*index);
    rest.remove_prefix(end - rest.data());
  }
  if (!known || !rest.empty())
    reject("unknown device '", name, "'; expected fpga, fpga:N, fpga:sim or fpga:sim:N");
  return std::make_shared<FpgaBackend>(
      name, std::make_shared<LazyDriver>([=, title = std::string(name)] {
        return simulated ? std::make_shared<Driver>(title, simulate(find_simulator())) : open_board(index);
      }));
}

}  // namespace lockstep::detail::inline libaccel::fpga

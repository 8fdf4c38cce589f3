#include "compiler/plan.h"

#include <algorithm>
#include <chrono>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep::detail::inline libcore {
namespace {

bool has_work(const Step& step) {
  const auto is_collective = [](const NodePtr& node) { return node->op->kind() == OpKind::collective; };
  const auto has_elements = [](const Tensor& output) { return byte_size(type_of(output)) > 0; };
  return step.kernel &&
         (std::ranges::any_of(step.outputs, has_elements) || std::ranges::any_of(step.nodes, is_collective));
}

class BackendGuard {
 public:
  explicit BackendGuard(std::span<Backend* const> backends) : backends_(backends) {
    for (Backend* backend : backends_) backend->enter();
  }
  BackendGuard(const BackendGuard&) = delete;
  BackendGuard& operator=(const BackendGuard&) = delete;
  ~BackendGuard() {
    for (Backend* backend : backends_) backend->leave();
  }

 private:
  std::span<Backend* const> backends_;
};

}  // namespace

std::int64_t KernelTime::now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::byte* Arenas::reserve(Backend* backend, std::size_t bytes) {
  auto& [memory, size] = arenas_[backend];
  if (!memory || size < bytes) {
    memory.reset();
    memory = backend->allocate(bytes);
    size = bytes;
  }
  return memory.get();
}

Plan::Plan(Compiled compiled, const std::vector<std::string>& inputs, const Target& target,
           std::shared_ptr<VariableStore> variables)
    : compiled_(std::move(compiled)),
      variables_(std::move(variables)),
      backends_{target.device.get()},
      addresses_(compiled_.memory.blocks.size()) {
  if (target.host != target.device) backends_.push_back(target.host.get());
  for (const PlacedStep& step : compiled_.steps) {
    if (std::ranges::find(backends_, step.backend) == backends_.end()) backends_.push_back(step.backend);
  }

  for (std::size_t at = 0, kernels = 0; at < compiled_.steps.size(); ++at) {
    const PlacedStep& step = compiled_.steps[at];
    if (step.kernel) ++kernels;
    if (!has_work(step)) continue;
    launches_.push_back({&step, kernels - 1, add_views(step.inputs), compiled_.memory.scratch_of_step[at]});
    add_views(step.outputs);
    if (step.once) ++prologue_;
  }
  first_output_ = add_views(compiled_.placed.graph.outputs());
  for (std::size_t at = 0; at < views_.size(); ++at) views_[at].dims = view_dims_[at];

  for (int block = 0; block < std::ssize(addresses_); ++block) {
    const Node* leaf = compiled_.memory.blocks[block].leaf;
    const Input* input = leaf ? leaf->op_as<Input>() : nullptr;
    if (!input) continue;
    const auto name = std::ranges::find(inputs, input->key);
    if (name == inputs.end()) reject("the model reads the input '", input->key, "', which was not given");
    feeds_.push_back({block, static_cast<std::size_t>(name - inputs.begin())});
  }
}

std::size_t Plan::add_views(const Tensors& tensors) {
  for (const Tensor& tensor : tensors) {
    views_.push_back({.dtype = tensor.dtype()});
    view_dims_.push_back(dims_of(tensor.shape()));
    view_blocks_.push_back(compiled_.memory.block_of.at(tensor));
  }
  return views_.size() - tensors.size();
}

// Deferred until the first prepare(), so that a plan can be explained without memory or variables.
void Plan::bind_persistent_memory() {
  for (std::size_t index = 0; index < addresses_.size(); ++index) {
    const Block& block = compiled_.memory.blocks[index];
    if (block.kept) addresses_[index] = own_memory_.emplace_back(block.backend->allocate(block.bytes)).get();
    if (!block.leaf) continue;
    if (const auto* stored = block.leaf->op_as<StoredValue>()) {
      addresses_[index] = variables_->address_as(stored->key, stored->type);
    } else if (const auto* constant = block.leaf->op_as<Constant>()) {
      addresses_[index] = own_memory_.emplace_back(block.backend->allocate(block.bytes)).get();
      block.backend->upload(constant->value.bytes(), addresses_[index]);
    }
  }
  copies_.clear();
  for (const Update& update : compiled_.placed.graph.updates()) {
    const int block = compiled_.memory.block_of.at(update.value);
    std::byte* address = variables_->address_as(update.variable, type_of(update.value));
    if (compiled_.memory.blocks[block].variable == update.variable) {
      addresses_[block] = address;
    } else {
      copies_.push_back({block, address});
    }
  }
  bound_ = true;
}

void Plan::bind_arena(const Backend* backend, std::byte* arena) {
  const std::vector<Block>& blocks = compiled_.memory.blocks;
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    if (blocks[index].backend == backend && blocks[index].in_arena())
      addresses_[index] = arena + blocks[index].offset;
  }
}

void Plan::bind_feeds(std::span<const Array* const> feeds) {
  for (const Feed& feed : feeds_) {
    const Array& value = *feeds[feed.index];
    const Node& leaf = *compiled_.memory.blocks[feed.block].leaf;
    const TensorType& type = leaf.types[0];
    if (value.dtype() != type.dtype || !std::ranges::equal(value.dims(), type.shape, {}, {}, &Dim::size)) {
      reject("the input '", leaf.op_as<Input>()->key, "' is ", value.dtype(), ' ', value.dims(),
             ", expected ", type);
    }
    addresses_[feed.block] = view_of(value).data;
  }
}

void Plan::prepare(Arenas& arenas) {
  if (!bound_) bind_persistent_memory();
  for (const auto& [backend, bytes] : compiled_.memory.arena_bytes) arenas.reserve(backend, bytes);
}

std::span<const View> Plan::run(std::span<const Array* const> feeds, Arenas& arenas,
                                Communicator* communicator, const RunHooks& hooks) {
  prepare(arenas);
  for (const auto& [backend, bytes] : compiled_.memory.arena_bytes)
    bind_arena(backend, arenas.reserve(backend, bytes));
  bind_feeds(feeds);
  const BackendGuard entered(backends_);
  Exchange* const exchange = communicator != nullptr ? communicator->exchange() : nullptr;
  const auto complete = [&] {
    const std::span<const View> outputs = launch_all(communicator, hooks.times);
    if (Backend& device = *backends_.front(); hooks.meanwhile && device.stream().device != nullptr) {
      device.submit();
      hooks.meanwhile();
    }
    for (Backend* backend : backends_) backend->wait();
    return outputs;
  };
  if (exchange == nullptr) return complete();
  // Between steps any rank may read any variable, so shares change only while all are in the step.
  if (compiled_.writes_shared_memory) exchange->barrier_on_host();
  try {
    const std::span<const View> outputs = complete();
    if (compiled_.writes_shared_memory) exchange->barrier_on_host();
    return outputs;
  } catch (...) {
    exchange->abandon();
    throw;
  }
}

std::span<const View> Plan::run_nested(std::span<std::byte* const> feeds, std::byte* arena) {
  if (!bound_) bind_persistent_memory();
  bind_arena(backends_.front(), arena);
  for (const Feed& feed : feeds_) addresses_[feed.block] = feeds[feed.index];
  return launch_all(nullptr, nullptr);
}

std::span<const View> Plan::launch_all(Communicator* communicator, std::vector<KernelTime>* times) {
  for (std::size_t at = 0; at < views_.size(); ++at) views_[at].data = addresses_[view_blocks_[at]];
  const std::span<const View> views = views_;
  for (const auto& [step, kernel, first_view, scratch] : std::span(launches_).subspan(first_launch_)) {
    const std::int64_t start = times ? KernelTime::now() : 0;
    step->kernel({.inputs = views.subspan(first_view, step->inputs.size()),
                  .outputs = views.subspan(first_view + step->inputs.size(), step->outputs.size()),
                  .scratch = scratch ? addresses_[*scratch] : nullptr,
                  .communicator = communicator,
                  .stream = step->backend->stream()});
    if (!times) continue;
    step->backend->wait();
    times->push_back({kernel, start, KernelTime::now()});
  }
  first_launch_ = prologue_;
  for (const CopyToStore& copy : copies_) {
    const Block& block = compiled_.memory.blocks[copy.block];
    block.backend->copy(addresses_[copy.block], copy.address, block.bytes);
  }
  return views.subspan(first_output_, compiled_.outputs);
}

}  // namespace lockstep::detail::inline libcore

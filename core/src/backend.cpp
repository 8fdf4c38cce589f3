#include "lockstep/detail/backend.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  bool supports(const Node& node) const override { return node.op->kind() != OpKind::fused; }

  std::vector<Step> lower(const Region& region) override {
    std::vector<Step> steps;
    steps.reserve(region.nodes.size());
    for (const NodePtr& node : region.nodes) steps.push_back(reference_step(node));
    return steps;
  }
};

}  // namespace

Buffer Backend::allocate(std::size_t bytes) {
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max(bytes, kCacheLine)) != 0) {
    fail("out of memory: cannot allocate ", bytes_text(static_cast<std::int64_t>(bytes)), " on ", name());
  }
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(memory), [](std::byte* data) { std::free(data); }};
}

void Backend::upload(std::span<const std::byte> host, std::byte* device) { std::ranges::copy(host, device); }

void Backend::download(const std::byte* device, std::span<std::byte> host) {
  std::copy_n(device, host.size(), host.begin());
}

void Backend::copy(const std::byte* from, std::byte* to, std::size_t bytes) { std::copy_n(from, bytes, to); }

void Backend::copy_rows(const std::byte* from, std::byte* to, const StridedRows& rows) {
  for (std::int64_t row = 0; row < rows.count; ++row)
    copy(from + row * rows.from_stride, to + row * rows.to_stride, rows.bytes);
}

void Stream::copy(const std::byte* from, std::byte* to, std::size_t bytes) const {
  if (from == to) return;
  if (device != nullptr) return device->copy(from, to, bytes);
  std::copy_n(from, bytes, to);
}

Step reference_step(const NodePtr& node) {
  const OpPtr& op = node->op;
  Step step{.name = std::string(op->name()),
            .implementation = op->kind() == OpKind::collective ? "communicator" : "reference",
            .nodes = {node},
            .inputs = node->inputs,
            .outputs = node->outputs()};
  if (op->kind() != OpKind::view) step.kernel = [op](const KernelArgs& args) { op->evaluate(args); };
  if (op->evaluates_in_place()) step.in_place = {{0, 0}};
  return step;
}

Tensor private_buffer(std::size_t bytes) {
  return private_buffer({DType::uint8, {static_cast<std::int64_t>(bytes)}});
}

Tensor private_buffer(const TensorType& type) { return input("private", type); }

std::shared_ptr<Backend> make_reference_backend() { return std::make_shared<ReferenceBackend>(); }

}  // namespace lockstep::detail::inline libcore

#include "ops/exchanges.h"

#include <algorithm>
#include <numeric>

#include "lockstep/detail/exchange.h"
#include "ops/common.h"
#include "ops/transfers.h"

namespace lockstep::detail::inline libcore {
namespace {

Exchange& exchange_of(const KernelArgs& args) {
  Exchange* exchange = args.communicator->exchange();
  if (exchange == nullptr) fail("a plan was compiled for an exchange that its communicator lacks");
  return *exchange;
}

Types vector_types(DType dtype, const Dims& lengths) {
  Types types;
  for (const std::int64_t length : lengths) types.push_back({dtype, {length}});
  return types;
}

/// Inputs and outputs: all the terms of one tensor, then those of the next.
struct SumOnHost final : OpOf<SumOnHost, Collective> {
  static constexpr std::string_view kName = "sum_on_host";
  Dims shares;
  std::int64_t addends = 0, own_terms = 1, host_terms = 1;
  static void fields(auto& op, const auto& visit) {
    visit("shares", op.shares);
    visit("addends", op.addends);
    visit("own_terms", op.own_terms);
    visit("host_terms", op.host_terms);
  }

  Types infer(const Types& inputs) const override { return vector_types(inputs[0].dtype, shares); }
  void evaluate(const KernelArgs& args) const override {
    // Kept, so that a step allocates nothing.
    thread_local std::vector<std::byte*> addresses;
    thread_local std::vector<HostSum> tensors;
    addresses.resize(args.inputs.size() + args.outputs.size());
    const std::span terms = std::span(addresses).first(args.inputs.size());
    const std::span sums = std::span(addresses).last(args.outputs.size());
    std::ranges::transform(args.inputs, terms.begin(), &View::data);
    std::ranges::transform(args.outputs, sums.begin(), &View::data);
    tensors.clear();
    for (std::int64_t at = 0; at * own_terms < std::ssize(terms); ++at) {
      tensors.push_back({terms.subspan(at * own_terms, own_terms), sums.subspan(at * host_terms, host_terms),
                         args.inputs[at * own_terms].size()});
    }
    exchange_of(args).sum_on_host(tensors, args.inputs[0].dtype, {addends});
  }
};

struct GatherOnHost final : OpOf<GatherOnHost, Collective> {
  static constexpr std::string_view kName = "gather_on_host";
  Shape shape;
  static void fields(auto& op, const auto& visit) { visit("shape", op.shape); }

  Types infer(const Types& inputs) const override { return {{inputs[0].dtype, shape}}; }
  void evaluate(const KernelArgs& args) const override {
    const SharedTensor tensor{args.outputs[0].data, args.inputs[0].data, args.outputs[0].size()};
    exchange_of(args).gather_on_host({&tensor, 1}, args.inputs[0].dtype);
  }
};

struct StartSum final : OpOf<StartSum, Collective> {
  static constexpr std::string_view kName = "start_sum";
  bool bfloat16 = false;
  std::int64_t addends = 0, terms = 1;
  static void fields(auto& op, const auto& visit) {
    visit("bfloat16", op.bfloat16);
    visit("addends", op.addends);
    visit("terms", op.terms);
  }

  Types infer(const Types& inputs) const override {
    std::int64_t count = 0;
    for (const TensorType& part : inputs) count += elements_of(part.shape);
    return {{DType::float32, {count}}};
  }
  bool evaluates_in_place() const override { return true; }
  void evaluate(const KernelArgs& args) const override {
    const View& packed = args.outputs[0];
    std::byte* place = packed.data;
    for (const View& part : args.inputs) {
      args.stream.copy(part.data, place, part.bytes());
      place += part.bytes();
    }
    exchange_of(args).start_sum(packed.as<float>(), packed.size() / terms, {addends}, bfloat16, args.stream);
  }
};

struct StartGather final : OpOf<StartGather, Collective> {
  static constexpr std::string_view kName = "start_gather";
  Dims bytes;
  static void fields(auto& op, const auto& visit) { visit("bytes", op.bytes); }

  Types infer(const Types& inputs) const override {
    const auto width = static_cast<std::int64_t>(size_of(inputs[0].dtype));
    return {{inputs[0].dtype, {std::reduce(bytes.begin(), bytes.end()) / width}}};
  }
  void evaluate(const KernelArgs& args) const override {
    std::byte* const all = args.outputs[0].data;
    const std::int64_t before = std::reduce(bytes.begin(), bytes.begin() + args.communicator->rank().index);
    args.stream.copy(args.inputs[0].data, all + before, args.inputs[0].bytes());
    exchange_of(args).start_gather(all, bytes, args.stream);
  }
};

struct Finish final : OpOf<Finish, Collective> {
  static constexpr std::string_view kName = "finish";
  Dims sizes;
  static void fields(auto& op, const auto& visit) { visit("sizes", op.sizes); }

  Types infer(const Types& inputs) const override { return vector_types(inputs[0].dtype, sizes); }
  bool evaluates_in_place() const override { return true; }
  void evaluate(const KernelArgs& args) const override {
    exchange_of(args).finish(args.stream);
    const std::byte* place = args.inputs[0].data;
    for (const View& part : args.outputs) {
      args.stream.copy(place, part.data, part.bytes());
      place += part.bytes();
    }
  }
};

/// Inputs: the variables, then a share of each.
struct Publish final : OpOf<Publish, Collective> {
  static constexpr std::string_view kName = "publish";

  Types infer(const Types& /*inputs*/) const override { return {{DType::uint8, {0}}}; }
  void evaluate(const KernelArgs& args) const override {
    Exchange& exchange = exchange_of(args);
    exchange.barrier_on_host();
    for (std::size_t at = 0, count = args.inputs.size() / 2; at < count; ++at) {
      const View& variable = args.inputs[at];
      const View& share = args.inputs[count + at];
      const std::int64_t first = share_of(variable.size(), exchange.placement().on_host).begin;
      std::copy_n(share.data, share.bytes(), variable.data + first * size_of(share.dtype));
    }
    exchange.barrier_on_host();
  }
};

}  // namespace

std::vector<Tensors> sum_on_host(const std::vector<Tensors>& tensors, SumTree tree,
                                 const Placement& placement) {
  const auto op = std::make_shared<SumOnHost>();
  op->addends = tree.size;
  op->own_terms = std::ssize(tensors.front());
  op->host_terms = std::max<std::int64_t>(placement.host_terms(tree, placement.host.index), 1);
  Tensors inputs;
  for (const Tensors& terms : tensors) {
    inputs.insert(inputs.end(), terms.begin(), terms.end());
    op->shares.insert(op->shares.end(), op->host_terms,
                      share_of(elements_of(terms.front().shape()), placement.on_host).size());
  }
  const Tensors outputs = detail::apply(op, std::move(inputs));
  std::vector<Tensors> sums;
  for (auto first = outputs.begin(); first != outputs.end(); first += op->host_terms)
    sums.emplace_back(first, first + op->host_terms);
  return sums;
}

Tensor gather_on_host(const Tensor& share, const Shape& shape) {
  GatherOnHost op;
  op.shape = shape;
  return apply_one(std::move(op), {share});
}

Tensor start_sum(const std::vector<Tensors>& parts, SumTree tree, bool bfloat16) {
  StartSum op;
  op.bfloat16 = bfloat16;
  op.addends = tree.size;
  op.terms = std::ssize(parts.front());
  return apply_one(op, term_by_term(parts));
}

Tensor start_gather(const Tensor& x, const Dims& rows) {
  const auto row =
      static_cast<std::int64_t>(byte_size({x.dtype(), {x.shape().begin() + 1, x.shape().end()}}));
  StartGather op;
  for (const std::int64_t count : rows) op.bytes.push_back(count * row);
  return apply_one(std::move(op), {x});
}

Tensors finish(const Tensor& started, const std::vector<Shape>& shapes) {
  const auto op = std::make_shared<Finish>();
  for (const Shape& shape : shapes) op->sizes.push_back(elements_of(shape));
  Tensors parts = detail::apply(op, {started});
  for (std::size_t at = 0; at < parts.size(); ++at) parts[at] = reshape(parts[at], shapes[at]);
  return parts;
}

Tensor publish(const Tensors& variables, const Tensors& shares) {
  Tensors inputs = variables;
  inputs.insert(inputs.end(), shares.begin(), shares.end());
  return apply_one(Publish(), std::move(inputs));
}

bool is_publication(const Node& node) { return node.op_as<Publish>() != nullptr; }

std::optional<std::int64_t> bytes_contributed(const Node& collective) {
  if (collective.op_as<Finish>()) return std::nullopt;
  const std::span inputs = collective.inputs;
  std::size_t bytes = 0;
  for (const Tensor& input : inputs.subspan(is_publication(collective) ? inputs.size() / 2 : 0))
    bytes += byte_size(type_of(input));
  const auto* sum = collective.op_as<StartSum>();
  return sum != nullptr && sum->bfloat16 ? bytes / 2 : bytes;
}

}  // namespace lockstep::detail::inline libcore

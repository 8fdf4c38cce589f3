#include "ops/transfers.h"

#include <numeric>

namespace lockstep::detail::inline libcore {
namespace {

struct AllReduce final : OpOf<AllReduce, Collective> {
  static constexpr std::string_view kName = "all_reduce";
  std::int64_t combiner = 0, addends = 0, terms = 1;
  static void fields(auto& op, const auto& visit) {
    visit("combiner", op.combiner);
    visit("addends", op.addends);
    visit("terms", op.terms);
  }

  Types infer(const Types& inputs) const override {
    return {inputs.begin(), inputs.begin() + std::ssize(inputs) / terms};
  }
  bool evaluates_in_place() const override { return true; }

  void evaluate(const KernelArgs& args) const override {
    std::size_t bytes = 0;
    for (const View& part : args.inputs) bytes += part.bytes();
    // A device gives scratch memory to pack in.
    std::byte* const packed = args.inputs.size() == 1   ? args.outputs[0].data
                              : args.scratch != nullptr ? args.scratch
                                                        : args.communicator->staging(bytes);
    for_each_part(args.inputs, packed, [&](const View& part, std::byte* place) {
      args.stream.copy(part.data, place, part.bytes());
    });
    const DType dtype = args.inputs[0].dtype;
    args.communicator->all_reduce_tree(packed, static_cast<std::int64_t>(bytes / size_of(dtype)) / terms,
                                       {dtype, static_cast<Combiner>(combiner)}, {addends}, args.stream);
    for_each_part(args.outputs, packed, [&](const View& part, std::byte* place) {
      args.stream.copy(place, part.data, part.bytes());
    });
  }

  static void for_each_part(std::span<const View> parts, std::byte* place, const auto& visit) {
    for (const View& part : parts) {
      visit(part, place);
      place += part.bytes();
    }
  }
};

struct RowExchange : Collective {
  std::int64_t rows = 0;  ///< of the result
  Dims bytes_sent, bytes_received;

  Types infer(const Types& inputs) const override {
    TensorType type = inputs[0];
    type.shape.front() = rows;
    return {type};
  }
};

template <class Self>
struct RowExchangeOf : OpOf<Self, RowExchange> {
  static void fields(auto& op, const auto& visit) {
    visit("sent", op.bytes_sent);
    visit("received", op.bytes_received);
  }

  static Tensor of(const Tensor& x, Dims sent, Dims received) {
    Self op;
    op.rows = std::reduce(received.begin(), received.end());
    const auto row =
        static_cast<std::int64_t>(byte_size({x.dtype(), {x.shape().begin() + 1, x.shape().end()}}));
    for (std::int64_t& size : sent) size *= row;
    for (std::int64_t& size : received) size *= row;
    op.bytes_sent = std::move(sent);
    op.bytes_received = std::move(received);
    return apply_one(std::move(op), {x});
  }
};

struct AllGather final : RowExchangeOf<AllGather> {
  static constexpr std::string_view kName = "all_gather";
  void evaluate(const KernelArgs& args) const override {
    args.communicator->all_gather(args.inputs[0].data, args.outputs[0].data, bytes_received, args.stream);
  }
};

struct AllToAll final : RowExchangeOf<AllToAll> {
  static constexpr std::string_view kName = "all_to_all";
  void evaluate(const KernelArgs& args) const override {
    args.communicator->all_to_all(args.inputs[0].data, bytes_sent, args.outputs[0].data, bytes_received,
                                  args.stream);
  }
};

/// A copy between devices. The plan runs it with the two back ends' upload and download.
struct Transfer final : OpOf<Transfer, Rowwise> {
  static constexpr std::string_view kName = "transfer";
  Types infer(const Types& inputs) const override { return inputs; }
};

}  // namespace

Tensors term_by_term(const std::vector<Tensors>& parts) {
  Tensors terms;
  for (std::size_t term = 0; term < parts.front().size(); ++term) {
    for (const Tensors& part : parts) terms.push_back(part[term]);
  }
  return terms;
}

Tensors all_reduce(const std::vector<Tensors>& parts, Combiner combiner, SumTree tree) {
  const auto op = std::make_shared<AllReduce>();
  op->combiner = static_cast<std::int64_t>(combiner);
  op->addends = tree.size;
  op->terms = std::ssize(parts.front());
  return detail::apply(op, term_by_term(parts));
}

Tensor all_gather(const Tensor& x, Dims rows) { return AllGather::of(x, {}, std::move(rows)); }

Tensor all_to_all(const Tensor& x, Dims rows_sent, Dims rows_received) {
  return AllToAll::of(x, std::move(rows_sent), std::move(rows_received));
}

Tensor transfer(const Tensor& x) { return apply_one(Transfer(), {x}); }
bool is_transfer(const Node& node) { return node.op_as<Transfer>() != nullptr; }

}  // namespace lockstep::detail::inline libcore

#include <algorithm>
#include <cmath>

#include "lockstep/detail/graph.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/rows.h"
#include "ops/common.h"
#include "ops/prefetch.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

std::int64_t id_at(const View& ids, std::int64_t index, std::int64_t count) {
  const double id = ids.get(index);
  if (id != std::floor(id) || id < 0 || id >= static_cast<double>(count)) {
    reject("found the class or id ", id, ", expected an integer from 0 to ", count - 1);
  }
  return static_cast<std::int64_t>(id);
}

struct CheckedIds final : OpOf<CheckedIds, Rowwise> {
  static constexpr std::string_view kName = "checked_ids";
  std::int64_t count = 0;
  static void fields(auto& op, const auto& visit) { visit("count", op.count); }

  Types infer(const Types& inputs) const override { return {{DType::int64, inputs[0].shape}}; }
  void evaluate(const KernelArgs& args) const override {
    for (std::int64_t index = 0, size = args.inputs[0].size(); index < size; ++index) {
      args.outputs[0].set(index, id_at(args.inputs[0], index, count));
    }
  }
};

struct ArgMax final : OpOf<ArgMax> {
  static constexpr std::string_view kName = "argmax";
  std::int64_t axis = 0;
  static void fields(auto& op, const auto& visit) { visit("axis", op.axis); }

  Types infer(const Types& inputs) const override {
    Shape shape = inputs[0].shape;
    if (shape.at(axis) == Dim(0)) reject("axis ", axis, " of ", shape, " is empty");
    shape.erase(shape.begin() + axis);
    return {{DType::int64, shape}};
  }
  BatchRule batch_rule(const Node& node) const override { return rowwise_unless_along_batch(node, axis); }
  void evaluate(const KernelArgs& args) const override {
    const View& x = args.inputs[0];
    const auto [outer, extent, inner] = split_around(x.dims, axis);
    for (std::int64_t index = 0; index < outer * inner; ++index) {
      const std::int64_t first = index / inner * extent * inner + index % inner;
      std::int64_t best = 0;
      for (std::int64_t at = 1; at < extent; ++at) {
        if (x.get(first + at * inner) > x.get(first + best * inner)) best = at;
      }
      args.outputs[0].set(index, best);
    }
  }
};

bool keeps_values(const Node& node) {
  return node.op->kind() == OpKind::view || node.op->primitive() == Primitive::copy;
}

}  // namespace

void register_indexing(OpRegistry& registry) { registry.add<CheckedIds, Gather, ScatterAdd, ArgMax>(); }

Types Gather::infer(const Types& inputs) const {
  Shape shape = inputs[1].shape;
  shape.insert(shape.end(), inputs[0].shape.begin() + 1, inputs[0].shape.end());
  return {{inputs[0].dtype, shape}};
}

BatchRule Gather::batch_rule(const Node& node) const {
  return batch_axis(node.inputs[0].shape()) ? BatchRule::mixes_rows : BatchRule::rowwise;
}

Tensors Gather::gradient(const Backward& backward) const {
  ScatterAdd op;
  op.table = backward.x(0).shape();
  return {apply_one(std::move(op), {backward.x(1), backward.dy()})};
}

void Gather::evaluate(const KernelArgs& args) const {
  const View& table = args.inputs[0];
  const View& ids = args.inputs[1];
  const std::size_t width = element_count(table.dims.subspan(1)) * size_of(table.dtype);
  for (std::int64_t index = 0, size = ids.size(); index < size; ++index) {
    if (index + kPrefetchedRows < size)
      prefetch_row(table, ids.get<std::int64_t>(index + kPrefetchedRows), width);
    std::copy_n(table.data + id_at(ids, index, table.dims[0]) * width, width,
                args.outputs[0].data + index * width);
  }
}

BatchRule ScatterAdd::batch_rule(const Node& /*node*/) const {
  return batch_axis(table) ? BatchRule::mixes_rows : BatchRule::partial_sum;
}

Tensors ScatterAdd::gradient(const Backward& backward) const {
  return {{}, gather(backward.dy(), backward.x(0))};
}

double ScatterAdd::flops(const Node& node) const { return elements(type_of(node.inputs[1])); }

void ScatterAdd::evaluate(const KernelArgs& args) const {
  const View& out = args.outputs[0];
  const std::int64_t width = element_count(out.dims.subspan(1));
  with_stored_type(out.dtype, [&]<class T>(T) {
    std::fill_n(out.as<T>(), out.size(), T{});
    for (std::int64_t index = 0, size = args.inputs[0].size(); index < size; ++index) {
      if (args.inputs[0].get(index) == kNoRow) continue;
      T* row = out.as<T>() + id_at(args.inputs[0], index, out.dims[0]) * width;
      std::transform(row, row + width, args.inputs[1].as<T>() + index * width, row,
                     [](T a, T b) { return static_cast<T>(a + b); });
    }
  });
}

Tensor checked_ids(const Tensor& ids, std::int64_t count) {
  CheckedIds op;
  op.count = count;
  return apply_one(op, {ids});
}

bool is_checked_flag(const Tensor& x) {
  const auto* check = Node::of(x).op_as<CheckedIds>();
  return check != nullptr && check->count == 2;
}

std::vector<IdInput> id_inputs(const Graph& graph) {
  std::vector<IdInput> found;
  for (const NodePtr& node : graph.nodes()) {
    const auto* check = node->op_as<CheckedIds>();
    if (!check) continue;
    const Node* source = &Node::of(node->inputs[0]);
    while (keeps_values(*source)) source = &Node::of(source->inputs[0]);
    if (const auto* input = source->op_as<Input>()) found.push_back({input->key, check->count});
  }
  return found;
}

}  // namespace detail::inline libcore

Tensor gather(const Tensor& table, const Tensor& ids) {
  const Dim rows = table.dim(0);
  return detail::apply_one(detail::Gather(),
                           {table, rows.batched() ? ids : detail::checked_ids(ids, rows.size())});
}

Tensor one_hot(const Tensor& ids, std::int64_t count, DType dtype) {
  if (count < 1) detail::reject("one_hot: expected a count of 1 or more, found ", count);
  // Comparing in float32, which holds these integers exactly, lets the comparison fuse with what follows.
  const DType exact = count <= (1 << 24) ? DType::float32 : DType::int64;
  const Tensor classes = arange(count, exact);
  return cast(equal(expand_dims(cast(detail::checked_ids(ids, count), exact), -1), classes), dtype);
}

Tensor argmax(const Tensor& x, std::int64_t axis) {
  detail::ArgMax op;
  op.axis = detail::axis_in("argmax", x, axis);
  return detail::apply_one(op, {x});
}

Tensor argmin(const Tensor& x, std::int64_t axis) { return argmax(detail::in_reverse_order(x), axis); }

}  // namespace lockstep

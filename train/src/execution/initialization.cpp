#include "execution/initialization.h"

#include <algorithm>
#include <array>

#include "execution/variable_pieces.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libtrain {
namespace {

/// Is added to the clock, whose last field moves a draw on by so many rows.
constexpr const char* kRowOffsetInput = "row_offset";

bool works_on_elements(const Node& node) {
  if (node.op->kind() != OpKind::fused) return node.op->primitive().has_value();
  return std::ranges::all_of(ancestors(node.op->expand(node.inputs), node.serial), [](const NodePtr& part) {
    return part->op_as<Constant>() != nullptr ? part->types[0].shape.empty() : works_on_elements(*part);
  });
}

/// An initializer as a function of any run of its rows.
class RowInitializer {
 public:
  explicit RowInitializer(const Tensor& value) : graph_({value}), shape_(value.shape()) {}

  /// Whether it consists of random draws and element-wise work.
  bool has_independent_rows() const {
    return std::ranges::all_of(graph_.nodes(), [&](const NodePtr& node) {
      if (node->types.size() == 1 && has_rows(node->output(0)))
        return node->op_as<RandomDraw>() != nullptr || works_on_elements(*node);
      const auto is_table = [&](const Tensor& tensor) { return has_rows(tensor); };
      return std::ranges::none_of(node->inputs, is_table) && std::ranges::none_of(node->outputs(), is_table);
    });
  }

  /// Computes `count` rows, from that of the input kRowOffsetInput on.
  Graph rows(std::int64_t count) const {
    const Tensor offset = input(kRowOffsetInput, {DType::int64, {3}});
    return rewrite(graph_, [&](const Node& node, Tensors inputs) -> Tensors {
      if (!has_rows(node.output(0))) return detail::apply(node.op, std::move(inputs));
      Shape shape = node.types[0].shape;
      shape.front() = count;
      if (const auto* whole = node.op_as<RandomDraw>()) {
        RandomDraw draw = *whole;
        draw.type.shape = shape;
        draw.example_size = element_count(dims_of(shape)) / count;
        return {apply_one(std::move(draw), {inputs[0] + offset})};
      }
      if (node.op->name() == "broadcast") return {broadcast_to(inputs[0], shape)};
      return detail::apply(node.op, std::move(inputs));
    });
  }

 private:
  bool has_rows(const Tensor& tensor) const {
    return tensor.shape().size() == shape_.size() && tensor.shape().front() == shape_.front();
  }

  Graph graph_;
  Shape shape_;
};

void initialize_own_rows(const Session& session, const std::string& name, const RowInitializer& initializer) {
  VariableStore& variables = *session.variables();
  const RowRange own = variables.own_range(name);
  if (own.size() == 0) return;
  const TensorType& type = variables.type(name);
  const std::int64_t row_bytes = static_cast<std::int64_t>(byte_size(type)) / type.shape[0].size();
  const std::int64_t rows = ceil_div(std::min(kPieceBytes, own.size()), row_bytes);
  Program program(initializer.rows(rows), {kClockInput, kRowOffsetInput},
                  {session.target().device, session.target().host},
                  std::make_shared<VariableStore>(session.target().device));
  const Array clock = clock_value(session.config().seed, 0, 0);
  for (std::int64_t offset = own.begin; offset < own.end; offset += rows * row_bytes) {
    const Array first_row = clock_value(0, 0, offset / row_bytes);
    const View values = program.run(1, std::array{&clock, &first_row}, nullptr).front();
    variables.write(name, offset, std::span(values.data, std::min(rows * row_bytes, own.end - offset)));
  }
}

// Rank 0's values serve all: another kind of CPU could round them differently.
void initialize_on_first_rank(const Session& session, const std::vector<Update>& updates) {
  const VariableStore& variables = *session.variables();
  const auto whole = std::make_shared<VariableStore>(variables.without_partitioned());
  session.on_first_rank([&] {
    for (const auto& [name, value] : updates) {
      if (variables.layout().partitioned.contains(name)) whole->declare(name, type_of(value));
    }
    const Array clock = clock_value(session.config().seed, 0, 0);
    Program(Graph({}, updates), {kClockInput}, {session.target().device, session.target().host}, whole)
        .run(1, std::array{&clock}, nullptr);
  });
  if (session.communicator().rank().count == 1) return;
  for (const Update& update : updates) {
    write_in_pieces(session, update.variable, [&](std::int64_t offset, std::span<std::byte> piece) {
      whole->read(update.variable, offset, piece);
    });
  }
}

}  // namespace

void run_initializers(const Session& session, const Graph& initialization) {
  std::vector<Update> others;
  on_all_ranks(session.communicator(), [&] {
    for (const Update& update : initialization.updates()) {
      if (session.variables()->layout().partitioned.contains(update.variable)) {
        if (const RowInitializer initializer(update.value); initializer.has_independent_rows()) {
          initialize_own_rows(session, update.variable, initializer);
          continue;
        }
      }
      others.push_back(update);
    }
  });
  initialize_on_first_rank(session, others);
}

}  // namespace lockstep::detail::inline libtrain

// The Op interface. Passes and back ends know an op only through it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lockstep/detail/batch_split.h"
#include "lockstep/detail/communicator.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/view.h"
#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

class Attributes;
class Op;
using OpPtr = std::shared_ptr<const Op>;
using Types = std::vector<TensorType>;

enum class OpKind : std::uint8_t {
  compute,     ///< has a reference kernel
  fused,       ///< is defined by its expansion into other ops
  view,        ///< shares the memory of its input
  leaf,        ///< an input, a variable or a constant: the plan provides its memory
  collective,  ///< runs on every rank, even one with no rows
  loop,        ///< runs a graph of its own, which is compiled with it
};

/// The scalar functions that every element-wise computation is made of.
enum class Primitive : std::uint8_t {
  copy,
  negate,
  abs,
  sqrt,
  exp,
  log,
  log1p,
  tanh,
  erf,
  sin,
  cos,
  floor,
  round,
  remainder,
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  less,
  equal,
  select,
};

inline constexpr std::size_t kPrimitiveCount = static_cast<std::size_t>(Primitive::select) + 1;

/// What a node gives when each rank runs it on its own rows of the batch.
enum class BatchRule : std::uint8_t {
  rowwise,          ///< its own rows of the result
  partial_sum,      ///< a term of the result
  partial_max,      ///< a candidate for the result
  partial_moments,  ///< the mean and variance of its own rows
  moves_rows,       ///< no usable result: the op rearranges rows, as Op::row_moves describes
  mixes_rows,       ///< no usable result: the node needs the whole batch
  gathers_rows,     ///< like mixes_rows, but intended, so the gather is not reported as a fallback
};

/// Moves `count` rows of an input along the global batch axis. Result rows that no move fills are zero.
struct RowMove {
  std::int64_t input, from, to, count;
};

/// The rows that the symbolic batch size B stands for in one plan.
struct Binding {
  std::int64_t rows;
  std::int64_t first_row = 0;
};

struct Backward {
  const Tensors& inputs;
  const Tensors& outputs;
  const Tensors& cotangents;       ///< one per output
  std::vector<bool> reached = {};  ///< by output: false if its cotangent is zero
  std::vector<bool> wanted = {};   ///< by input: false if nothing will read its gradient

  const Tensor& x(int index = 0) const { return inputs[index]; }
  const Tensor& y() const { return outputs[0]; }
  const Tensor& dy() const { return cotangents[0]; }
};

struct KernelArgs {
  std::span<const View> inputs;
  std::span<const View> outputs;
  std::byte* scratch = nullptr;
  Communicator* communicator = nullptr;
  Stream stream;
};

/// Ops are immutable, and shared among nodes.
class Op {
 public:
  virtual ~Op() = default;

  virtual std::string_view name() const = 0;
  virtual Attributes attributes() const = 0;
  virtual OpKind kind() const { return OpKind::compute; }

  /// The shape rule. Throws InputError if the inputs do not fit.
  virtual Types infer(const Types& inputs) const = 0;
  /// Builds one gradient per input from graph ops. An empty or missing Tensor means zero. By default, a fused
  /// op differentiates its expansion.
  virtual Tensors gradient(const Backward& backward) const;

  /// Called only if some tensor of the node has a batch axis, and no tensor has more than one.
  virtual BatchRule batch_rule(const Node& node) const = 0;
  virtual std::vector<RowMove> row_moves(const Node& node, std::int64_t batch) const;
  /// Whether op(a + b) = op(a) + op(b) over all inputs together, so that partial sums can pass through.
  virtual bool is_linear() const { return false; }
  /// Whether the op only copies its inputs' elements, so that it can move 16-bit ones as they are.
  virtual bool copies_elements() const { return false; }
  /// A copy of the op with a number in place of the batch size B.
  virtual OpPtr bind(const Binding& binding) const = 0;

  /// The definition of a fused op.
  virtual Tensors expand(const Tensors& inputs) const;
  /// Whether for_batch() replaces the op before the graph is split over the ranks.
  virtual bool depends_on_batch() const { return false; }
  /// Expands an op that depends_on_batch() for one split of one batch size. The result still uses B.
  virtual Tensors for_batch(const Tensors& inputs, const BatchSplit& split) const;
  /// The scalar function of an element-wise op, applied to the broadcast inputs. Empty for other ops.
  virtual std::optional<Primitive> primitive() const { return std::nullopt; }
  /// The reference kernel: plain loops on the host, in double precision.
  virtual void evaluate(const KernelArgs& args) const;
  /// Whether the reference kernel may write its first output over its first input.
  virtual bool evaluates_in_place() const { return false; }
  /// The number of arithmetic operations. The node's batch size must be bound.
  virtual double flops(const Node& node) const;
};

}  // namespace lockstep::detail::inline libcore

// The ops that read and write a table's rows by id. An update's cost does not grow with the table.
#pragma once

#include <cstdint>
#include <optional>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// Inputs: table, ids.
struct Gather final : OpOf<Gather> {
  static constexpr std::string_view kName = "gather";

  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& node) const override;
  Tensors gradient(const Backward& backward) const override;
  void evaluate(const KernelArgs& args) const override;
};

/// The gradient of a gather. Its inputs, (ids, rows), are that gradient's sparse form. It skips kNoRow.
struct ScatterAdd final : OpOf<ScatterAdd> {
  static constexpr std::string_view kName = "scatter_add";
  Shape table;
  static void fields(auto& op, const auto& visit) { visit("table", op.table); }

  Types infer(const Types& inputs) const override { return {{inputs[1].dtype, table}}; }
  BatchRule batch_rule(const Node& node) const override;
  Tensors gradient(const Backward& backward) const override;
  double flops(const Node& node) const override;
  void evaluate(const KernelArgs& args) const override;
};

// The ops below serve optimizers. Like an assignment, they have no gradient. Their ids are int64.

/// An id that names no row. It pads a list of ids to a size that does not depend on the data.
inline constexpr std::int64_t kNoRow = -1;

/// Inputs: any number of pairs (ids, rows). Outputs: each id once, in rising order, and the sum of its rows,
/// in the order of the inputs; then kNoRow and zeros, up to the number of ids given.
struct MergeRows final : OpOf<MergeRows> {
  static constexpr std::string_view kName = "merge_rows";

  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::gathers_rows; }
  Tensors gradient(const Backward& /*backward*/) const override { return {}; }
  double flops(const Node& node) const override;
  void evaluate(const KernelArgs& args) const override;
};

/// Inputs: table, ids. Gives zeros for kNoRow.
struct ReadRows final : OpOf<ReadRows> {
  static constexpr std::string_view kName = "read_rows";

  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
  Tensors gradient(const Backward& /*backward*/) const override { return {}; }
  void evaluate(const KernelArgs& args) const override;
};

/// Inputs: table, ids, rows. Gives the table with those rows replaced, and skips kNoRow.
struct WriteRows final : OpOf<WriteRows> {
  static constexpr std::string_view kName = "write_rows";

  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::gathers_rows; }
  Tensors gradient(const Backward& /*backward*/) const override { return {}; }
  bool evaluates_in_place() const override { return true; }
  void evaluate(const KernelArgs& args) const override;
};

struct Rows {
  Tensor ids, values;
};

Rows merge_rows(const std::vector<Rows>& parts);
Tensor read_rows(const Tensor& table, const Tensor& ids);
Tensor write_rows(const Tensor& table, const Rows& rows);

/// The sparse form of a gradient that comes only from gathers. Empty for any other gradient. Also empty if
/// only some of the gathers' ids have a batch axis, because a Dim cannot express their total.
std::optional<Rows> rows_of_gradient(const Tensor& gradient);

}  // namespace lockstep::detail::inline libcore

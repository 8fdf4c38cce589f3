// Base classes and helpers for the files that define ops.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/node.h"
#include "lockstep/detail/operands.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libcore {

/// The ops that a stored graph may name. Their names and attributes are part of the stored format.
class OpRegistry {
 public:
  using Loader = std::function<OpPtr(const Attributes&)>;

  void add(std::string_view name, Loader loader);
  template <class... Ops>
  void add() {
    (add(Ops::kName, Ops::load), ...);
  }
  const std::map<std::string, Loader, std::less<>>& loaders() const { return loaders_; }

 private:
  std::map<std::string, Loader, std::less<>> loaders_;
};

void register_leaves(OpRegistry& registry);
void register_elementwise(OpRegistry& registry);
void register_activations(OpRegistry& registry);
void register_reshaping(OpRegistry& registry);
void register_slicing(OpRegistry& registry);
void register_indexing(OpRegistry& registry);
void register_arange(OpRegistry& registry);
void register_along_axis(OpRegistry& registry);
void register_sorting(OpRegistry& registry);
void register_cumsum(OpRegistry& registry);
void register_custom_gradient(OpRegistry& registry);
void register_rows(OpRegistry& registry);
void register_virtual_batches(OpRegistry& registry);
void register_reductions(OpRegistry& registry);
void register_normalization(OpRegistry& registry);
void register_matmul(OpRegistry& registry);
void register_attention(OpRegistry& registry);
void register_triangular(OpRegistry& registry);
void register_convolutions(OpRegistry& registry);
void register_pooling(OpRegistry& registry);
void register_resize(OpRegistry& registry);
void register_random(OpRegistry& registry);
void register_scan(OpRegistry& registry);
void register_probes(OpRegistry& registry);

/// The base of ops in which a row of the result depends on that row of the inputs alone.
struct Rowwise : Op {
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
};

/// The base of fused ops whose result has the type of their first, real-valued input.
struct FusedLikeInput : Rowwise {
  OpKind kind() const override { return OpKind::fused; }
  Types infer(const Types& inputs) const override;
};

/// The batch rule of an op that works along `axis`.
BatchRule rowwise_unless_along_batch(const Node& node, std::int64_t axis);

void require_floating(const TensorType& type);
/// Sums keep their dtype, and one of pixels would wrap round at once.
void refuse_bytes(std::string_view op, const Tensor& x);
void require_images(std::string_view op, const Tensor& x);
void require_same_dtype(std::span<const TensorType> types);

/// A function of `x` that is its own inverse, and makes the smallest element the largest.
Tensor in_reverse_order(const Tensor& x);

/// dropout() with uniform `noise` of the shape of `x`, and of its widened dtype.
Tensor dropout_by(const Tensor& noise, const Tensor& x, double rate);

/// Undoes broadcasting in a gradient: sums `x` down to the shape of `like`.
Tensor sum_to(const Tensor& x, const Tensor& like);

inline std::int64_t elements_of(const Shape& shape) { return element_count(dims_of(shape)); }
double elements(const TensorType& type);

Tensors joined(std::initializer_list<Tensors> groups);

}  // namespace lockstep::detail::inline libcore

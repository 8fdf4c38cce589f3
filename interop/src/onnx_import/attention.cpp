#include "onnx_import/attention.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"

namespace lockstep::detail::inline libinterop::onnx_import {

struct AttentionSoFar {
  enum class Step : std::uint8_t { scores, weights, nan_flags };

  Step step = Step::scores;
  Value query, key;  ///< [batch, heads, queries, depth] and [batch, heads, depth, keys]
  AttentionSettings settings = {};
  Tensors masks = {};
};

namespace {

using Step = AttentionSoFar::Step;

/// Adding this to a score leaves nothing of it in float32.
constexpr double kMasking = -1e30;

/// The few numbers that a tensor's elements can be, or none if that is not known.
using Levels = std::set<double>;

Levels levels_of(const Tensor& x, int depth);

Levels combined_levels(const Node& node, int depth, const std::function<double(double, double)>& combine) {
  const Levels right = levels_of(node.inputs[1], depth);
  Levels all;
  for (const double a : levels_of(node.inputs[0], depth)) {
    for (const double b : right) {
      if (std::isnan(combine(a, b))) return {};
      all.insert(combine(a, b));
    }
  }
  return all;
}

Levels levels_of(const Tensor& x, int depth) {
  constexpr std::size_t kMostLevels = 4;
  const Node& node = Node::of(x);
  if (x.dtype() == DType::boolean || is_checked_flag(x)) return {0, 1};
  Levels all;
  if (const auto* fixed = node.op_as<Constant>()) {
    for (std::int64_t at = 0; at < fixed->value.size(); ++at) {
      if (std::isnan(fixed->value.at(at)) || all.size() > kMostLevels) return {};
      all.insert(fixed->value.at(at));
    }
    return all;
  }
  if (--depth < 0) return {};
  const std::optional<Primitive> primitive = node.op->primitive();
  const bool copies =
      primitive == Primitive::copy && (is_floating(x.dtype()) || !is_floating(node.inputs[0].dtype()));
  if (node.op->kind() == OpKind::view || copies || node.op->name() == "slice" ||
      node.op->name() == "transpose")
    return levels_of(node.inputs[0], depth);
  if (primitive == Primitive::subtract) all = combined_levels(node, depth / 2, std::minus());
  if (primitive == Primitive::multiply) all = combined_levels(node, depth / 2, std::multiplies());
  if (primitive == Primitive::select) {
    all = levels_of(node.inputs[1], depth / 2);
    const Levels others = levels_of(node.inputs[2], depth / 2);
    if (all.empty() || others.empty()) return {};
    all.insert(others.begin(), others.end());
  }
  return all.size() > kMostLevels ? Levels() : all;
}

bool is_at(const Call& call, std::size_t index, Step step) {
  return call.has(index) && call[index].attention && call[index].attention->step == step;
}

/// A bias counts if each of its elements is 0, or hides its key.
std::optional<AttentionSoFar> masked(AttentionSoFar so_far, const Value& bias) {
  constexpr int kDeepest = 32;
  const Levels levels = levels_of(bias.stored, kDeepest);
  if (levels.empty() || levels.size() > 2 || *levels.rbegin() != 0 || !so_far.masks.empty())
    return std::nullopt;
  if (levels.size() == 1) return so_far;
  if (*levels.begin() > kMasking) return std::nullopt;
  Shape shape = bias.shape();
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  so_far.masks = {reshape(greater(bias.plain(), kMasking), shape)};
  so_far.settings.blind_average = std::isfinite(*levels.begin());
  return so_far;
}

std::optional<AttentionSoFar> scaled(const Call& call, std::size_t own) {
  AttentionSoFar so_far = *call[own].attention;
  const std::optional<Array> factor = call.try_constant(1 - own);
  if (!factor || factor->size() != 1 || !std::isnormal(factor->at(0)) || factor->at(0) < 0 ||
      !so_far.masks.empty())
    return std::nullopt;
  so_far.settings.scale *= call.op == "Mul" ? factor->at(0) : 1 / factor->at(0);
  return so_far;
}

std::optional<AttentionSoFar> after_step(const Call& call, const Value& result) {
  const auto moved_to = [&](std::size_t index, Step step) {
    AttentionSoFar so_far = *call[index].attention;
    so_far.step = step;
    return so_far;
  };
  if (call.op == "MatMul" && call[0].rank() == 4 && call[1].rank() == 4)
    return AttentionSoFar{.query = call[0], .key = call[1]};
  if (const std::size_t own = is_at(call, 0, Step::scores) ? 0 : 1;
      is_at(call, own, Step::scores) && call[own].shape() == result.shape()) {
    if (call.op == "Mul" || (call.op == "Div" && own == 0)) return scaled(call, own);
    if (call.op == "Add") return masked(*call[own].attention, call[1 - own]);
    if (call.op == "Softmax" && result.place(call.get("axis")) == result.place(3))
      return moved_to(0, Step::weights);
  }
  // PyTorch turns the NaNs of a query that sees no key into zeros, as our op does.
  if (call.op == "IsNaN" && is_at(call, 0, Step::weights)) return moved_to(0, Step::nan_flags);
  if (call.op == "Where" && is_at(call, 0, Step::nan_flags) && is_at(call, 2, Step::weights) &&
      ValueId(Node::of(Node::of(call[0].stored).inputs[0]).inputs[0]) == ValueId(call[2].stored) &&
      levels_of(call[1].stored, 2) == Levels{0} && call[2].shape() == result.shape())
    return moved_to(2, Step::weights);
  return std::nullopt;
}

}  // namespace

Value with_attention(const Call& call, Value result) {
  if (call.op == "MatMul" && is_at(call, 0, Step::weights) && call[1].rank() == 4) {
    const AttentionSoFar& so_far = *call[0].attention;
    const auto heads = [](const Value& x) { return std::pair(x.shape()[0], x.shape()[1]); };
    if (heads(so_far.query) == heads(call[1]) && heads(so_far.key) == heads(call[1])) {
      const Axes by_token = {0, 2, 1, 3};
      return {
          attend({so_far.query.as(by_token), so_far.key.as({0, 3, 1, 2}), call[1].as(by_token), so_far.masks},
                 so_far.settings),
          by_token};
    }
  }
  if (const std::optional<AttentionSoFar> so_far = after_step(call, result))
    result.attention = std::make_shared<AttentionSoFar>(*so_far);
  return result;
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

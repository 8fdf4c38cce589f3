// Reductions, and the normalisations that are made of them.

#include <numeric>

#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

/// It keeps the axes, with a size of 1.
using Reducer = Tensor (*)(const Tensor& x, const Axes& axes);

Tensor summed(const Tensor& x, const Axes& axes) { return axes.empty() ? x : sum(x, axes, true); }
Tensor averaged(const Tensor& x, const Axes& axes) { return axes.empty() ? x : mean(x, axes, true); }

Tensor greatest(const Tensor& x, const Axes& axes) {
  return axes.empty() ? x : x.dtype() == DType::boolean ? any(x, axes, true) : max(x, axes, true);
}

Tensor least(const Tensor& x, const Axes& axes) {
  return axes.empty() ? x : x.dtype() == DType::boolean ? all(x, axes, true) : min(x, axes, true);
}

/// Exporters use it for the product of a shape.
Tensor multiplied(const Tensor& x, const Axes& axes) {
  constexpr std::int64_t kMostFactors = 64;
  Tensor product = x;
  for (const std::int64_t axis : axes) {
    const std::int64_t count = x.dim(axis).size();
    if (count < 1 || count > kMostFactors)
      reject("it multiplies ", count, " factors, expected 1 to ", kMostFactors);
    const Tensors factors = split(product, count, axis);
    product = std::accumulate(factors.begin() + 1, factors.end(), factors.front(), std::multiplies());
  }
  return product;
}

Tensor log_of_summed_exponentials(const Tensor& x, const Axes& axes) {
  const Tensor peak = stop_gradient(greatest(x, axes));
  const Tensor shift = select(isfinite(peak), peak, 0);
  return log(summed(exp(x - shift), axes)) + shift;
}

Rule reduction(std::string_view op, Reducer reduce) {
  const Rule::One build = [reduce](const Call& call) {
    const Value& x = call[0];
    Axes axes = call.list("axes", 1).value_or(Axes());
    if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = first_axes(x.rank());
    const Tensor y = reduce(x.stored, x.places(axes));
    return call.flag("keepdims") || axes.empty() ? x.like(y)
                                                 : x.like_without(squeeze(y, x.places(axes)), axes);
  };
  return {op, build, "axes keepdims noop_with_empty_axes"};
}

Axes axes_from(std::int64_t first, const Value& x) {
  Axes axes = first_axes(x.rank());
  axes.erase(axes.begin(), axes.begin() + resolve_axis(first, x.shape()));
  return axes;
}

Rule global_pooling(std::string_view op, Reducer reduce) {
  return {op, Rule::One([reduce](const Call& call) {
            return call[0].like(reduce(call[0].stored, call[0].places(axes_from(2, call[0]))));
          })};
}

/// Before version 13, it is over all the axes from `axis` on.
Value softmaxed(const Call& call) {
  const Value& x = call[0];
  const auto function = call.op == "Softmax" ? softmax : log_softmax;
  const std::int64_t axis = resolve_axis(call.get("axis"), x.shape());
  if (call.version >= 13 || axis == x.rank() - 1) return x.like(function(x.stored, x.place(axis)));
  Shape rows = x.shape();
  rows.resize(axis);
  rows.emplace_back(-1);
  return reshape(function(reshape(x.plain(), rows), -1), x.shape());
}

Value accumulated(const Call& call) {
  const Value& x = call[0];
  const Dims given = call.integers_at(1);
  if (given.size() != 1) reject("expected one axis, found ", given);
  const std::int64_t axis = x.place(given.front()), shift = call.flag("reverse") ? -1 : 1;
  const Tensor sums = cumsum(x.stored, axis, call.flag("reverse"));
  return x.like(call.flag("exclusive") ? with_margins(sums, axis, shift, -shift) : sums);
}

/// `x` with a mean of 0 and a variance of 1 over the axes, and then scaled and shifted.
Value standardized(const Value& x, const Axes& axes, double epsilon, Values affine) {
  const Tensor centred = x.stored - mean(x.stored, x.places(axes), true);
  affine.insert(affine.begin(),
                x.like(centred * rsqrt(mean(square(centred), x.places(axes), true) + epsilon)));
  const Aligned terms(affine);
  return terms.result(affine.size() > 2 ? terms[0] * terms[1] + terms[2] : terms[0] * terms[1]);
}

Value layer_normalized(const Call& call) {
  return standardized(call[0], axes_from(call.get("axis"), call[0]), call.get<double>("epsilon"),
                      call.has(2) ? Values{call[1], call[2]} : Values{call[1]});
}

Value instance_normalized(const Call& call) {
  const Axes axes = axes_from(2, call[0]);
  Shape channels(axes.size() + 1, 1);
  channels.front() = call[0].shape()[1];
  return standardized(call[0], axes, call.get<double>("epsilon"),
                      {reshape(call[1].plain(), channels), reshape(call[2].plain(), channels)});
}

/// The stored statistics serve in training too, as in the evaluation mode from which the file was written.
Value batch_normalized(const Call& call) {
  if (call.outputs > 1) reject("it is in training mode; export the network in evaluation mode");
  const Axes order = channels_last(call[0].rank());
  const auto vector = [&](std::size_t index) { return call[index].as({0}); };
  return {normalize(call[0].as(order), vector(3), vector(1) * rsqrt(vector(4) + call.get<double>("epsilon")),
                    vector(2)),
          order};
}

Value of_unit_norm(const Call& call) {
  const Tensor& x = call[0].stored;
  const Axes axes = {call[0].place(call.get("axis"))};
  const Tensor norm = call.get("p") == 1 ? summed(abs(x), axes) : sqrt(summed(square(x), axes));
  return call[0].like(x / select(equal(norm, 0), 1, norm));
}

}  // namespace

Rules reduction_rules() {
  return {
      reduction("ReduceSum", summed),
      reduction("ReduceMean", averaged),
      reduction("ReduceMax", greatest),
      reduction("ReduceMin", least),
      reduction("ReduceProd", multiplied),
      reduction("ReduceL1", [](const Tensor& x, const Axes& axes) { return summed(abs(x), axes); }),
      reduction("ReduceL2", [](const Tensor& x, const Axes& axes) { return sqrt(summed(square(x), axes)); }),
      reduction("ReduceSumSquare", [](const Tensor& x, const Axes& axes) { return summed(square(x), axes); }),
      reduction("ReduceLogSum", [](const Tensor& x, const Axes& axes) { return log(summed(x, axes)); }),
      reduction("ReduceLogSumExp", log_of_summed_exponentials),
      global_pooling("GlobalAveragePool", averaged),
      global_pooling("GlobalMaxPool", greatest),
      {"Softmax", softmaxed, "axis"},
      {"LogSoftmax", softmaxed, "axis"},
      {"CumSum", accumulated, "exclusive reverse"},
      {"LayerNormalization", layer_normalized, "axis epsilon stash_type"},
      {"InstanceNormalization", instance_normalized, "epsilon"},
      {"BatchNormalization", batch_normalized, "epsilon momentum"},
      {"LpNormalization", of_unit_norm, "axis p=1|2"}};
}

}  // namespace lockstep::detail::inline libinterop::onnx_import

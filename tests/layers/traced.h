#pragma once

#include <algorithm>

#include "lockstep/layers.h"
#include "support/harness.h"
#include "support/rejects.h"

namespace lockstep::test {

/// One trace of a model, to run on any Machine.
class Traced {
 public:
  explicit Traced(Mode mode = Mode::train, DType real = DType::float32)
      : trace_(std::make_shared<Trace>(mode, real)) {}

  const Scope& root() const { return root_; }
  Tensor input(std::string name, Shape shape) const {
    return detail::input(std::move(name), {trace_->float_type(), std::move(shape)});
  }
  Graph graph(Tensors outputs) const { return Graph(std::move(outputs), trace_->updates()); }

  /// `y`, and the gradients of a loss on it for `x` and for each trainable variable.
  Graph with_gradients(const Tensor& y, const Tensor& x) const {
    Tensors sources = {x};
    for (const Variable& variable : root().variables()) {
      if (variable.trainable()) sources.push_back(trace_->versions(variable).front());
    }
    const Tensor wide = cast(y, trace_->float_type());
    Tensors outputs = gradients(sum(wide * (input("weights", y.shape()) + wide * 0.25)), sources);
    outputs.insert(outputs.begin(), y);
    return graph(std::move(outputs));
  }

  /// Random inputs, and the variables as they start.
  Feed feed(const Graph& graph, std::int64_t batch) const {
    Feed start;
    for (const Variable& variable : root().variables())
      start.variables[variable.name()] = Array(variable.value().dtype(), dims_of(variable.value().shape()));
    Feed feed = random_feed(graph, batch);
    feed.variables = run(trace_->initialization(), start, judge()).variables;
    return feed;
  }

 private:
  std::shared_ptr<Trace> trace_;
  Scope root_ = trace_->root();
};

inline std::int64_t count_kernels(const PlanReport& plan,
                                  const std::function<bool(const KernelReport&)>& test) {
  return std::ranges::count_if(plan.kernels, test);
}

inline bool has_op(const KernelReport& kernel, std::string_view op) {
  return std::ranges::find(kernel.ops, op) != kernel.ops.end();
}

/// Convolution, batch norm, ReLU and dropout, then the same again around a shortcut.
inline Tensor residual_block(const Scope& scope, const Tensor& x) {
  const auto stage = [&](const Tensor& h) {
    const layers::Conv2dOptions options{
        .filters = x.dim(-1).size(), .kernel_size = 3, .padding = Padding::same};
    return layers::batch_norm(scope, layers::conv2d(scope, h, options), {.momentum = 0.5});
  };
  return relu(x + stage(layers::dropout(scope, relu(stage(x)), {.rate = 0.25})));
}

}  // namespace lockstep::test

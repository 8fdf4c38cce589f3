#pragma once

#include <random>

#include "support/harness.h"

namespace lockstep::test {

/// Every op is smooth and keeps values near 1, so that rounding errors stay small.
class RandomModel {
 public:
  /// A model that `trains` also descends gradients and looks rows up, and may have partitioned variables.
  explicit RandomModel(unsigned seed, bool trains = false) : engine_(seed), trains_(trains) {
    const std::int64_t columns = std::array{1, 3, 3, 5, 17, 17, 130, 530}[below(8)];
    const Scope scope = trace_->root();
    for (const Shape& shape : {Shape{kB, 4, columns}, Shape{kB, 4, columns}, Shape{kB, 4, 1}}) {
      pool_.push_back(float_input(cat('x', pool_.size()), shape));
    }
    for (const Shape& shape :
         {Shape{columns}, Shape{columns}, Shape{4, columns}, Shape{4, columns}, Shape{}}) {
      const Scope place = trains && below(4) == 0 ? scope.partitioned() : scope;
      variables_.push_back(place.variable(cat('v', variables_.size()), shape));
      pool_.push_back(variables_.back().value());
    }
    for (std::size_t count = 5 + below(30); count > 0; --count) pool_.push_back(next());
  }

  Graph graph() {
    const Tensors outputs = {pool_.back(), pick(), pick()};
    return Graph(outputs, trace_->updates());
  }

  /// Values for all variables, as the graph may assign one that it never reads.
  Feed feed(std::int64_t batch) const { return random_feed(Graph(pool_), batch); }

 private:
  std::size_t below(std::size_t count) { return engine_() % count; }

  /// Recent tensors are likelier, which makes chains.
  Tensor pick() { return pool_[pool_.size() - 1 - below(below(2) == 0 ? 3 : pool_.size())]; }

  /// All tensors broadcast against each other, because a reduction drops leading axes only.
  Tensor reduced(const Tensor& x) {
    if (x.rank() == 0) return x;
    const bool keep = below(2) == 0;
    const auto axis = static_cast<std::int64_t>(below(x.rank()));
    const Axes axes = keep ? Axes{axis} : first_axes(axis + 1);
    if (below(2) == 0) return mean(x, axes, keep);
    const Moments found = moments(x, axes, keep);
    return below(2) == 0 ? found.variance
                         : normalize(x, found.mean, 1 / sqrt(found.variance + 1), found.mean);
  }

  Tensor assigned(Tensor x) {
    const Variable& variable = variables_[below(variables_.size())];
    const Shape shape = variable.value().shape();
    x = mean(x, first_axes(std::max<std::int64_t>(x.rank() - std::ssize(shape), 0)));
    variable.assign(below(2) == 0 ? broadcast_to(x, shape) : variable.value() * 0.5 + x);
    return variable.value();
  }

  /// Either variable may have been assigned before, and its old value may be read again.
  Tensor descended(const Tensor& x) {
    const std::size_t index = below(4);
    const Variable& weights = variables_[index];
    const Variable& momentum = variables_[index ^ 1];
    const Tensor loss = mean(tanh(x + pool_[0] * weights.value()));
    Tensor gradient = gradients(loss, {weights.value()})[0];
    if (below(3) == 0) gradient = gradient / sqrt(sum(square(gradient)) + 1);
    if (below(2) == 0) {
      momentum.assign(momentum.value() * 0.5 + gradient);
      gradient = momentum.value();
    }
    weights.assign(weights.value() - gradient);
    return below(2) == 0 ? weights.value() : x;
  }

  Tensor looked_up() {
    const Tensor ids = cast(less(reshape(pool_[2], {kB, 4}), 0), DType::int64) * 3;
    return gather(variables_[2 + below(2)].value(), ids);
  }

  Tensor next() {
    if (trains_ && below(3) == 0) return below(4) == 0 ? looked_up() : descended(pick());
    const Tensor a = pick();
    const Tensor b = pick();
    switch (below(14)) {
      case 0: return a + b;
      case 1: return a - b;
      case 2: return a * tanh(b);
      case 3: return a / (square(b) + 1);
      case 4: return select(less(pool_[below(3)], 0), a, b);
      case 5: return sigmoid(a);
      case 6: return -a;
      case 7: return reshape(tanh(reshape(a, {-1})), a.shape());
      case 8: return a.rank() == 0 ? identity(a) : roll(a, 1, below(a.rank()));
      case 9: return tanh(gradients(mean(a), {b})[0]);
      case 10:
      case 11: return reduced(a);
      default: return assigned(a);
    }
  }

  std::mt19937 engine_;
  bool trains_;
  std::shared_ptr<Trace> trace_ = std::make_shared<Trace>(Mode::train);
  std::vector<Variable> variables_;
  Tensors pool_;
};

}  // namespace lockstep::test

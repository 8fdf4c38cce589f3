#pragma once

#include <random>

#include "layers/traced.h"

namespace lockstep::test {

/// A few layers on images. The normalisations have a large epsilon, so that tiny sizes do not magnify
/// rounding.
class RandomNetwork {
 public:
  explicit RandomNetwork(unsigned seed) : engine_(seed) {
    const Tensor x = traced_.input("x", {kB, side(), side(), channels()});
    // A rounding can move a maximum, and its gradient with it, so only the input's maxima are taken.
    Tensor y = below(4) == 0 ? layers::max_pooling2d(x, pooling(x)) : x;
    for (std::int64_t count = 1 + below(3); count > 0; --count) {
      y = product(y);
      if (below(2) == 0) y = normalized(y);
      if (below(4) == 0) y = layers::average_pooling2d(y, pooling(y));
      y = tanh(y);
    }
    if (below(2) == 0) y = layers::dense(root(), layers::flatten(y), {.units = channels()});
    graph = traced_.with_gradients(y, x);
    feed = traced_.feed(graph, one_of({1, 2, 3, 5}));
  }

  Feed feed_of(std::int64_t batch) { return traced_.feed(graph, batch); }

  Graph graph;
  Feed feed;

 private:
  const Scope& root() const { return traced_.root(); }
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }
  std::int64_t one_of(const Dims& values) { return values[below(std::ssize(values))]; }
  std::int64_t side() { return one_of({1, 1, 2, 3, 4, 5, 7, 9, 12}); }
  std::int64_t channels() { return one_of({1, 2, 3, 5, 8, 16, 17, 24}); }

  struct Window {
    Size2d size, strides, dilation;
    Padding padding;
  };

  /// It has strides or a dilation, as in Keras, and padding unless it fits.
  Window window(const Tensor& x) {
    const Dims size = below(3) == 0 ? Dims(2, one_of({1, 3})) : Dims{1 + below(5), 1 + below(5)};
    const std::int64_t kind = below(4);
    const Dims strides = kind < 2 ? Dims{1 + below(4), 1 + below(4)} : Dims{1, 1};
    const Dims dilation = kind == 2 ? Dims{1 + below(3), 1 + below(3)} : Dims{1, 1};
    const auto fits = [&](int axis) { return (size[axis] - 1) * dilation[axis] < x.dim(axis + 1).size(); };
    return {{size[0], size[1]},
            {strides[0], strides[1]},
            {dilation[0], dilation[1]},
            fits(0) && fits(1) && below(2) == 0 ? Padding::valid : Padding::same};
  }

  layers::Pooling2dOptions pooling(const Tensor& x) {
    const Window w = window(x);
    return {w.size, w.strides, w.padding};
  }

  std::int64_t divisor_of(std::int64_t count) {
    std::int64_t divisor = 1 + below(count);
    while (count % divisor != 0) --divisor;
    return divisor;
  }

  Tensor product(const Tensor& x) {
    const Window w = window(x);
    layers::Conv2dOptions options{.filters = channels(),
                                  .kernel_size = w.size,
                                  .strides = w.strides,
                                  .padding = w.padding,
                                  .dilation_rate = w.dilation};
    const bool may_grow = x.dim(1).size() * x.dim(2).size() <= 16;
    switch (below(9)) {
      case 0: return layers::dense(root(), x, {.units = options.filters});
      case 1:
        return layers::depthwise_conv2d(root(), x, {w.size, w.strides, w.padding, w.dilation, 1 + below(2)});
      case 2:
        return layers::separable_conv2d(root(), x,
                                        {options.filters, w.size, w.strides, w.padding, w.dilation});
      case 3: return expand_dims(along_one_axis(reshape(x, {kB, -1, x.dim(3)}), may_grow), 1);
      case 4:
        options.groups = divisor_of(x.dim(3).size());
        options.filters = options.groups * (1 + below(3));
        break;
      case 5:
      case 6:
        if (may_grow) return layers::conv2d_transpose(root(), x, options);
        break;
      default: break;
    }
    return layers::conv2d(root(), x, options);
  }

  Tensor along_one_axis(const Tensor& x, bool may_grow) {
    layers::Conv1dOptions options{.filters = channels(),
                                  .kernel_size = 1 + below(5),
                                  .strides = 1 + below(4),
                                  .padding = Padding::same};
    if (may_grow && below(2) == 0) return layers::conv1d_transpose(root(), x, options);
    if (below(2) == 0) options.padding = Padding::causal;
    return layers::conv1d(root(), x, options);
  }

  Tensor normalized(const Tensor& x) {
    constexpr double kEpsilon = 0.5;
    switch (below(5)) {
      case 0: return layers::batch_norm(root(), x, {.epsilon = kEpsilon});
      case 1: return layers::batch_norm(root(), x, {.epsilon = kEpsilon, .virtual_batch_size = 2});
      case 2:
        return layers::group_norm(root(), x, {.groups = divisor_of(x.dim(3).size()), .epsilon = kEpsilon});
      case 3: return layers::instance_norm(root(), x, {.epsilon = kEpsilon});
      default: return layers::layer_norm(root(), x, {.epsilon = kEpsilon});
    }
  }

  std::mt19937 engine_;
  Traced traced_;
};

}  // namespace lockstep::test

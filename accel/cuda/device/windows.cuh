// Pooling, and convolutions for which cuDNN has no engine. A thread gathers all that its element needs.

/// A window along the height or the width.
struct Axis {
  int image, kernel, result, stride, dilation, padding;

  /// The cell under a tap of a window, or -1 on padding.
  int cell(int window, int tap) const {
    const int at = window * stride - padding + tap * dilation;
    return at >= 0 && at < image ? at : -1;
  }
  /// The window that has this tap on this cell, or -1.
  int window(int cell, int tap) const {
    const int start = cell + padding - tap * dilation;
    return start >= 0 && start % stride == 0 && start / stride < result ? start / stride : -1;
  }
};

/// Pixels are numbered over the whole batch.
struct Window {
  Axis y, x;

  /// Calls `visit` with the image pixel and the tap, for each tap of a result pixel.
  template <class Index, class Visit>
  void for_each_cell(Index pixel, Visit visit) const {
    const Index example = pixel / x.result / y.result;
    for (int row = 0; row < y.kernel; ++row) {
      for (int column = 0; column < x.kernel; ++column) {
        const int down = y.cell(pixel / x.result % y.result, row), across = x.cell(pixel % x.result, column);
        if (down >= 0 && across >= 0)
          visit((example * y.image + down) * x.image + across, row * x.kernel + column);
      }
    }
  }

  /// Calls `visit` with the result pixel and the tap, for each window on an image pixel, in rising order.
  template <class Index, class Visit>
  void for_each_window(Index pixel, Visit visit) const {
    const Index example = pixel / x.image / y.image;
    for (int row = y.kernel - 1; row >= 0; --row) {
      for (int column = x.kernel - 1; column >= 0; --column) {
        const int down = y.window(pixel / x.image % y.image, row), across = x.window(pixel % x.image, column);
        if (down >= 0 && across >= 0)
          visit((example * y.result + down) * x.result + across, row * x.kernel + column);
      }
    }
  }
};

/// For kWidth channels of a result pixel, calls `take` for each cell: with the channels in which it is the
/// first largest so far, its tap, and its place in the images.
template <int kWidth, class Real, class Index, class T, class Take>
void climb_to_peaks(Index element, const T* images, Window window, int channels, Take take) {
  Real peaks[kWidth] = {};
  bool first = true;
  window.for_each_cell(element / channels, [&](Index pixel, int tap) {
    const Index cell = pixel * channels + element % channels;
    const auto pack = load<kWidth>(images + cell);
    bool higher[kWidth];
#pragma unroll
    for (int e = 0; e < kWidth; ++e) {
      const Real value = convert<Real>(pack.at[e]);
      higher[e] = first || value > peaks[e] || value != value;
      if (higher[e]) peaks[e] = value;
    }
    take(higher, tap, cell);
    first = false;
  });
}

template <int kWidth, class Real, class Index, class Image, class Value, class T>
void max_pool2d(Index i, const Image* images, const Value* values, T* out, Window window, int channels) {
  Pack<T, kWidth> chosen{};
  climb_to_peaks<kWidth, Real>(i * kWidth, images, window, channels,
                               [&](const bool* higher, int, Index cell) {
                                 const auto pack = load<kWidth>(values + cell);
#pragma unroll
                                 for (int e = 0; e < kWidth; ++e) {
                                   if (higher[e]) chosen.at[e] = convert<T>(pack.at[e]);
                                 }
                               });
  store(out + i * kWidth, chosen);
}

/// Gives the tap of each window's peak.
template <int kWidth, class Real, class Index, class Image, class Tap>
void find_peaks(Index i, const Image* images, Tap* taps, Window window, int channels) {
  Pack<Tap, kWidth> chosen{};
  climb_to_peaks<kWidth, Real>(i * kWidth, images, window, channels, [&](const bool* higher, int tap, Index) {
#pragma unroll
    for (int e = 0; e < kWidth; ++e) {
      if (higher[e]) chosen.at[e] = tap;
    }
  });
  store(taps + i * kWidth, chosen);
}

template <int kWidth, class Real, class Index, class Tap, class Value, class T>
void max_unpool2d(Index i, const Tap* taps, const Value* values, T* out, Window window, int channels) {
  Real totals[kWidth] = {};
  window.for_each_window(i * kWidth / channels, [&](Index pixel, int tap) {
    const Index element = pixel * channels + i * kWidth % channels;
    const auto peaks = load<kWidth>(taps + element);
    const auto pack = load<kWidth>(values + element);
#pragma unroll
    for (int e = 0; e < kWidth; ++e) {
      if (peaks.at[e] == tap) totals[e] += convert<Real>(pack.at[e]);
    }
  });
  Pack<T, kWidth> pack;
#pragma unroll
  for (int e = 0; e < kWidth; ++e) pack.at[e] = convert<T>(totals[e]);
  store(out + i * kWidth, pack);
}

/// `in` and `out` are the channels of one group.
struct Channels {
  int groups, in, out;
};

/// Sums products in float64, since a kernel's gradient has a term for every pixel of the batch.
struct Products {
  double total = 0;

  template <class T>
  void add(T a, T b) {
    total += convert<double>(a) * convert<double>(b);
  }
};

template <class Index, class T>
void conv2d(Index i, const T* image, const T* kernel, T* result, Window window, Channels c) {
  const int all = c.groups * c.out, o = i % all;
  Products sum;
  window.for_each_cell(i / all, [&](Index pixel, Index tap) {
    for (int k = 0; k < c.in; ++k)
      sum.add(image[(pixel * c.groups + o / c.out) * c.in + k], kernel[(tap * c.in + k) * all + o]);
  });
  result[i] = convert<T>(sum.total);
}

template <class Index, class T>
void conv2d_transpose(Index i, const T* kernel, const T* result, T* image, Window window, Channels c) {
  const int all = c.groups * c.out, k = i % c.in, first = i / c.in % c.groups * c.out;
  Products sum;
  window.for_each_window(i / c.in / c.groups, [&](Index pixel, Index tap) {
    for (int o = first; o < first + c.out; ++o)
      sum.add(kernel[(tap * c.in + k) * all + o], result[pixel * all + o]);
  });
  image[i] = convert<T>(sum.total);
}

template <class Index, class From, class T>
void conv2d_kernel_gradient(Index i, const From* image, const From* result, T* kernel, Window window,
                            Channels c, Long examples) {
  const auto [y, x] = window;
  const int all = c.groups * c.out, o = i % all, k = i / all % c.in, tap = i / all / c.in;
  Products sum;
  for (Long pixel = 0; pixel < examples * y.result * x.result; ++pixel) {
    const int down = y.cell(pixel / x.result % y.result, tap / x.kernel);
    const int across = x.cell(pixel % x.result, tap % x.kernel);
    if (down < 0 || across < 0) continue;
    const Long cell = (pixel / x.result / y.result * y.image + down) * x.image + across;
    sum.add(image[(cell * c.groups + o / c.out) * c.in + k], result[pixel * all + o]);
  }
  kernel[i] = convert<T>(sum.total);
}

struct Frame {
  int height, width;
};

/// Pads images with zeros, or crops them: what was at the top left goes to (top, left).
template <int kWidth, class Index, class T>
void reframe(Index i, const T* from, T* to, Frame old, Frame frame, int top, int left, int channels) {
  const Index pixel = i * kWidth / channels, example = pixel / frame.width / frame.height;
  const int y = pixel / frame.width % frame.height - top, x = pixel % frame.width - left;
  const bool inside = y >= 0 && y < old.height && x >= 0 && x < old.width;
  const Index source = ((example * old.height + y) * old.width + x) * channels + i * kWidth % channels;
  store(to + i * kWidth, inside ? load<kWidth>(from + source) : Pack<T, kWidth>{});
}

// Reductions. The shapes alone fix the order in which terms meet, so results repeat bit for bit.

/// All threads of the block must call it.
template <class T>
T from_lane(T own, int lane) {
  return T(__shfl_sync(~0u, +own, lane));
}

template <class T>
struct Sum {
  T value;

  static Sum none() { return {T(0)}; }
  void add(T x) { value = op::add(value, x); }
  void merge(Sum other) { add(other.value); }
  Sum closed() const { return *this; }
  Sum of_lane(int lane) const { return {from_lane(value, lane)}; }
  T result(int) const { return value; }
};

template <class T>
struct Max {
  T value;

  static Max none() { return {lowest<T>()}; }
  void add(T x) { value = op::maximum(value, x); }
  void merge(Max other) { add(other.value); }
  Max closed() const { return *this; }
  Max of_lane(int lane) const { return {from_lane(value, lane)}; }
  T result(int) const { return value; }
};

/// Chan's merge keeps the variance exact beside a large mean.
template <class T>
struct Moments {
  T count, mean, squares;

  static Moments none() { return {0, 0, 0}; }
  void merge(Moments other) {
    if (other.count == 0) return;
    const T gap = other.mean - mean;
    const T share = other.count / (count + other.count);
    squares += other.squares + count * share * gap * gap;
    mean += share * gap;
    count += other.count;
  }
  Moments of_lane(int lane) const {
    return {from_lane(count, lane), from_lane(mean, lane), from_lane(squares, lane)};
  }
  /// The mean for index 0, and otherwise the variance.
  T result(int index) const { return index == 0 ? mean : squares / op::maximum(count, T(1)); }
};

/// The moments of one thread's terms, as sums around the first of them, which need no division.
template <class T>
struct ShiftedSums {
  T count, first, sum, squares;

  static ShiftedSums none() { return {0, 0, 0, 0}; }
  void add(T x) {
    first = count == 0 ? x : first;
    count += 1;
    sum += x - first;
    squares += (x - first) * (x - first);
  }
  Moments<T> closed() const {
    const T gap = sum / op::maximum(count, T(1));
    return {count, first + gap, op::maximum(squares - gap * sum, T(0))};
  }
};

/// The first index of the largest element. A NaN counts only as the first element, since nothing exceeds it.
struct ArgMax {
  double value;
  Long index;

  static ArgMax none() { return {lowest<double>(), highest<Long>()}; }
  void add(double x, Long at) { merge({x == x ? x : at == 0 ? highest<double>() : lowest<double>(), at}); }
  void merge(ArgMax other) {
    if (other.value > value || (other.value == value && other.index < index)) *this = other;
  }
  ArgMax closed() const { return *this; }
  ArgMax of_lane(int lane) const { return {from_lane(value, lane), from_lane(index, lane)}; }
};

/// Reduces over the ranks. `terms` has `count` items of each rank in turn.
template <class Fold, class T>
void fold_ranks(Long i, const T* terms, T* out, Long count, Long ranks) {
  Fold fold = Fold::none();
  for (Long rank = 0; rank < ranks; ++rank) fold.add(terms[rank * count + i]);
  out[i] = fold.result(0);
}

/// Like fold_ranks(), for items of (count, mean, variance).
template <class T>
void merge_ranks(Long i, const T* terms, T* out, Long count, Long ranks) {
  auto fold = Moments<double>::none();
  for (Long rank = 0; rank < ranks; ++rank) {
    const T* item = terms + 3 * (rank * count + i);
    fold.merge({item[0], item[1], double{item[0]} * item[2]});
  }
  out[3 * i] = T(fold.count);
  out[3 * i + 1] = T(fold.result(0));
  out[3 * i + 2] = T(fold.result(1));
}

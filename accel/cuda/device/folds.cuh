// Reductions. The shapes alone fix the order in which terms meet, so results repeat bit for bit.

template <class T>
struct Sum {
  T value;

  static Sum none() { return {T(0)}; }
  void add(T x) { value = op::add(value, x); }
  void merge(Sum other) { add(other.value); }
  T result(int) const { return value; }
};

template <class T>
struct Max {
  T value;

  static Max none() { return {lowest<T>()}; }
  void add(T x) { value = op::maximum(value, x); }
  void merge(Max other) { add(other.value); }
  T result(int) const { return value; }
};

/// Welford's update and Chan's merge, which keep the variance exact beside a large mean.
template <class T>
struct Moments {
  T count, mean, squares;

  static Moments none() { return {0, 0, 0}; }
  void add(T x) {
    const T gap = x - mean;
    count += 1;
    mean += gap / count;
    squares += gap * (x - mean);
  }
  void merge(Moments other) {
    if (other.count == 0) return;
    const T gap = other.mean - mean;
    const T share = other.count / (count + other.count);
    squares += other.squares + count * share * gap * gap;
    mean += share * gap;
    count += other.count;
  }
  /// The mean for index 0, and otherwise the variance.
  T result(int index) const { return index == 0 ? mean : squares / op::maximum(count, T(1)); }
};

/// A block reduces several groups at once, each with kLanes threads. Adjacent threads read adjacent memory:
/// consecutive groups if kGroupsAdjacent, and otherwise consecutive elements of one group.
template <int kLanes, bool kGroupsAdjacent>
struct BlockReducer {
  static constexpr int kGroups = kBlockThreads / kLanes;

  static int lane() { return kGroupsAdjacent ? threadIdx.x / kGroups : threadIdx.x % kLanes; }
  static int group() { return kGroupsAdjacent ? threadIdx.x % kGroups : threadIdx.x / kLanes; }

  /// Reduces each group into its lane 0. All threads of the block must call it.
  template <class Fold>
  static Fold gather(Fold own) {
    __shared__ Fold folds[kBlockThreads];
    for (int gap = kLanes / 2; gap > 0; gap /= 2) {
      folds[threadIdx.x] = own;
      __syncthreads();
      if (lane() < gap) own.merge(folds[threadIdx.x + gap * (kGroupsAdjacent ? kGroups : 1)]);
      __syncthreads();
    }
    return own;
  }
};

/// The first index of the largest element.
template <class Index, class T>
void argmax(Index i, const T* x, Long* out, Index extent, Index inner) {
  const T* line = x + i / inner * extent * inner + i % inner;
  Index best = 0;
  for (Index at = 1; at < extent; ++at) {
    if (convert<double>(line[at * inner]) > convert<double>(line[best * inner])) best = at;
  }
  out[i] = best;
}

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

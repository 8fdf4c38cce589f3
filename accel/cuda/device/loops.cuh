// How a block's threads share a fused loop, which is seen as groups of terms. A reduction folds each group.
// A thread takes kWidth adjacent elements at a time. A tile is the kGroups groups of one block, and several
// blocks may each take a share of a tile's terms. All threads of a block must call the functions with
// barriers.

template <class Fold, int kCount>
struct Folds {
  Fold at[kCount];

  Folds() {
#pragma unroll
    for (int e = 0; e < kCount; ++e) at[e] = Fold::none();
  }
};

/// For terms that are adjacent in memory. Each group has kLanes threads.
template <int kLanes, int kWidth>
struct Rows {
  static constexpr int kGroups = kBlockThreads / kLanes, kTerms = kLanes * kWidth, kFolds = 1;

  static int group() { return threadIdx.x / kLanes; }
  static int term() { return threadIdx.x % kLanes * kWidth; }
  static int group_of_result() { return group(); }
  static bool keeps_result() { return threadIdx.x % kLanes == 0; }

  /// Every thread gets the result of its group.
  template <class Fold>
  static auto gather(const Folds<Fold, 1>& own) {
    return across_lanes(own.at[0].closed());
  }

  template <class Fold>
  static Fold merge_shares(const Fold* shares, int count) {
    Fold own = Fold::none();
    for (int share = threadIdx.x % kLanes; share < count; share += kLanes)
      own.merge(shares[share * kGroups + group()]);
    return across_lanes(own);
  }

 private:
  template <class Fold>
  static Fold across_lanes(Fold own) {
    constexpr int kWarp = 32, kInWarp = kLanes < kWarp ? kLanes : kWarp, kWarps = kLanes / kInWarp;
    const int lane = threadIdx.x % kWarp;
#pragma unroll
    for (int gap = kInWarp / 2; gap > 0; gap /= 2) own.merge(own.of_lane(lane ^ gap));
    if constexpr (kLanes == 1) return own;
    if constexpr (kWarps == 1) return own.of_lane(lane / kLanes * kLanes);
    Fold* const cells = shared_memory<Fold, kBlockThreads / kWarp>();
    __syncthreads();
    if (lane == 0) cells[threadIdx.x / kWarp] = own;
    __syncthreads();
    own = cells[group() * kWarps];
#pragma unroll
    for (int warp = 1; warp < kWarps; ++warp) own.merge(cells[group() * kWarps + warp]);
    return own;
  }
};

/// For groups that are adjacent in memory. kPacks threads lie side by side across the tile.
template <int kPacks, int kWidth>
struct Columns {
  static constexpr int kGroups = kPacks * kWidth, kTerms = kBlockThreads / kPacks, kFolds = kWidth;

  static int group() { return threadIdx.x % kPacks * kWidth; }
  static int term() { return threadIdx.x / kPacks; }
  static int group_of_result() { return threadIdx.x % kGroups; }
  static bool keeps_result() { return threadIdx.x < kGroups; }

  /// The first threads get the result of one group each.
  template <class Fold>
  static auto gather(const Folds<Fold, kWidth>& own) {
    Folds<decltype(own.at[0].closed()), kWidth> closed;
#pragma unroll
    for (int e = 0; e < kWidth; ++e) closed.at[e] = own.at[e].closed();
    return across_terms(closed);
  }

  template <class Fold>
  static Fold merge_shares(const Fold* shares, int count) {
    Folds<Fold, kWidth> own;
#pragma unroll 2
    for (int share = term(); share < count; share += kTerms) {
#pragma unroll
      for (int e = 0; e < kWidth; ++e) own.at[e].merge(shares[share * kGroups + group() + e]);
    }
    return across_terms(own);
  }

 private:
  template <class Fold>
  static Fold across_terms(const Folds<Fold, kWidth>& own) {
    Fold* const cells = shared_memory<Fold, kBlockThreads * kWidth>();
    __syncthreads();
#pragma unroll
    for (int e = 0; e < kWidth; ++e) cells[threadIdx.x * kWidth + e] = own.at[e];
    __syncthreads();
    Fold total = cells[threadIdx.x];
#pragma unroll
    for (int row = 1; row < kWidth; ++row) total.merge(cells[row * kBlockThreads + threadIdx.x]);
    for (int gap = kBlockThreads / 2; gap >= kGroups; gap /= 2) {
      if (threadIdx.x >= gap && threadIdx.x < 2 * gap) cells[threadIdx.x] = total;
      __syncthreads();
      if (threadIdx.x < gap) total.merge(cells[threadIdx.x + gap]);
    }
    return total;
  }
};

/// Whether this is the last of `count` blocks to get here, which then sees what all have written. The counter
/// ends as zero again. That block adds the shares in their own order, so it does not matter which one it is.
inline bool arrives_last(unsigned* counter, unsigned count) {
  __shared__ bool is_last;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(counter, count - 1) == count - 1;
    __threadfence();
  }
  __syncthreads();
  return is_last;
}

/// kLanes threads search each line of [outer, extent, inner].
template <int kLanes, class T>
void argmax(Long i, const T* x, Long* out, Long lines, Long extent, Long inner) {
  const Long line = i / kLanes;
  Folds<ArgMax, 1> best;
  for (Long at = i % kLanes; line < lines && at < extent; at += kLanes)
    best.at[0].add(convert<double>(x[(line / inner * extent + at) * inner + line % inner]), at);
  const Long index = Rows<kLanes, 1>::gather(best).index;
  if (line < lines && i % kLanes == 0) out[line] = index;
}

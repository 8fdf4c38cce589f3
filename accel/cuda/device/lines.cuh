// Work along one axis of [outer, length, inner]. Unless it takes by ids, a thread has a whole line, and goes
// through it in order, so nothing needs an atomic.

struct LineIds {
  const Long* ids;
  Long outer_stride, inner, length;
  BadId* report;

  /// Lines share their ids where the ids have a size of 1. Gives kNoRow for an id out of range.
  Long at(Long outer, Long place, Long cell) const {
    return checked(ids[outer * outer_stride + place * inner + (inner == 1 ? 0 : cell)], length, report);
  }
};

template <class T>
void take_along(Long i, const T* x, LineIds ids, T* out, Long count, Long inner) {
  const Long outer = i / inner / count, cell = i % inner;
  const Long id = ids.at(outer, i / inner % count, cell);
  out[i] = id == kNoRow ? T{} : x[(outer * ids.length + id) * inner + cell];
}

/// `out` must be zeroed.
template <class T>
void scatter_along(Long i, LineIds ids, const T* updates, T* out, Long count, Long inner, bool largest) {
  const Long outer = i / inner, cell = i % inner;
  T* line = out + outer * ids.length * inner + cell;
  for (Long at = 0; at < count; ++at) {
    const Long id = ids.at(outer, at, cell);
    if (id == kNoRow) continue;
    const T known = line[id * inner], update = updates[(outer * count + at) * inner + cell];
    line[id * inner] = largest ? op::maximum(known, update) : op::add(known, update);
  }
}

template <class T>
void cumsum(Long i, const T* x, T* out, Long length, Long inner, bool reverse) {
  const Long first = i / inner * length * inner + i % inner;
  double real = 0;
  T integer = 0;
  for (Long step = 0; step < length; ++step) {
    const Long at = first + (reverse ? length - 1 - step : step) * inner;
    if constexpr (kReal<T>) {
      out[at] = T(real += x[at]);
    } else {
      out[at] = integer = op::add(integer, x[at]);
    }
  }
}

/// A heap of positions, in the result's own memory. Its top is the one that comes last in sorted order.
template <class T>
struct PositionHeap {
  const T* line;
  Long* slots;
  Long stride;
  bool descending;

  bool below(Long a, Long b) const {
    const T x = line[a * stride], y = line[b * stride];
    return x < y || (y != y && x == x);
  }
  bool precedes(Long a, Long b) const { return below(a, b) ? !descending : below(b, a) ? descending : a < b; }

  /// Puts `position` into the slot `hole` or below it, in a heap of `size`.
  void sink(Long position, Long hole, Long size) const {
    for (Long child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
      if (child + 1 < size && precedes(slots[child * stride], slots[(child + 1) * stride])) ++child;
      if (!precedes(position, slots[child * stride])) break;
      slots[hole * stride] = slots[child * stride];
    }
    slots[hole * stride] = position;
  }
};

/// The positions of the first `count` elements of a line, in sorted order.
template <class T>
void argsort(Long i, const T* x, Long* out, Long length, Long count, Long inner, bool descending) {
  const Long outer = i / inner, cell = i % inner;
  const PositionHeap<T> heap{x + outer * length * inner + cell, out + outer * count * inner + cell, inner,
                             descending};
  for (Long at = count - 1; at >= 0; --at) heap.sink(at, at, count);
  for (Long at = count; at < length && count > 0; ++at) {
    if (heap.precedes(at, heap.slots[0])) heap.sink(at, 0, count);
  }
  for (Long size = count - 1; size > 0; --size) {
    const Long last = heap.slots[size * inner];
    heap.slots[size * inner] = heap.slots[0];
    heap.sink(last, 0, size);
  }
}

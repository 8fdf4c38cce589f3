// The numbers of RandomDraw, from Threefry-2x32 with 20 rounds as in lockstep/detail/threefry.h.

inline Bits threefry(Bits key, Bits counter) {
  const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  const unsigned schedule[3] = {unsigned(key), unsigned(key >> 32), unsigned(key ^ key >> 32) ^ 0x1BD11BDAu};
  unsigned a = unsigned(counter) + schedule[0], b = unsigned(counter >> 32) + schedule[1];
#pragma unroll
  for (int round = 0; round < 20; ++round) {
    a += b;
    b = (b << rotations[round % 8] | b >> (32 - rotations[round % 8])) ^ a;
    if (round % 4 != 3) continue;
    const unsigned injection = round / 4 + 1;
    a += schedule[injection % 3];
    b += schedule[(injection + 1) % 3] + injection;
  }
  return a | Bits{b} << 32;
}

/// A thread draws a pair of elements from one block of Threefry, and takes kPairs such turns.
template <int kPairs, class T>
void draw(unsigned block, const Long* clock, T* out, Long count, bool normal, Long stream, Long first_row,
          Long example_size) {
  const Bits key = threefry(threefry(stream, clock[0]), clock[1]);
  const Long first = (clock[2] + first_row) * example_size;
  for (int turn = 0; turn < kPairs; ++turn) {
    const Long pair = first / 2 + (Long{block} * kPairs + turn) * kBlockThreads + threadIdx.x;
    const Long at = 2 * pair - first;
    if (at >= count) return;
    const Bits bits = threefry(key, pair);
    const T u = T(unsigned(bits) >> 8) * T(0x1p-24), v = T(unsigned(bits >> 40)) * T(0x1p-24);
    T even = u, odd = v;
    if (normal) {
      const T radius = sqrt(-2 * log(1 - u)), angle = T(6.283185307179586) * v;  // Box-Muller
      even = radius * cos(angle);
      odd = radius * sin(angle);
    }
    if (at >= 0) out[at] = even;
    if (at + 1 < count) out[at + 1] = odd;
  }
}

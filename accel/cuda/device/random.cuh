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

template <class T>
void draw(Long i, const Long* clock, T* out, bool normal, Long stream, Long first_row, Long example_size) {
  const Long element = (clock[2] + first_row) * example_size + i;
  const Bits bits = threefry(threefry(threefry(stream, clock[0]), clock[1]), element / 2);
  const T u = T(unsigned(bits) >> 8) * T(0x1p-24), v = T(unsigned(bits >> 40)) * T(0x1p-24);
  if (normal) {
    const T radius = sqrt(-2 * log(1 - u)), angle = T(6.283185307179586) * v;  // Box-Muller
    out[i] = radius * (element % 2 == 0 ? cos(angle) : sin(angle));
  } else {
    out[i] = element % 2 == 0 ? u : v;
  }
}

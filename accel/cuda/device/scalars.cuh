// Element types and primitives. The files of this folder precede the generated kernels in one source for
// NVRTC, which treats every function as a device function.

using Long = long long;
using Bits = unsigned long long;
using Byte = unsigned char;

constexpr int kBlockThreads = 256;

template <class Index>
Index thread_index(unsigned block) {
  return Index(block) * kBlockThreads + Index(threadIdx.x);
}

/// A kernel's one parameter.
template <int kCount>
struct Words {
  Bits at[kCount];
};

template <class T>
struct Parameter {
  static T from(Bits word) { return T(word); }
};
template <class T>
struct Parameter<T*> {
  static T* from(Bits word) { return static_cast<T*>(__cvta_global_to_generic(word)); }
};

/// A block's work in a kernel that runs several routines side by side.
struct Part {
  unsigned routine, block, first_word;
};

/// The table has the number of parts, and then for each its first block in 32 bits, its routine in 16, and
/// the place of its arguments in 16.
template <int kCount>
Part find_part(const Words<kCount>& table) {
  unsigned low = 1;
  for (unsigned high = unsigned(table.at[0]); low < high;) {
    const unsigned middle = (low + high + 1) / 2;
    if (unsigned(table.at[middle]) <= blockIdx.x) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  const Bits entry = table.at[low];
  return {unsigned(entry >> 32 & 0xffff), blockIdx.x - unsigned(entry), unsigned(entry >> 48)};
}

/// Shared memory, which is the same for all who ask for as much. A routine that uses it twice needs a barrier
/// between.
template <int kBytes>
void* shared_bytes() {
  __shared__ Bits memory[(kBytes + 7) / 8];
  return memory;
}
template <class T, int kCount>
T* shared_memory() {
  constexpr int kSmall = 256, kLarge = 24 << 10;
  static_assert(sizeof(T) * kCount <= kLarge);
  return static_cast<T*>(shared_bytes<(sizeof(T) * kCount <= kSmall ? kSmall : kLarge)>());
}

/// Consecutive elements, which a thread moves in accesses of up to 16 bytes.
template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Pack {
  T at[kWidth];
};

template <int kWidth, class T>
Pack<T, kWidth> load(const T* from) {
  return *reinterpret_cast<const Pack<T, kWidth>*>(from);
}
template <int kWidth, class T>
void store(T* to, const Pack<T, kWidth>& pack) {
  *reinterpret_cast<Pack<T, kWidth>*>(to) = pack;
}

struct BFloat16 {
  unsigned short bits;

  static BFloat16 nearest(float value) {
#if __CUDA_ARCH__ >= 800
    unsigned rounded;  // converting a pair is faster than converting one
    asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(rounded) : "f"(value));
#else
    const unsigned all = __float_as_uint(value);
    const unsigned rounded = value != value ? all | 0x400000 : all + 0x7fff + (all >> 16 & 1);
#endif
    return {static_cast<unsigned short>(rounded >> 16)};
  }
  float widened() const { return __uint_as_float(unsigned{bits} << 16); }
};

struct Float16 {
  unsigned short bits;

  static Float16 nearest(float value) {
    const unsigned all = __float_as_uint(value);
    const unsigned size = all & 0x7fffffff;
    unsigned rounded = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    // Beside 0.5, a float has the spacing of the subnormal numbers.
    if (size < 0x38800000) rounded = __float_as_uint(__uint_as_float(size) + 0.5f) - __float_as_uint(0.5f);
    if (size >= 0x477ff000) rounded = value != value ? 0x7e00 : 0x7c00;
    return {static_cast<unsigned short>((all >> 16 & 0x8000) | rounded)};
  }
  float widened() const {
    const unsigned size = bits & 0x7fffu;
    const float magnitude = size < 0x400
                                ? float(size) * 0x1p-24f
                                : __uint_as_float((size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000));
    return bits & 0x8000 ? -magnitude : magnitude;
  }
};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kReal = kSame<T, float> || kSame<T, double>;
template <class T>
constexpr bool kHalf = kSame<T, Float16> || kSame<T, BFloat16>;

/// The largest value of T, which must not be bool.
template <class T>
T highest() {
  if constexpr (kReal<T>) {
    return __uint_as_float(0x7f800000);
  } else {
    return kSame<T, Byte> ? T(255) : T(~Bits{} >> (65 - 8 * sizeof(T)));
  }
}

template <class T>
T lowest() {
  return kSame<T, Byte> ? T(0) : T(-highest<T>() - 1);
}

/// Converts between element types. A real number saturates to an integer type, and NaN becomes 0.
template <class To, class From>
To convert(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (kHalf<From>) {
    return convert<To>(value.widened());
  } else if constexpr (kHalf<To>) {
    return To::nearest(float(value));
  } else if constexpr (kReal<From> && !kReal<To> && !kSame<To, bool>) {
    if (value != value) return 0;
    if (value <= From(lowest<To>())) return lowest<To>();
    return value >= From(highest<To>()) ? highest<To>() : To(value);
  } else {
    return To(value);
  }
}

namespace op {

/// Integer arithmetic wraps around.
template <class T>
auto wrapping(T x) {
  if constexpr (kReal<T>) {
    return x;
  } else {
    return Bits(x);
  }
}

// clang-format off
template <class T> T negate(T x) { return T(-wrapping(x)); }
template <class T> T abs(T x) { return x > T(0) ? x : T(0 - wrapping(x)); }
template <class T> T sqrt(T x) { return ::sqrt(x); }
template <class T> T exp(T x) { return ::exp(x); }
template <class T> T log(T x) { return ::log(x); }
template <class T> T log1p(T x) { return ::log1p(x); }
template <class T> T tanh(T x) { return ::tanh(x); }
template <class T> T erf(T x) { return ::erf(x); }
template <class T> T sin(T x) { return ::sin(x); }
template <class T> T cos(T x) { return ::cos(x); }
template <class T> T floor(T x) { return ::floor(x); }
template <class T> T round(T x) { return ::rint(x); }
template <class T> T add(T a, T b) { return T(wrapping(a) + wrapping(b)); }
template <class T> T subtract(T a, T b) { return T(wrapping(a) - wrapping(b)); }
template <class T> T multiply(T a, T b) { return T(wrapping(a) * wrapping(b)); }
template <class T> T divide(T a, T b) { return a / b; }
template <class T> T maximum(T a, T b) { return a < b || b != b ? b : a; }
template <class T> T minimum(T a, T b) { return b < a || b != b ? b : a; }
template <class T> bool less(T a, T b) { return a < b; }
template <class T> bool equal(T a, T b) { return a == b; }
template <class T> T select(bool condition, T a, T b) { return condition ? a : b; }
// clang-format on

template <class T>
T remainder(T a, T b) {
  T rest = 0;
  if constexpr (kReal<T>) {
    rest = ::fmod(a, b);
  } else if (Long(b) != 0 && Long(b) != -1) {
    rest = a % b;
  }
  return rest != T(0) && (double(rest) < 0) != (double(b) < 0) ? T(rest + b) : rest;
}

}  // namespace op

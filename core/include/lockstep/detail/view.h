#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "lockstep/array.h"
#include "lockstep/detail/half.h"

namespace lockstep::detail::inline libcore {

[[noreturn]] void reject_half(DType dtype);

/// Calls `work` with a value of the built-in type that `dtype` names. Throws for a 16-bit one.
template <class Work>
decltype(auto) with_type(DType dtype, const Work& work) {
  switch (dtype) {
    case DType::float32: return work(float{});
    case DType::float64: return work(double{});
    case DType::int32: return work(std::int32_t{});
    case DType::int64: return work(std::int64_t{});
    case DType::uint8: return work(std::uint8_t{});
    case DType::float16:
    case DType::bfloat16: reject_half(dtype);
    case DType::boolean: break;
  }
  return work(bool{});
}

/// Like with_type(), but also accepts the 16-bit types.
template <class Work>
decltype(auto) with_stored_type(DType dtype, const Work& work) {
  if (dtype == DType::float16) return work(Float16{});
  if (dtype == DType::bfloat16) return work(BFloat16{});
  return with_type(dtype, work);
}

/// static_cast, but defined for every value: a real number saturates to an integer type, and NaN becomes 0.
template <class To, class From>
To convert(From value) {
  if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

DType parse_dtype(std::string_view name);

/// A dense, row-major array that something else owns.
struct View {
  DType dtype = DType::float32;
  std::span<const std::int64_t> dims;
  std::byte* data = nullptr;

  std::int64_t size() const { return element_count(dims); }
  std::size_t bytes() const { return size() * size_of(dtype); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  template <class T = double>
  T get(std::int64_t index) const {
    return with_stored_type(dtype, [&]<class Stored>(Stored) { return convert<T>(as<Stored>()[index]); });
  }
  template <class T>
  void set(std::int64_t index, T value) const {
    with_stored_type(dtype, [&]<class Stored>(Stored) { as<Stored>()[index] = convert<Stored>(value); });
  }
};

View view_of(const Array& array);
Array copy_of(const View& view);
bool is_finite(const Array& array);
bool is_finite(DType dtype, std::span<const std::byte> elements);
/// Copies the elements, converting them to the dtype of `to`.
void convert_elements(const View& from, const View& to);

}  // namespace lockstep::detail::inline libcore

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace lockstep {

/// The element type of a tensor. Ops on the two 16-bit types compute in float32 and round their results.
enum class DType : std::uint8_t { float32, float64, int32, int64, uint8, boolean, float16, bfloat16 };

std::size_t size_of(DType dtype);
bool is_floating(DType dtype);
std::string to_string(DType dtype);

template <class T>
constexpr DType dtype_of() {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<Plain, double>) {
    return DType::float64;
  } else if constexpr (std::is_same_v<Plain, std::int32_t>) {
    return DType::int32;
  } else if constexpr (std::is_same_v<Plain, std::int64_t>) {
    return DType::int64;
  } else if constexpr (std::is_same_v<Plain, std::uint8_t>) {
    return DType::uint8;
  } else {
    static_assert(std::is_same_v<Plain, bool>, "not an element type of tensors");
    return DType::boolean;
  }
}

}  // namespace lockstep

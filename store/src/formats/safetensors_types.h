#pragma once

#include <array>
#include <string_view>

#include "lockstep/dtype.h"

namespace lockstep::detail::inline libstore {

struct SafetensorsType {
  DType dtype;
  std::string_view name;
};

inline constexpr std::array<SafetensorsType, 8> kSafetensorsTypes = {{{DType::float32, "F32"},
                                                                      {DType::float64, "F64"},
                                                                      {DType::float16, "F16"},
                                                                      {DType::bfloat16, "BF16"},
                                                                      {DType::int32, "I32"},
                                                                      {DType::int64, "I64"},
                                                                      {DType::uint8, "U8"},
                                                                      {DType::boolean, "BOOL"}}};

}  // namespace lockstep::detail::inline libstore

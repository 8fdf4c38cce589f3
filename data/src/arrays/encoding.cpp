#include "arrays/encoding.h"

#include <algorithm>
#include <cstring>

#include "lockstep/detail/half.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

/// Works from the back, so that no value is overwritten before it is read.
template <class From, class To>
void widen(std::span<std::byte> buffer) {
  for (std::size_t index = buffer.size() / sizeof(To); index-- > 0;) {
    From stored;
    std::memcpy(&stored, &buffer[index * sizeof(From)], sizeof(From));
    const auto value = static_cast<To>(stored);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
    std::memcpy(&buffer[index * sizeof(To)], &value, sizeof(To));
  }
}

}  // namespace

std::uint32_t read_unsigned(std::string_view bytes, std::endian order) {
  std::uint32_t value = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const char byte = bytes[order == std::endian::big ? index : bytes.size() - 1 - index];
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return value;
}

DType Encoding::dtype() const {
  if (kind == Kind::boolean) return DType::boolean;
  if (kind == Kind::real) return size == 8 ? DType::float64 : DType::float32;
  if (kind == Kind::signed_integer) return size == 8 ? DType::int64 : DType::int32;
  if (size == 1) return DType::uint8;
  return size == 2 ? DType::int32 : DType::int64;
}

std::int64_t Encoding::stored_bytes(const Dims& dims) const {
  constexpr std::int64_t kMaxBytes = std::int64_t{1} << 56;  // leaves room to widen and to add offsets
  std::int64_t bytes = size;
  for (const std::int64_t dim : dims) {
    if (__builtin_mul_overflow(bytes, dim, &bytes) || bytes > kMaxBytes) {
      reject("the header declares the shape ", dims, ", which is too large for any file");
    }
  }
  return bytes;
}

void Encoding::decode(std::span<std::byte> buffer) const {
  if (order != std::endian::native && size > 1) {
    const auto stored = buffer.first(buffer.size() / size_of(dtype()) * size);
    for (auto value = stored.begin(); value != stored.end(); value += size) std::reverse(value, value + size);
  }
  switch (kind) {
    case Kind::boolean: widen<std::uint8_t, bool>(buffer); break;
    case Kind::signed_integer:
      if (size == 1) widen<std::int8_t, std::int32_t>(buffer);
      if (size == 2) widen<std::int16_t, std::int32_t>(buffer);
      break;
    case Kind::unsigned_integer:
      if (size == 2) widen<std::uint16_t, std::int32_t>(buffer);
      if (size == 4) widen<std::uint32_t, std::int64_t>(buffer);
      break;
    case Kind::real:
      if (size == 2) widen<Float16, float>(buffer);
      break;
  }
}

}  // namespace lockstep::detail::inline libdata

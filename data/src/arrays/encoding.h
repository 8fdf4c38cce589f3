// Numbers as files store them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "lockstep/dtype.h"
#include "lockstep/shape.h"

namespace lockstep::detail::inline libdata {

/// The unsigned integer in up to four bytes.
std::uint32_t read_unsigned(std::string_view bytes, std::endian order);

struct Encoding {
  enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, real };

  Kind kind = Kind::unsigned_integer;
  int size = 1;  ///< in bytes
  std::endian order = std::endian::native;

  /// The narrowest dtype for such values. It is never narrower than they are.
  DType dtype() const;
  /// The bytes that an array takes in a file. Rejects a shape that no file could hold.
  std::int64_t stored_bytes(const Dims& dims) const;
  /// Widens the stored values at the front of `buffer` into the values of dtype() that fill it.
  /// A uint64 keeps its bits, so one that int64 cannot hold turns negative.
  void decode(std::span<std::byte> buffer) const;
};

}  // namespace lockstep::detail::inline libdata

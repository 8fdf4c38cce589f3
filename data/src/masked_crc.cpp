#include "lockstep/detail/masked_crc.h"

#include <absl/crc/crc32c.h>

#include <bit>

namespace lockstep::detail::inline libdata {

std::uint32_t masked_crc32c(std::string_view bytes) {
  return std::rotr(static_cast<std::uint32_t>(absl::ComputeCrc32c({bytes.data(), bytes.size()})), 15) +
         0xA282EAD8U;
}

}  // namespace lockstep::detail::inline libdata

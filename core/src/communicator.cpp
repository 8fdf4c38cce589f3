#include "lockstep/detail/communicator.h"

#include "lockstep/detail/view.h"

namespace lockstep::detail {

void merge_moments(const std::byte* from, std::byte* into, std::int64_t triples, DType dtype) {
  const View a{.dtype = dtype, .data = const_cast<std::byte*>(from)};
  const View b{.dtype = dtype, .data = into};
  for (std::int64_t at = 0; at < 3 * triples; at += 3) {
    const double count = a.get(at) + b.get(at);
    if (a.get(at) == 0) continue;
    const double share = a.get(at) / count;
    const double gap = a.get(at + 1) - b.get(at + 1);
    b.set(at, count);
    b.set(at + 1, b.get(at + 1) + share * gap);
    b.set(at + 2, share * a.get(at + 2) + (1 - share) * (b.get(at + 2) + share * gap * gap));
  }
}

}  // namespace lockstep::detail

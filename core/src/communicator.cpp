#include "lockstep/detail/communicator.h"

#include <algorithm>

#include "lockstep/detail/exchange.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libcore {

void merge_moments(const std::byte* from, std::byte* into, std::int64_t triples, DType dtype) {
  with_type(dtype, [&]<class T>(T) {
    const auto* a = reinterpret_cast<const T*>(from);
    auto* b = reinterpret_cast<T*>(into);
    for (const T* const end = a + 3 * triples; a != end; a += 3, b += 3) {
      if (a[0] == 0) continue;
      const double count = static_cast<double>(a[0]) + b[0];
      const double share = a[0] / count;
      const double gap = static_cast<double>(a[1]) - b[1];
      b[0] = static_cast<T>(count);
      b[1] = static_cast<T>(b[1] + share * gap);
      b[2] = static_cast<T>(share * a[2] + (1 - share) * (b[2] + share * gap * gap));
    }
  });
}

RowRange share_of(std::int64_t elements, Rank on_host) {
  constexpr std::int64_t kLine = 16;
  const RowRange lines = on_host.rows(ceil_div(elements, kLine));
  return {std::min(lines.begin * kLine, elements), std::min(lines.end * kLine, elements)};
}

}  // namespace lockstep::detail::inline libcore

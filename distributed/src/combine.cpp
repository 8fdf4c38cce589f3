#include "combine.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libdistributed {

void combine(const std::byte* a, const std::byte* b, std::byte* result, std::int64_t items, Item item) {
  if (item.combiner == Combiner::moments) {
    if (result != a) std::copy_n(a, items * item.bytes(), result);
    merge_moments(b, result, items, item.dtype);
    return;
  }
  with_type(item.dtype, [&]<class T>(T) {
    const auto* x = reinterpret_cast<const T*>(a);
    const auto* y = reinterpret_cast<const T*>(b);
    auto* z = reinterpret_cast<T*>(result);
    if (item.combiner == Combiner::sum) {
      for (std::int64_t at = 0; at < items; ++at) z[at] = static_cast<T>(x[at] + y[at]);
    } else {
      for (std::int64_t at = 0; at < items; ++at) z[at] = x[at] > y[at] || std::isnan(x[at]) ? x[at] : y[at];
    }
  });
}

}  // namespace lockstep::detail::inline libdistributed

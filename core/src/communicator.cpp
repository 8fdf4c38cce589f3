#include "lockstep/detail/communicator.h"

#include <algorithm>

#include "lockstep/detail/exchange.h"
#include "lockstep/detail/shapes.h"

namespace lockstep::detail::inline libcore {

RowRange Placement::rank_share(SumTree tree, int neighbour) const {
  const int rank = host.index * on_host.count + neighbour;
  return tree.share({rank, rank + 1}, std::int64_t{host.count} * on_host.count);
}

RowRange Placement::host_share(SumTree tree, RowRange hosts) const {
  return tree.share({hosts.begin * on_host.count, hosts.end * on_host.count},
                    std::int64_t{host.count} * on_host.count);
}

RowRange share_of(std::int64_t elements, Rank on_host) {
  constexpr std::int64_t kLine = 16;
  const RowRange lines = on_host.rows(ceil_div(elements, kLine));
  return {std::min(lines.begin * kLine, elements), std::min(lines.end * kLine, elements)};
}

}  // namespace lockstep::detail::inline libcore

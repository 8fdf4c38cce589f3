// GPUs are identified by UUID, not by local rank. That also works if a scheduler shows each rank only its own
// GPU, or if a container hides the host's name.

#include <algorithm>
#include <numeric>
#include <set>

#include "cuda/runtime/nccl_communicator.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {

int choose_gpu(Communicator& ranks, const std::vector<GpuInfo>& visible) {
  using Uuid = GpuInfo::Uuid;
  const Rank rank = ranks.rank();
  std::vector<Uuid> own(visible.size());
  std::ranges::transform(visible, own.begin(), &GpuInfo::uuid);
  const auto own_bytes = static_cast<std::int64_t>(own.size() * sizeof(Uuid));
  Dims bytes(rank.count);
  ranks.all_gather(reinterpret_cast<const std::byte*>(&own_bytes), reinterpret_cast<std::byte*>(bytes.data()),
                   Dims(rank.count, sizeof own_bytes), {});
  std::vector<Uuid> all(std::reduce(bytes.begin(), bytes.end()) / sizeof(Uuid));
  ranks.all_gather(reinterpret_cast<const std::byte*>(own.data()), reinterpret_cast<std::byte*>(all.data()),
                   bytes, {});

  std::set<Uuid> taken;
  std::span<const Uuid> rest = all;
  int chosen = 0;
  for (int peer = 0; peer < rank.count; ++peer) {
    const std::span seen = rest.first(bytes[peer] / sizeof(Uuid));
    rest = rest.subspan(seen.size());
    const auto free = std::ranges::find_if(seen, [&](const Uuid& uuid) { return !taken.contains(uuid); });
    if (free == seen.end()) {
      reject("more ranks than GPUs: rank ", peer, " sees ", counted(std::ssize(seen), "GPU"),
             ", and lower ranks have taken all; start at most one rank for each GPU of a host");
    }
    taken.insert(*free);
    if (peer == rank.index) chosen = static_cast<int>(free - seen.begin());
  }
  return chosen;
}

}  // namespace lockstep::detail::inline libaccel::cuda

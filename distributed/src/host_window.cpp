#include "host_window.h"

#include <algorithm>
#include <atomic>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdistributed {
namespace {

constexpr std::int64_t kLine = 64;
/// Processors fetch cache lines in pairs.
constexpr std::int64_t kCounterBytes = 2 * kLine;

std::int64_t lane_bytes_for(int ranks) {
  constexpr std::int64_t kAllSlots = 8 << 20;
  const std::int64_t slot = std::clamp<std::int64_t>(kAllSlots / ranks, 128 << 10, 1 << 20);
  constexpr std::int64_t kLineForEachTerm = 16 * kLine;
  return std::max(ceil_div(slot, ranks * kLine) * kLine, kLineForEachTerm);
}

}  // namespace

std::size_t HostWindow::bytes_for(int ranks) {
  return ranks * (kCounterBytes + 2 * lane_bytes_for(ranks) * ranks);
}

HostWindow::HostWindow(std::shared_ptr<std::byte> memory, const Placement& placement,
                       std::vector<int> members)
    : memory_(std::move(memory)),
      placement_(placement),
      on_host_(placement.on_host),
      members_(std::move(members)),
      lane_bytes_(lane_bytes_for(on_host_.count)) {}

std::uint64_t& HostWindow::arrivals(int rank) const {
  return *reinterpret_cast<std::uint64_t*>(memory_.get() + rank * kCounterBytes);
}

std::byte* HostWindow::slot(int rank) const {
  return memory_.get() + on_host_.count * (kCounterBytes + (2 * rank + slot_set_) * lane_bytes_);
}

void HostWindow::barrier(PollingWait& wait) {
  std::atomic_ref(arrivals(on_host_.index)).store(++barriers_, std::memory_order_release);
  const auto has_arrived = [&](int rank) {
    return std::atomic_ref(arrivals(rank)).load(std::memory_order_acquire) >= barriers_;
  };
  int awaited = 0;
  wait.until(
      [&] {
        while (awaited < on_host_.count && has_arrived(awaited)) ++awaited;
        return awaited == on_host_.count;
      },
      [&] {
        std::vector<int> late;
        for (int rank = 0; rank < on_host_.count; ++rank) {
          if (!has_arrived(rank)) late.push_back(members_[rank]);
        }
        return late;
      });
}

std::int64_t HostWindow::most_terms(SumTree tree) const {
  std::int64_t most = 1;
  for (int rank = 0; rank < on_host_.count; ++rank) most = std::max(most, placement_.rank_terms(tree, rank));
  return most;
}

bool HostWindow::suits_direct_all_reduce(std::int64_t bytes, SumTree tree) const {
  constexpr std::int64_t kReadByEach = 64 << 10;
  return bytes * most_terms(tree) * on_host_.count <= kReadByEach;
}

void HostWindow::all_reduce_directly(std::byte* data, std::int64_t items, Item item, SumTree tree,
                                     PollingWait& wait) {
  const std::int64_t bytes = items * item.bytes();
  std::copy_n(data, placement_.rank_terms(tree, on_host_.index) * bytes, slot(on_host_.index));
  barrier(wait);
  sums_.start(tree);
  for (int rank = 0; rank < on_host_.count; ++rank)
    sums_.add(placement_.rank_share(tree, rank), spaced(slot(rank), bytes));
  sums_.merge(items, item, spaced(data, 0));
  slot_set_ ^= 1;
}

RowRange HostWindow::share(std::int64_t items, int rank, int owners) {
  return rank < owners ? share_of(items, {rank, owners}) : RowRange{items, items};
}

RowRange HostWindow::within_whole(const Segment& segment, int rank, int owners) {
  const RowRange all = share(segment.elements, rank, owners);
  const std::int64_t begin = std::min(all.begin + segment.first, all.end);
  return {begin, std::min(begin + segment.items, all.end)};
}

template <class Tensors, class Put, class Take>
void HostWindow::in_rounds(const Tensors& tensors, Item item, int owners, std::int64_t room,
                           PollingWait& wait, const Put& put, const Take& take) {
  std::int64_t used = 0;
  const auto run_round = [&] {
    for (const Segment& segment : round_) put(segment);
    barrier(wait);
    for (const Segment& segment : round_) take(segment);
    slot_set_ ^= 1;
    round_.clear();
    used = 0;
  };
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const std::int64_t elements = tensors[index].elements;
    const std::int64_t longest = share(elements, 0, owners).size();
    for (std::int64_t done = 0; done < longest;) {
      const std::int64_t items = std::min(longest - done, (room - used) / item.bytes());
      round_.push_back({index, elements, done, items, used});
      done += items;
      used += ceil_div(items * item.bytes(), kLine) * kLine;
      if (used == room) run_round();
    }
  }
  if (!round_.empty()) run_round();
}

void HostWindow::reduce(std::span<const HostSum> tensors, Item item, SumTree tree, int owners,
                        PollingWait& wait) {
  const int own = on_host_.index;
  const std::int64_t width = item.bytes();
  const std::int64_t lane = on_host_.count / owners * lane_bytes_;
  const std::int64_t room = lane / most_terms(tree) / kLine * kLine;  // for each of a lane's terms
  if (room == 0) fail("a rank holds too many terms of a sum; use a larger grain");
  const std::int64_t own_terms = placement_.rank_terms(tree, own);
  const auto put = [&](const Segment& segment) {
    for (int reader = 0; reader < owners; ++reader) {
      const RowRange part = within_whole(segment, reader, owners);
      for (std::int64_t term = 0; reader != own && term < own_terms; ++term) {
        std::copy_n(tensors[segment.tensor].terms[term] + part.begin * width, part.size() * width,
                    slot(own) + reader * lane + term * room + segment.place);
      }
    }
  };
  const auto take = [&](const Segment& segment) {
    const HostSum& tensor = tensors[segment.tensor];
    const RowRange part = within_whole(segment, own, owners);
    if (part.size() == 0) return;
    sums_.start(tree);
    for (int writer = 0; writer < on_host_.count; ++writer) {
      sums_.add(placement_.rank_share(tree, writer), [&](std::int64_t term) {
        return writer == own ? tensor.terms[term] + part.begin * width
                             : slot(writer) + own * lane + term * room + segment.place;
      });
    }
    sums_.merge(part.size(), item,
                [&](std::int64_t term) { return tensor.shares[term] + segment.first * width; });
  };
  in_rounds(tensors, item, owners, room, wait, put, take);
}

void HostWindow::gather(std::span<const SharedTensor> tensors, Item item, int owners, PollingWait& wait) {
  const std::int64_t width = item.bytes();
  const auto put = [&](const Segment& segment) {
    const RowRange part = within_whole(segment, on_host_.index, owners);
    if (part.size() == 0) return;
    std::copy_n(tensors[segment.tensor].share + segment.first * width, part.size() * width,
                slot(on_host_.index) + segment.place);
  };
  const auto take = [&](const Segment& segment) {
    for (int writer = 0; writer < owners; ++writer) {
      const RowRange part = within_whole(segment, writer, owners);
      std::copy_n(slot(writer) + segment.place, part.size() * width,
                  tensors[segment.tensor].whole + part.begin * width);
    }
  };
  in_rounds(tensors, item, owners, on_host_.count * lane_bytes_, wait, put, take);
}

}  // namespace lockstep::detail::inline libdistributed

#include "across_hosts.h"

#include <algorithm>
#include <array>

#include "mpi_handles.h"

namespace lockstep::detail::inline libdistributed {
namespace {

constexpr int kFewHosts = 8;
constexpr std::int64_t kGatheredBytes = 512 << 10, kDoubledBytes = 16 << 10;

}  // namespace

std::int64_t AcrossHosts::Layout::set(int hosts, const auto& bytes_of) {
  counts.resize(hosts);
  offsets.resize(hosts);
  int total = 0;
  for (int host = 0; host < hosts; ++host) {
    offsets[host] = total;
    total += counts[host] = static_cast<int>(bytes_of(host));
  }
  return total;
}

void AcrossHosts::all_reduce(std::byte* data, std::int64_t items, Item item, SumTree tree,
                             PollingWait& wait) {
  const Rank host = transports_.placement().host;
  if (host.count == 1) return;
  // MPI counts in `int`, and a host has fewer terms than a stack is deep.
  const std::int64_t most = std::max<std::int64_t>(piece_bytes_ / kDeepestStack / item.bytes(), 1);
  for (std::int64_t done = 0; done < items; done += most) {
    const Piece piece{data + done * item.bytes(), items * item.bytes(), std::min(most, items - done), item,
                      tree};
    if (host.count <= kFewHosts && piece.bytes() * host.count <= kGatheredBytes) {
      gather_terms(piece, wait);
    } else if (piece.bytes() <= kDoubledBytes) {
      std::byte* const own = sent_.reserve(kDeepestStack * piece.bytes());
      pack(piece, {0, piece.bytes()}, own);
      double_recursively(piece, {0, host.count}, own, wait);
      std::copy_n(own, piece.bytes(), piece.data);
    } else {
      scatter_terms(piece, wait);
    }
  }
}

void AcrossHosts::pack(const Piece& piece, RowRange bytes, std::byte* to) const {
  const Placement placement = transports_.placement();
  const std::int64_t terms = placement.host_terms(piece.tree, placement.host.index);
  for (std::int64_t term = 0; term < terms; ++term)
    std::copy_n(piece.data + term * piece.stride + bytes.begin, bytes.size(), to + term * bytes.size());
}

void AcrossHosts::merge_all(const Piece& piece, const std::byte* terms, std::int64_t items,
                            std::byte* result) {
  const Placement placement = transports_.placement();
  sums_.start(piece.tree);
  for (int host = 0; host < placement.host.count; ++host) {
    sums_.add(placement.host_share(piece.tree, host),
              spaced(terms + receiving_.offsets[host], items * piece.item.bytes()));
  }
  sums_.merge(items, piece.item, spaced(result, 0));
}

// Among a few hosts, sending each all the terms takes one trip, where a tree takes two or more.
void AcrossHosts::gather_terms(const Piece& piece, PollingWait& wait) {
  const Rank own = transports_.placement().host;
  std::byte* const terms = received_.reserve(receiving_.set(own.count, [&](int host) {
    return transports_.placement().host_terms(piece.tree, host) * piece.bytes();
  }));
  pack(piece, {0, piece.bytes()}, terms + receiving_.offsets[own.index]);
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, terms, receiving_.counts.data(), receiving_.offsets.data(),
                        MPI_BYTE, transports_.across().get(), &request),
        "MPI_Iallgatherv");
  wait.until_complete(request, transports_.others_across());
  merge_all(piece, terms, piece.items, piece.data);
}

// Leaves the terms of `hosts` in `own`. Each host swaps its half's terms with a partner in the other half.
void AcrossHosts::double_recursively(const Piece& piece, RowRange hosts, std::byte* own, PollingWait& wait) {
  if (hosts.size() == 1) return;
  const Placement placement = transports_.placement();
  const std::array<RowRange, 2> halves = {
      {{hosts.begin, SumTree::middle(hosts)}, {SumTree::middle(hosts), hosts.end}}};
  const int side = placement.host.index < halves[0].end ? 0 : 1;
  const RowRange ours = halves[side];
  const RowRange theirs = halves[1 - side];
  double_recursively(piece, ours, own, wait);

  const auto bytes_of = [&](RowRange half) {
    return static_cast<int>(placement.host_terms(piece.tree, half) * piece.bytes());
  };
  std::byte* const other = received_.reserve(kDeepestStack * piece.bytes());
  const std::int64_t place = placement.host.index - ours.begin;
  MPI_Comm comm = transports_.across().get();
  std::array requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  auto* request = requests.data();
  check(MPI_Irecv(other, bytes_of(theirs), MPI_BYTE, static_cast<int>(theirs.begin + place % theirs.size()),
                  0, comm, request++),
        "MPI_Irecv");
  for (std::int64_t partner = theirs.begin + place; partner < theirs.end; partner += ours.size())
    check(MPI_Isend(own, bytes_of(ours), MPI_BYTE, static_cast<int>(partner), 0, comm, request++),
          "MPI_Isend");
  for (MPI_Request& pending : requests) wait.until_complete(pending, transports_.others_across());

  std::byte* const merged = merged_.reserve(kDeepestStack * piece.bytes());
  sums_.start(piece.tree);
  for (const int half : {0, 1})
    sums_.add(placement.host_share(piece.tree, halves[half]),
              spaced(half == side ? own : other, piece.bytes()));
  sums_.merge(piece.items, piece.item, spaced(merged, piece.bytes()));
  std::copy_n(merged, bytes_of(hosts), own);
}

// The fewest bytes: each host merges its own range of all the terms, and then all gather the results.
void AcrossHosts::scatter_terms(const Piece& piece, PollingWait& wait) {
  const Rank own = transports_.placement().host;
  const auto bytes_for = [&](int host) {
    const RowRange items = Rank{host, own.count}.rows(piece.items);
    return RowRange{items.begin * piece.item.bytes(), items.end * piece.item.bytes()};
  };
  const auto terms = [&](int host) { return transports_.placement().host_terms(piece.tree, host); };
  std::byte* const leaving = sent_.reserve(
      sending_.set(own.count, [&](int host) { return terms(own.index) * bytes_for(host).size(); }));
  std::byte* const arriving = received_.reserve(
      receiving_.set(own.count, [&](int host) { return terms(host) * bytes_for(own.index).size(); }));
  for (int host = 0; host < own.count; ++host) pack(piece, bytes_for(host), leaving + sending_.offsets[host]);
  MPI_Comm comm = transports_.across().get();
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Ialltoallv(leaving, sending_.counts.data(), sending_.offsets.data(), MPI_BYTE, arriving,
                       receiving_.counts.data(), receiving_.offsets.data(), MPI_BYTE, comm, &request),
        "MPI_Ialltoallv");
  wait.until_complete(request, transports_.others_across());
  merge_all(piece, arriving, own.rows(piece.items).size(), piece.data + bytes_for(own.index).begin);

  receiving_.set(own.count, [&](int host) { return bytes_for(host).size(); });
  check(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, piece.data, receiving_.counts.data(),
                        receiving_.offsets.data(), MPI_BYTE, comm, &request),
        "MPI_Iallgatherv");
  wait.until_complete(request, transports_.others_across());
}

}  // namespace lockstep::detail::inline libdistributed

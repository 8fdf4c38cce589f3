#include "mpi_communicator.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "launcher.h"
#include "lockstep/detail/text.h"
#include "lockstep/mpi.h"
#include "this_process.h"

namespace lockstep::detail::inline libdistributed {
namespace {

std::vector<CpuSet> gather_bindings(const OwnedComm& neighbours) {
  constexpr int kPadding = -1;
  CpuSet own = bound_cpus();
  int longest = static_cast<int>(own.size());
  check(MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_INT, MPI_MAX, neighbours.get()), "MPI_Allreduce");
  own.resize(longest, kPadding);

  std::vector<int> all(own.size() * neighbours.rank().count);
  check(MPI_Allgather(own.data(), longest, MPI_INT, all.data(), longest, MPI_INT, neighbours.get()),
        "MPI_Allgather");
  std::vector<CpuSet> bindings;
  for (auto row = all.begin(); row != all.end(); row += longest) {
    bindings.emplace_back(row, std::find(row, row + longest, kPadding));
  }
  return bindings;
}

Host describe_host(const OwnedComm& comm, const OwnedComm& machine) {
  Host host{.ranks = gather_bindings(machine), .cpus = unbound_cpu_count(), .quota = cpu_allowance()};
  // Ranks outside the communicator cannot be asked, but the launcher has counted them.
  int job_size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &job_size);
  if (comm.rank().count < job_size) {
    const int on_host = find_launcher().value_or(Launcher{}).ranks_on_host.value_or(0);
    host.unseen_ranks = std::max(0, on_host - static_cast<int>(host.ranks.size()));
  }
  return host;
}

}  // namespace

MpiCommunicator::MpiCommunicator(MPI_Comm ranks, const MpiOptions& options)
    : given_(OwnedComm::duplicate(ranks)),
      machine_(given_.on_this_host()),
      neighbours_(machine_.split(options.part_of_host, 0)),
      comm_(given_.split(0, neighbours_.ranks_in(given_.get()).front())),
      numbers_(comm_.ranks_in(given_.get())),
      piece_bytes_(options.piece_bytes),
      host_(describe_host(given_, machine_)),
      threads_(threads_to_use(detail::thread_share(host_, bound_cpus()))),
      transports_(comm_, neighbours_, is_oversubscribed(host_, bound_cpus(), threads_)) {}

void MpiCommunicator::await(int status, std::string_view call, PollingWait& wait) {
  check(status, call);
  wait.until_complete(request_, transports_.others());
}

bool MpiCommunicator::fit_in_one_piece(Counts sizes) {
  if (total(sizes) > piece_bytes_) return false;
  counts_.assign(sizes.begin(), sizes.end());
  offsets_.resize(sizes.size());
  std::exclusive_scan(counts_.begin(), counts_.end(), offsets_.begin(), 0);
  return true;
}

template <class Transfer>
void MpiCommunicator::in_pieces(std::int64_t bytes, const Transfer& transfer) const {
  for (std::int64_t done = 0; done < bytes; done += piece_bytes_)
    transfer(done, static_cast<int>(std::min(piece_bytes_, bytes - done)));
}

void MpiCommunicator::all_reduce_tree(std::byte* data, std::int64_t count, Item item, SumTree tree, Stream) {
  if (item.combiner == Combiner::moments && !is_floating(item.dtype))
    fail("cannot merge moments of type ", item.dtype);
  if (count % item.elements() != 0)
    fail("moments come in triples, but there are ", counted(count, "element"));
  const std::int64_t items = count / item.elements();
  const std::int64_t bytes = items * item.bytes();
  const Placement placement = transports_.placement();
  const std::int64_t own_terms = placement.rank_terms(tree, placement.on_host.index);
  Transports::Call call(transports_, "all_reduce", own_terms * bytes);
  HostWindow* const window = transports_.window();
  if (window == nullptr) return across_.all_reduce(data, items, item, tree, call);
  if (placement.host.count == 1 && window->suits_direct_all_reduce(bytes, tree))
    return window->all_reduce_directly(data, items, item, tree, call);

  // A short message between two hosts is not worth cutting up.
  constexpr std::int64_t kShort = 32 << 10;
  const int owners = bytes <= kShort && placement.host.count > 1 ? 1 : placement.on_host.count;
  const std::int64_t own_items = HostWindow::share(items, placement.on_host.index, owners).size();
  const std::int64_t host_terms = placement.host_terms(tree, placement.host.index);
  std::byte* const shares =
      host_terms_.reserve(std::max<std::int64_t>(host_terms, 1) * own_items * item.bytes());
  addresses_.clear();
  for (std::int64_t term = 0; term < own_terms; ++term) addresses_.push_back(data + term * bytes);
  for (std::int64_t term = 0; term < host_terms; ++term)
    addresses_.push_back(shares + term * own_items * item.bytes());
  const std::array sum = {
      HostSum{std::span(addresses_).first(own_terms), std::span(addresses_).last(host_terms), items}};
  window->reduce(sum, item, tree, owners, call);
  across_.all_reduce(shares, own_items, item, tree, call);
  window->gather(std::array{SharedTensor{data, shares, items}}, item, owners, call);
}

void MpiCommunicator::all_gather(const std::byte* send, std::byte* receive, Counts sizes, Stream) {
  expect_one_per_rank(sizes, rank());
  const int own = rank().index;
  Transports::Call call(transports_, "all_gather", sizes[own]);
  if (total(sizes) == 0) return;
  if (sizes[own] > 0) std::memmove(receive + total(sizes.first(own)), send, sizes[own]);
  if (fit_in_one_piece(sizes)) {
    await(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, receive, counts_.data(), offsets_.data(), MPI_BYTE,
                          comm_.get(), &request_),
          "MPI_Iallgatherv", call);
    return;
  }
  for (int root = 0; root < rank().count; ++root) {
    broadcast_in_pieces(std::span(receive, sizes[root]), root, call);
    receive += sizes[root];
  }
}

// Point to point, because no rank knows whether another's sizes would overflow those of MPI_Alltoallv.
void MpiCommunicator::all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive,
                                 Counts receive_sizes, Stream) {
  expect_one_per_rank(send_sizes, rank());
  expect_one_per_rank(receive_sizes, rank());
  Transports::Call call(transports_, "all_to_all", total(send_sizes));
  peer_requests_.clear();
  for (int peer = 0; peer < rank().count; ++peer) {
    const auto request = [&] { return &peer_requests_.emplace_back(peer, MPI_REQUEST_NULL).second; };
    in_pieces(receive_sizes[peer], [&](std::int64_t at, int bytes) {
      check(MPI_Irecv(receive + at, bytes, MPI_BYTE, peer, 0, comm_.get(), request()), "MPI_Irecv");
    });
    in_pieces(send_sizes[peer], [&](std::int64_t at, int bytes) {
      check(MPI_Isend(send + at, bytes, MPI_BYTE, peer, 0, comm_.get(), request()), "MPI_Isend");
    });
    receive += receive_sizes[peer];
    send += send_sizes[peer];
  }
  call.until(
      [&] {
        while (!peer_requests_.empty() && is_complete(peer_requests_.back().second))
          peer_requests_.pop_back();
        return peer_requests_.empty();
      },
      [&] {
        std::vector<int> late;
        for (auto& [peer, request] : peer_requests_) {
          if (!is_complete(request)) late.push_back(transports_.job_rank(peer));
        }
        late.erase(std::ranges::unique(late).begin(), late.end());
        return late;
      });
}

void MpiCommunicator::broadcast(std::span<std::byte> data, int root, Stream) {
  Transports::Call call(transports_, "broadcast", root == rank().index ? std::ssize(data) : 0);
  broadcast_in_pieces(data, root, call);
}

void MpiCommunicator::broadcast_in_pieces(std::span<std::byte> data, int root, PollingWait& wait) {
  in_pieces(std::ssize(data), [&](std::int64_t at, int bytes) {
    await(MPI_Ibcast(data.data() + at, bytes, MPI_BYTE, root, comm_.get(), &request_), "MPI_Ibcast", wait);
  });
}

int idle_cores(const Communicator& communicator) {
  const auto* mpi = dynamic_cast<const MpiCommunicator*>(&communicator);
  return mpi == nullptr || requested_threads() ? 0 : idle_cores(mpi->host());
}

}  // namespace lockstep::detail::inline libdistributed

namespace lockstep {

std::shared_ptr<Communicator> mpi_communicator(MPI_Comm ranks) {
  if (!detail::mpi_is_running())
    detail::fail("mpi_communicator must be called between MPI_Init and MPI_Finalize");
  if (ranks == MPI_COMM_NULL) detail::fail("mpi_communicator was given MPI_COMM_NULL");
  int joins_two_groups = 0;
  detail::check(MPI_Comm_test_inter(ranks, &joins_two_groups), "MPI_Comm_test_inter");
  if (joins_two_groups != 0) detail::fail("mpi_communicator was given an intercommunicator; merge it first");
  int own = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  detail::set_own_rank(own);
  const detail::DeadlineGuard watch("connecting the ranks");
  return std::make_shared<detail::MpiCommunicator>(ranks);
}

}  // namespace lockstep

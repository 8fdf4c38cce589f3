#include "mpi_communicator.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "launcher.h"
#include "lockstep/mpi.h"
#include "mpi_reductions.h"
#include "this_process.h"

namespace lockstep::detail {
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

Host survey_host(const OwnedComm& comm) {
  Host host{.ranks = gather_bindings(comm.on_this_host()), .cpus = unbound_cpu_count(), .quota = cpu_quota()};
  // Ranks outside the communicator cannot be asked, but the launcher has counted them.
  int job_size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &job_size);
  if (comm.rank().count < job_size) {
    const int on_host = find_launcher().value_or(Launcher{}).ranks_on_host.value_or(0);
    host.unseen_ranks = std::max(0, on_host - static_cast<int>(host.ranks.size()));
  }
  return host;
}

std::int64_t total(Communicator::Counts counts) {
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

}  // namespace

MpiCommunicator::MpiCommunicator(MPI_Comm ranks, std::int64_t piece_bytes)
    : comm_(OwnedComm::duplicate(ranks)),
      piece_bytes_(piece_bytes),
      host_(survey_host(comm_)),
      threads_(requested_threads().value_or(detail::thread_share(host_, bound_cpus()))) {}

MPI_Comm MpiCommunicator::handle() const {
  if (!mpi_is_running()) fail("a communicator was used after MPI_Finalize");
  return comm_.get();
}

void MpiCommunicator::expect_one_per_rank(Counts counts) const {
  if (std::ssize(counts) != rank().count) {
    fail("a collective among ", counted(rank().count, "rank"), " was given ",
         counted(std::ssize(counts), "size"));
  }
}

bool MpiCommunicator::fit_in_one_piece(Counts counts, std::int64_t item_bytes) {
  if (total(counts) * item_bytes > piece_bytes_) return false;
  counts_.assign(counts.begin(), counts.end());
  offsets_.resize(counts.size());
  std::exclusive_scan(counts_.begin(), counts_.end(), offsets_.begin(), 0);
  return true;
}

template <class Transfer>
void MpiCommunicator::in_pieces(std::int64_t items, std::int64_t item_bytes, const Transfer& transfer) const {
  const std::int64_t most = piece_bytes_ / item_bytes;
  for (std::int64_t done = 0; done < items; done += most) {
    transfer(done * item_bytes, static_cast<int>(std::min(most, items - done)));
  }
}

void MpiCommunicator::all_reduce(std::byte* data, std::int64_t count, DType dtype, Combiner combiner,
                                 Stream) {
  MPI_Comm comm = handle();
  const Reduction reduction = reduction_of(dtype, combiner);
  if (count % reduction.width != 0)
    fail("moments come in triples, but there are ", counted(count, "element"));
  in_pieces(count / reduction.width, size_of(dtype) * reduction.width, [&](std::int64_t at, int items) {
    check(MPI_Allreduce(MPI_IN_PLACE, data + at, items, reduction.type, reduction.op, comm), "MPI_Allreduce");
  });
}

void MpiCommunicator::reduce_scatter(const std::byte* send, std::byte* receive, Counts counts, DType dtype,
                                     Stream) {
  MPI_Comm comm = handle();
  expect_one_per_rank(counts);
  if (total(counts) == 0) return;
  const Reduction sum = reduction_of(dtype, Combiner::sum);
  if (fit_in_one_piece(counts, size_of(dtype))) {
    check(MPI_Reduce_scatter(send, receive, counts_.data(), sum.type, sum.op, comm), "MPI_Reduce_scatter");
    return;
  }
  for (int root = 0; root < rank().count; ++root) {
    in_pieces(counts[root], size_of(dtype), [&](std::int64_t at, int items) {
      std::byte* result = root == rank().index ? receive + at : nullptr;
      check(MPI_Reduce(send + at, result, items, sum.type, sum.op, root, comm), "MPI_Reduce");
    });
    send += counts[root] * size_of(dtype);
  }
}

void MpiCommunicator::all_gather(const std::byte* send, std::byte* receive, Counts sizes, Stream stream) {
  MPI_Comm comm = handle();
  expect_one_per_rank(sizes);
  if (total(sizes) == 0) return;
  const int own = rank().index;
  if (sizes[own] > 0) std::memmove(receive + total(sizes.first(own)), send, sizes[own]);
  if (fit_in_one_piece(sizes, 1)) {
    check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, receive, counts_.data(), offsets_.data(), MPI_BYTE, comm),
          "MPI_Allgatherv");
    return;
  }
  for (int root = 0; root < rank().count; ++root) {
    broadcast(std::span(receive, sizes[root]), root, stream);
    receive += sizes[root];
  }
}

// Point to point, because no rank knows whether another's sizes would overflow those of MPI_Alltoallv.
void MpiCommunicator::all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive,
                                 Counts receive_sizes, Stream) {
  MPI_Comm comm = handle();
  expect_one_per_rank(send_sizes);
  expect_one_per_rank(receive_sizes);
  requests_.clear();
  for (int peer = 0; peer < rank().count; ++peer) {
    in_pieces(receive_sizes[peer], 1, [&](std::int64_t at, int bytes) {
      check(MPI_Irecv(receive + at, bytes, MPI_BYTE, peer, 0, comm, &requests_.emplace_back()), "MPI_Irecv");
    });
    in_pieces(send_sizes[peer], 1, [&](std::int64_t at, int bytes) {
      check(MPI_Isend(send + at, bytes, MPI_BYTE, peer, 0, comm, &requests_.emplace_back()), "MPI_Isend");
    });
    receive += receive_sizes[peer];
    send += send_sizes[peer];
  }
  check(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
        "MPI_Waitall");
}

void MpiCommunicator::broadcast(std::span<std::byte> data, int root, Stream) {
  MPI_Comm comm = handle();
  in_pieces(std::ssize(data), 1, [&](std::int64_t at, int bytes) {
    check(MPI_Bcast(data.data() + at, bytes, MPI_BYTE, root, comm), "MPI_Bcast");
  });
}

int idle_cores(const Communicator& communicator) {
  const auto* mpi = dynamic_cast<const MpiCommunicator*>(&communicator);
  return mpi == nullptr || requested_threads() ? 0 : idle_cores(mpi->host());
}

}  // namespace lockstep::detail

namespace lockstep {

std::shared_ptr<Communicator> mpi_communicator(MPI_Comm ranks) {
  if (!detail::mpi_is_running())
    detail::fail("mpi_communicator must be called between MPI_Init and MPI_Finalize");
  if (ranks == MPI_COMM_NULL) detail::fail("mpi_communicator was given MPI_COMM_NULL");
  int joins_two_groups = 0;
  detail::check(MPI_Comm_test_inter(ranks, &joins_two_groups), "MPI_Comm_test_inter");
  if (joins_two_groups != 0) detail::fail("mpi_communicator was given an intercommunicator; merge it first");
  return std::make_shared<detail::MpiCommunicator>(ranks);
}

}  // namespace lockstep

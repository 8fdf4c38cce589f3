#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <thread>

#include "failure.h"
#include "launcher.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/log.h"
#include "lockstep/distributed.h"
#include "mpi_handles.h"
#include "watchdog.h"

namespace lockstep::detail::inline libdistributed {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// How long a rank that has failed waits for the others to return.
constexpr auto kRendezvousTimeout = 3s;
/// Ample for a short message to arrive.
constexpr auto kDelivery = 1s;

/// The time `wanted` from now, capped so that a failing rank reports before the others reach their deadline.
Clock::time_point after(std::chrono::duration<double> wanted) {
  const std::chrono::duration<double> most(deadline() / 4);
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(wanted, most));
}

void print_error(const std::string& message) {
  std::fflush(stdout);
  write_log(LogLevel::error, message);
}

int finish_alone(const std::optional<Failure>& failure) {
  if (!failure) return 0;
  print_error(failure->message);
  return failure->exit_code();
}

/// If MPI failed to start, the ranks cannot communicate. All fail alike, so only rank 0 prints the error.
int finish_without_mpi(const Failure& failure) {
  if (find_launcher().value_or(Launcher{}).rank == 0) return finish_alone(failure);
  std::this_thread::sleep_for(kDelivery);  // The first exit makes the launcher end the one that prints.
  return failure.exit_code();
}

/// Sleeps between polls, to leave the CPU to ranks that are still at work.
bool completes_by(MPI_Request& request, Clock::time_point limit) {
  while (!is_complete(request)) {
    if (Clock::now() >= limit) return false;
    std::this_thread::sleep_for(200us);
  }
  return true;
}

void tell_higher_ranks(const OwnedComm& comm) {
  for (int peer = comm.rank().index + 1; peer < comm.rank().count; ++peer) {
    MPI_Request notice = MPI_REQUEST_NULL;
    check(MPI_Isend(nullptr, 0, MPI_BYTE, peer, 0, comm.get(), &notice), "MPI_Isend");
    MPI_Request_free(&notice);
  }
}

bool told_by_lower_rank(const OwnedComm& comm) {
  int told = 0;
  check(MPI_Iprobe(MPI_ANY_SOURCE, 0, comm.get(), &told, MPI_STATUS_IGNORE), "MPI_Iprobe");
  return told != 0;
}

/// Ranks that do not join `rendezvous` in time are assumed stuck in a collective that this rank has left. The
/// lowest failed rank then prints its error and aborts the job.
void abort_if_others_are_stuck(const OwnedComm& comm, MPI_Request& rendezvous, const Failure& failure) {
  if (completes_by(rendezvous, after(kRendezvousTimeout))) return;
  tell_higher_ranks(comm);
  if (completes_by(rendezvous, after(kDelivery)) || told_by_lower_rank(comm)) return;
  print_error(cat("rank ", comm.rank().index, ": ", failure.message));
  MPI_Abort(MPI_COMM_WORLD, failure.exit_code());
}

int finish_on_all_ranks(const OwnedComm& comm, const std::optional<Failure>& failure) {
  // Laid out as MPI_2INT, of which MPI_MINLOC keeps the pair with the least first member.
  struct {
    int rank = std::numeric_limits<int>::max();
    int exit_code = 0;
  } first_failure;
  if (failure) first_failure = {comm.rank().index, failure->exit_code()};

  if (!failure) set_stage("the end of the job");
  const DeadlineGuard watch("the last meeting of the ranks");
  MPI_Request rendezvous = MPI_REQUEST_NULL;
  check(MPI_Iallreduce(MPI_IN_PLACE, &first_failure, 1, MPI_2INT, MPI_MINLOC, comm.get(), &rendezvous),
        "MPI_Iallreduce");
  if (failure) abort_if_others_are_stuck(comm, rendezvous, *failure);
  completes_by(rendezvous, Clock::time_point::max());
  if (first_failure.exit_code == 0) return 0;

  if (failure && first_failure.rank == comm.rank().index) print_error(failure->message);
  // The first exit makes the launcher end the other ranks, so none leaves before the message is out.
  check(MPI_Barrier(comm.get()), "MPI_Barrier");
  return first_failure.exit_code;
}

}  // namespace
}  // namespace lockstep::detail::inline libdistributed

namespace lockstep {

int run_main(const std::function<void()>& body) {
  using namespace detail;
  int ranks = 1;
  if (const auto failure = attempt([&] { ranks = size_of(*world()); })) return finish_without_mpi(*failure);
  if (ranks == 1 || !mpi_is_running()) return finish_alone(attempt(body));

  // A separate communicator keeps the final rendezvous apart from the body's collectives.
  const OwnedComm comm = [] {
    const DeadlineGuard watch("connecting the ranks");
    return OwnedComm::duplicate(MPI_COMM_WORLD);
  }();
  const std::optional<Failure> failure = attempt(body);
  return mpi_is_running() ? finish_on_all_ranks(comm, failure) : finish_alone(failure);
}

}  // namespace lockstep

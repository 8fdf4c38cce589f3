#include "transports.h"

#include <array>

#include "lockstep/detail/log.h"
#include "shared_memory.h"

namespace lockstep::detail::inline libdistributed {
namespace {

/// The ranks' numbers in MPI_COMM_WORLD, which are those that the launcher prints.
std::vector<int> job_ranks(const OwnedComm& comm) { return comm.ranks_in(MPI_COMM_WORLD); }

std::vector<int> other_job_ranks(const OwnedComm& comm) {
  std::vector<int> ranks = job_ranks(comm);
  ranks.erase(ranks.begin() + comm.rank().index);
  return ranks;
}

std::optional<HostWindow> open_window(const OwnedComm& all, const OwnedComm& host) {
  const int ranks = host.rank().count;
  std::array<int, 2> extremes{ranks, -ranks};
  check(MPI_Allreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_INT, MPI_MAX, all.get()), "MPI_Allreduce");
  const int most = extremes[0];
  const int fewest = -extremes[1];
  if (most != fewest && all.rank().index == 0) {
    warn("the hosts run from ", fewest, " to ", most,
         " ranks, so none shares memory; equal numbers are faster");
  }
  if (most != fewest || ranks == 1) return std::nullopt;
  std::shared_ptr<std::byte> memory = allocate_shared(HostWindow::bytes_for(ranks), host, all);
  if (!memory) return std::nullopt;
  const Placement placement{host.rank(), {all.rank().index / ranks, all.rank().count / ranks}};
  return HostWindow(std::move(memory), placement, job_ranks(host));
}

}  // namespace

Transports::Transports(const OwnedComm& all, const OwnedComm& host, bool oversubscribed)
    : all_(all),
      host_(host),
      oversubscribed_(oversubscribed),
      window_(open_window(all, host)),
      across_(all.split(window_ ? host.rank().index : 0, 0)),
      members_(job_ranks(all)),
      others_(other_job_ranks(all)),
      others_across_(other_job_ranks(across_)) {
  if (across_.rank().count == 1) return;
  collectives_.emplace(all, across_, placement());
  progress_thread_.emplace(*collectives_, mpi_mutex_);
}

Placement Transports::placement() const { return {window_ ? host_.rank() : Rank{}, across_.rank()}; }

void Transports::abandon() noexcept {
  const std::scoped_lock lock(mpi_mutex_);
  if (collectives_ && collectives_->abandon()) out_of_step_ = true;
}

Transports::Call::Call(Transports& transports, const char* operation, std::optional<std::int64_t> bytes)
    : PollingWait(operation, transports.oversubscribed_,
                  transports.collectives_ ? &*transports.collectives_ : nullptr),
      transports_(transports),
      lock_(transports.mpi_mutex_),
      start_(std::chrono::steady_clock::now()) {
  if (!mpi_is_running()) fail("a communicator was used after MPI_Finalize");
  if (transports.progress_thread_) transports.progress_thread_->rethrow_failure();
  if (transports.out_of_step_) fail("a communicator was used after a step had failed halfway");
  if (!bytes) return;
  ++transports.traffic_.calls;
  transports.traffic_.bytes += *bytes;
}

Transports::Call::~Call() {
  transports_.traffic_.seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

}  // namespace lockstep::detail::inline libdistributed

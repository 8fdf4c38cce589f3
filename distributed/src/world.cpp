
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "launcher.h"
#include "lockstep/detail/bundled_files.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/mpi.h"
#include "mpi_handles.h"
#include "this_process.h"
#include "watchdog.h"

namespace lockstep {
namespace {

#ifdef OPEN_MPI
constexpr const char* kOwnLaunchers =
    "this program was built with Open MPI, so use its mpirun, or srun --mpi=pmix";
#else
constexpr const char* kOwnLaunchers =
    "this program was built with MPICH or its kin, so use its mpiexec, or srun --mpi=pmi2";
#endif

/// Slurm's PMIx offers MUNGE first. A library without it takes the next way, but only after a page of
/// complaint.
void skip_munge() {
  const char* const offered = std::getenv("PMIX_SECURITY_MODE");
  if (offered != nullptr && std::string_view(offered) == "munge,native")
    setenv("PMIX_MCA_psec", "^munge", /*replace=*/0);
}

/// Ranks on one host need no network, and Open MPI's probes take a second and may warn about interfaces.
void skip_network_probes() {
  if (std::getenv("OMPI_MCA_pml") != nullptr) return;  // The user's choice may depend on them.
  setenv("OMPI_MCA_btl", "^ofi,tcp", /*replace=*/0);
  setenv("OMPI_MCA_mtl", "^ofi", /*replace=*/0);
}

/// Open MPI maps a file in /dev/shm for each rank, and without room for those the ranks cannot reach each
/// other.
void avoid_small_shared_memory(const detail::Launcher& launcher) {
  constexpr std::uintmax_t kBytesPerRank = 16 << 20;
  std::error_code error;
  const std::uintmax_t room = std::filesystem::space("/dev/shm", error).available;
  if (room > kBytesPerRank * launcher.ranks_on_host.value_or(1) + (1 << 20)) return;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) return;
  // Open MPI 4 has the second name.
  for (const char* name : {"OMPI_MCA_btl_sm_backing_directory", "OMPI_MCA_btl_vader_backing_directory"})
    setenv(name, folder.c_str(), /*replace=*/0);
}

/// MPI_Finalize waits for all ranks, which may be waiting for this failed rank in a collective. Exiting
/// without MPI_Finalize makes the launcher end them.
void finalise_on_success(int exit_code, void*) {
  if (exit_code != 0 || !detail::mpi_is_running()) return;
  std::fflush(nullptr);
  detail::set_stage("the end of the job");
  const detail::DeadlineGuard watch("MPI_Finalize");
  MPI_Finalize();
}

void start_mpi(const detail::Launcher& launcher) {
#ifdef OPEN_MPI
  if (launcher.uses_pmi_port)
    detail::fail("the launcher is MPICH's, under which each process would train alone; ", kOwnLaunchers);
#endif
  detail::point_to_bundled(reinterpret_cast<void*>(&MPI_Init_thread), "messages", "OPAL_PKGDATADIR");
  skip_munge();
  avoid_small_shared_memory(launcher);
  if (launcher.single_host()) skip_network_probes();
  // Shared windows need no UCX, which complains where it finds no fabric.
  setenv("OMPI_MCA_osc", "^ucx", /*replace=*/0);
  // Yield during start-up's blocking calls. Open MPI sees oversubscription only by its configured slots.
  if (launcher.ranks_on_host > detail::unbound_cpu_count())
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*replace=*/0);
  detail::set_own_rank(launcher.rank);
  const detail::DeadlineGuard watch("MPI_Init");
  int provided = MPI_THREAD_SINGLE;
  detail::check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
  on_exit(finalise_on_success, nullptr);
  if (provided < MPI_THREAD_FUNNELED) detail::fail("this MPI library was built without support for threads");
}

std::shared_ptr<Communicator> make_world() {
  const std::optional<detail::Launcher> launcher = detail::find_launcher();
  int initialised = 0;
  MPI_Initialized(&initialised);
  if (initialised == 0) {
    if (!launcher) return single_process();
    start_mpi(*launcher);
  }

  std::shared_ptr<Communicator> all = mpi_communicator(MPI_COMM_WORLD);
  // Each process would train alone, and all would write to the same model directory.
  if (launcher && launcher->fewest_ranks() > 1 && size_of(*all) == 1) {
    detail::fail("the launcher started ", launcher->ranks ? "" : "at least ", launcher->fewest_ranks(),
                 " processes, but MPI sees only 1; ", kOwnLaunchers);
  }
  return all;
}

}  // namespace

std::shared_ptr<Communicator> world() {
  // Never destroyed: freeing a communicator is a collective, which a failing process must not enter.
  static const auto* const instance = new std::shared_ptr<Communicator>(make_world());
  return *instance;
}

int rank_of(const Communicator& communicator) { return communicator.number_of(communicator.rank().index); }
int size_of(const Communicator& communicator) { return communicator.rank().count; }

}  // namespace lockstep

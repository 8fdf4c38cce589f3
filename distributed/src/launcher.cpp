#include "launcher.h"

#include "this_process.h"

namespace lockstep::detail::inline libdistributed {
namespace {

std::optional<Launcher> from_variables(const char* rank, const char* ranks, const char* ranks_on_host) {
  const std::optional<int> index = environment_number(rank);
  if (!index) return std::nullopt;
  return Launcher{*index, environment_number(ranks), environment_number(ranks_on_host)};
}

}  // namespace

std::optional<Launcher> find_launcher() {
  // mpirun comes first, because its ranks inherit Slurm's variables from the step that holds its daemons.
  if (auto open_mpi =
          from_variables("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE")) {
    return open_mpi;
  }
  if (auto mvapich =
          from_variables("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"))
    return mvapich;
  if (auto pmi = from_variables("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS")) return pmi;
  if (const std::optional<int> rank = environment_number("PMI_ID")) {
    return Launcher{
        .rank = *rank, .ranks_on_host = environment_number("MPI_LOCALNRANKS"), .uses_pmi_port = true};
  }
  // A batch script is no step, and a step of one task is often an interactive shell. Where hosts differ, the
  // first one's task count stands for all.
  if (auto srun = from_variables("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE");
      srun && srun->ranks > 1) {
    return srun;
  }
  // These do not give the number of ranks. The first is Cray's mpiexec, and the second its aprun.
  for (const char* variable : {"PALS_RANKID", "ALPS_APP_PE", "PMIX_RANK"}) {
    if (const std::optional<int> rank = environment_number(variable))
      return Launcher{.rank = *rank, .ranks_on_host = environment_number("PALS_LOCAL_SIZE")};
  }
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libdistributed

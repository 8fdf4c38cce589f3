// Small whole programs, chosen by the first argument. job_test.cpp judges their output and exit codes.
#include <chrono>
#include <cstdio>
#include <map>
#include <thread>

#include "lockstep/detail/text.h"
#include "lockstep/detail/threads.h"
#include "lockstep/mpi.h"

namespace lockstep::detail {
namespace {

int rank() { return rank_of(*world()); }

std::int32_t sum(Communicator& communicator, std::int32_t value) {
  communicator.all_reduce(reinterpret_cast<std::byte*>(&value), 1, DType::int32, Combiner::sum, {});
  return value;
}

void describe() {
  const int ranks = sum(*world(), 1);
  int initialised = 0;
  MPI_Initialized(&initialised);
  const char* btl = std::getenv("OMPI_MCA_btl");
  std::puts(cat("ranks=", ranks, " mpi=", initialised, " threads=", world()->thread_share(),
                " btl=", btl == nullptr ? "unset" : btl, ';')
                .c_str());
}

void all_reject() { reject("bad job ", rank()); }

void some_fail_and_the_rest_return() {
  if (rank() == 1) fail("disk full");
  if (rank() == 2) reject("bad row");
}

void some_reject_and_strand_the_rest() {
  if (rank() > 0) reject("bad row");
  sum(*world(), 1);
}

void one_is_slow() {
  if (rank() == 0) std::this_thread::sleep_for(std::chrono::seconds(5));
}

int one_exits_and_strands_the_rest() { return rank() == 1 ? 3 : sum(*world(), 0); }

int own_mpi() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() % 2, 0, &half);
  const std::shared_ptr<Communicator> outlives_mpi = mpi_communicator(half);
  MPI_Comm_free(&half);
  const int exit_code = run_main([&] {
    std::puts(cat("sum=", sum(*outlives_mpi, rank()), " of ", size_of(*outlives_mpi)).c_str());
    if (outlives_mpi->thread_share() > world()->thread_share()) fail("the other half was not counted");
  });
  MPI_Finalize();
  return exit_code;
}

int use_after_finalize() {
  MPI_Init(nullptr, nullptr);
  return run_main([] {
    MPI_Finalize();
    sum(*world(), 1);
  });
}

const std::map<std::string, int (*)()> kScenarios{
    {"describe", [] { return run_main(describe); }},
    {"all_reject", [] { return run_main(all_reject); }},
    {"some_fail", [] { return run_main(some_fail_and_the_rest_return); }},
    {"some_strand", [] { return run_main(some_reject_and_strand_the_rest); }},
    {"one_is_slow", [] { return run_main(one_is_slow); }},
    {"one_exits", one_exits_and_strands_the_rest},
    {"own_mpi", own_mpi},
    {"use_after_finalize", use_after_finalize},
};

}  // namespace
}  // namespace lockstep::detail

int main(int, char** argv) { return lockstep::detail::kScenarios.at(argv[1])(); }

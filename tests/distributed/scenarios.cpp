// Small whole programs, chosen by the first argument. job_test.cpp judges their output and exit codes.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <map>
#include <thread>

#include "launcher.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/threads.h"
#include "lockstep/mpi.h"
#include "mpi_communicator.h"

namespace lockstep::detail {
namespace {

using namespace std::chrono_literals;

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
                " btl=", btl == nullptr ? "unset" : btl, "; idle=", idle_cores(*world()), ';')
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
  if (rank() == 0) std::this_thread::sleep_for(5s);
}

void set_short_deadline() {
  sum(*world(), 1);
  set_deadline(1);
}

void stop_if(bool condition) {
  if (condition) std::raise(SIGSTOP);
}

void two_stop_at_step_3() {
  set_short_deadline();
  for (int step = 1; step <= 5; ++step) {
    set_stage("step", step);
    stop_if(step == 3 && rank() > 0);
    sum(*world(), 1);
  }
}

/// Each rank is a host, and rank 1 calls `mishap` instead of sending its gradients.
void during_a_transfer(void (*mishap)()) {
  MpiCommunicator hosts(MPI_COMM_WORLD, {.part_of_host = rank()});
  set_short_deadline();
  set_stage("step", 7);
  std::vector<float> first(1'000'000);
  std::vector<float> second(1'000'000);
  Exchange& exchange = *hosts.exchange();
  try {
    exchange.start_sum(first.data(), std::ssize(first), {hosts.rank().count}, false, {});
    if (rank() == 1) mishap();
    exchange.start_sum(second.data(), std::ssize(second), {hosts.rank().count}, false, {});
    exchange.finish({});
    exchange.finish({});
  } catch (...) {
    exchange.abandon();
    throw;
  }
}

int one_never_starts() {
  if (find_launcher().value_or(Launcher{}).rank == 1) std::this_thread::sleep_for(1h);
  return run_main([] {});
}

void one_stops_at_the_end() {
  set_short_deadline();
  stop_if(rank() == 1);
}

void first_rank_works_long() {
  set_short_deadline();
  on_first_rank(*world(), [] { std::this_thread::sleep_for(2500ms); });
}

void first_rank_stops_at_work() {
  set_short_deadline();
  on_first_rank(*world(), [] { stop_if(true); });
}

void wait_for_a_second() {
  sum(*world(), 1);
  if (rank() == 0) std::this_thread::sleep_for(1s);
  const std::clock_t before = std::clock();
  sum(*world(), 1);
  if (std::clock() - before > CLOCKS_PER_SEC / 2) fail("waiting kept the CPU busy");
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

int play(const std::string& name) {
  const std::map<std::string, int (*)()> scenarios{
      {"describe", [] { return run_main(describe); }},
      {"all_reject", [] { return run_main(all_reject); }},
      {"some_fail", [] { return run_main(some_fail_and_the_rest_return); }},
      {"some_strand", [] { return run_main(some_reject_and_strand_the_rest); }},
      {"one_is_slow", [] { return run_main(one_is_slow); }},
      {"two_stop", [] { return run_main(two_stop_at_step_3); }},
      {"stop_in_transfer", [] { return run_main([] { during_a_transfer([] { stop_if(true); }); }); }},
      {"error_in_transfer", [] { return run_main([] { during_a_transfer([] { reject("bad id"); }); }); }},
      {"one_never_starts", one_never_starts},
      {"stop_at_end", [] { return run_main(one_stops_at_the_end); }},
      {"stop_before_finalize", [] { return one_stops_at_the_end(), 0; }},
      {"long_work", [] { return run_main(first_rank_works_long); }},
      {"stop_at_work", [] { return run_main(first_rank_stops_at_work); }},
      {"long_wait", [] { return run_main(wait_for_a_second); }},
      {"one_exits", one_exits_and_strands_the_rest},
      {"own_mpi", own_mpi},
      {"use_after_finalize", use_after_finalize},
  };
  return scenarios.at(name)();
}

}  // namespace
}  // namespace lockstep::detail

int main(int, char** argv) { return lockstep::detail::play(argv[1]); }

#include "cpu/thread_team.h"

#include <omp.h>
#include <sched.h>

#include <atomic>
#include <thread>

#include "cpu/parallel.h"
#include "lockstep/detail/cpus.h"
#include "support/command.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

using detail::cpu::run_parts;

void expect_each_part_once(int rounds) {
  std::vector<int> runs(9), expected(9);
  for (int round = 0; round < rounds; ++round) {
    const int parts = 1 + round * 7 % 9;
    run_parts(parts, [&](int part) { ++runs[part]; });
    for (int part = 0; part < parts; ++part) ++expected[part];
    ASSERT_EQ(runs, expected);
    if (round % 2000 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(3));  // the workers fall asleep
  }
}

TEST(ThreadTeams, RunEachPartOnceForSeveralCallers) {
  const std::jthread other(expect_each_part_once, 20000);
  expect_each_part_once(20000);
}

TEST(ThreadTeams, RunEachTaskOnceAndTakeOverThoseOfAStalledPart) {
  for (const int parts : {2, 3, 8}) {
    constexpr int kTasks = 101;
    std::vector<int> runs(kTasks);
    std::atomic<int> done = 0;
    detail::cpu::parallel_tasks(kTasks, parts, [&](int /*part*/, std::int64_t task) {
      while (task == 0 && done < kTasks - 1) std::this_thread::yield();
      ++runs[task];
      ++done;
    });
    EXPECT_EQ(runs, std::vector<int>(kTasks, 1));
  }
}

// At a barrier that spins, each of these rounds would take a time slice, and the test would time out.
TEST(ThreadTeams, NeedNoCpuForTheirWorkers) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    expect_each_part_once(200000);
  }).join();
}

TEST(ThreadTeams, WakeASleepingWorkerAndWaitForItsPart) {
  for (int round = 0; round < 3; ++round) {
    std::atomic<bool> has_begun = false;
    bool has_ended = false;
    run_parts(2, [&](int part) {
      if (part == 0) return has_begun.wait(false);
      has_begun = true;
      has_begun.notify_one();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      has_ended = true;
    });
    EXPECT_TRUE(has_ended);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

TEST(ThreadTeams, RunNestedPartsInPlace) {
  std::atomic<int> total = 0;
  run_parts(3, [&](int outer) { run_parts(2, [&](int inner) { total += 1 << (2 * outer + inner); }); });
  EXPECT_EQ(total, 63);
}

TEST(ThreadTeams, ReportTheirCpus) {
  cpu_set_t own{};
  std::jthread([&] {
    detail::unpin_thread();
    sched_getaffinity(0, sizeof own, &own);
  }).join();
  EXPECT_EQ(CPU_COUNT(&own), omp_get_num_procs());
  EXPECT_EQ(detail::bound_cpus().size(), omp_get_num_procs());
}

// This program has OpenMP, which pins its main thread before main.
TEST(ThreadTeams, KeepTheirCpusWhenOpenMpBindsThreads) {
  const CommandResult result = run_command(
      {"OMP_PROC_BIND=close", SELF, "--gtest_filter=ThreadTeams.ReportTheirCpus", "--gtest_color=no"});
  EXPECT_TRUE(mentions(result.out, {"[  PASSED  ] 1 test"}));
}

}  // namespace
}  // namespace lockstep::test

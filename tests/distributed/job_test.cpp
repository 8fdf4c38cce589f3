#include <gtest/gtest.h>
#include <sched.h>

#include <string>

#include "lockstep/detail/threads.h"
#include "support/command.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

/// Open MPI's probe for fabrics, which a program that calls MPI_Init itself would wait for.
constexpr const char* kNoProbe = "OMPI_MCA_btl=^ofi";

CommandResult run(std::vector<std::string> args, int ranks) {
  return run_command(std::move(args), ranks, ".", std::chrono::minutes(1));
}

void expect_one_error(const CommandResult& result, int exit_code, std::string_view message) {
  EXPECT_EQ(result.exit_code, exit_code) << result.err;
  EXPECT_EQ(occurrences(result.err, "error: "), 1) << result.err;
  EXPECT_TRUE(mentions(result.err, {message}));
}

class OnRanks : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, OnRanks, testing::Values(0, 1, 2, 3, 6));

TEST_P(OnRanks, CollectivesAndAgreementWork) {
  const CommandResult result = run({ON_RANKS, "--gtest_brief=1"}, GetParam());
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
}

// More than eight hosts reduce by recursive doubling.
TEST(ManyHosts, ReduceAlongTheTree) {
  const CommandResult result =
      run({ON_RANKS, "--gtest_filter=OnHosts.AnAllReduce*/3", "--gtest_color=no"}, 11);
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  EXPECT_EQ(occurrences(result.out, "[  PASSED  ] 1 test"), 11) << result.out;
}

TEST_P(OnRanks, AnErrorOnAllIsPrintedOnce) {
  expect_one_error(run({SCENARIOS, "all_reject"}, GetParam()), 2, "error: bad job 0\n");
}

TEST(World, LeavesMpiAloneWithoutALauncher) {
  EXPECT_TRUE(mentions(run({SCENARIOS, "describe"}, 0).out, {"ranks=1 mpi=0"}));
}

TEST(World, TakesABatchScriptForNoLauncher) {
  EXPECT_TRUE(mentions(run({"SLURM_PROCID=0", "SLURM_NTASKS=4", SCENARIOS, "describe"}, 0).out, {"mpi=0"}));
}

TEST(World, StartsMpiUnderALauncher) {
  const CommandResult result = run({SCENARIOS, "describe"}, 3);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(occurrences(result.out, "ranks=3 mpi=1"), 3) << result.out;
  EXPECT_TRUE(mentions(result.out, {"btl=^ofi,tcp;"}));
}

TEST(World, KeepsTheSettingsOfTheUser) {
  const CommandResult result = run({"OMP_NUM_THREADS=7,2", "OMPI_MCA_btl=self,sm", SCENARIOS, "describe"}, 2);
  EXPECT_EQ(occurrences(result.out, "threads=7 btl=self,sm;"), 2) << result.out << result.err;
}

TEST(World, NoticesTheCoresThatABindingLeavesIdle) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  if (CPU_COUNT(&allowed) < 2 || detail::cpu_quota().value_or(2) < 2) GTEST_SKIP() << "it needs two CPUs";
  const CommandResult bound =
      run({"taskset", "-c", std::to_string(sched_getcpu()), SCENARIOS, "describe"}, 1);
  EXPECT_TRUE(mentions(bound.out, {"threads=1 ", "idle="}));
  EXPECT_EQ(occurrences(bound.out, "idle=0;"), 0) << bound.out;
}

TEST(World, KeepsWithinTheThreadLimit) {
  EXPECT_TRUE(mentions(run({"OMP_NUM_THREADS=7", "OMP_THREAD_LIMIT=3", SCENARIOS, "describe"}, 0).out,
                       {"threads=3 "}));
}

TEST(World, KeepsToTheCpusThatSlurmHasGiven) {
  for (const int ranks : {0, 1})
    EXPECT_TRUE(
        mentions(run({"SLURM_CPUS_ON_NODE=1", SCENARIOS, "describe"}, ranks).out, {"threads=1 ", "idle=0;"}));
}

TEST(World, WaitingRanksLeaveTheCpuToOthers) {
  const CommandResult result = run({SCENARIOS, "long_wait"}, 2);
  EXPECT_EQ(result.exit_code, 0) << result.err;
}

TEST(World, RefusesTheLauncherOfAnotherMpi) {
  expect_one_error(run({"PMI_RANK=0", "PMI_SIZE=4", "MPI_LOCALNRANKS=4", SCENARIOS, "describe"}, 0), 1,
                   "started 4 processes, but MPI sees only 1");
  expect_one_error(run({"PMI_ID=0", "MPI_LOCALNRANKS=1", SCENARIOS, "describe"}, 0), 1,
                   "the launcher is MPICH's");
  expect_one_error(run({"PALS_RANKID=0", "PALS_LOCAL_SIZE=4", SCENARIOS, "describe"}, 0), 1,
                   "started at least 4 processes");
  EXPECT_EQ(run({"PMIX_RANK=2", SCENARIOS, "describe"}, 0).exit_code, 1);
}

TEST(World, AFailingExitDoesNotWaitForTheOthers) { EXPECT_EQ(run({SCENARIOS, "one_exits"}, 2).exit_code, 3); }

TEST(RunMain, TheLowestFailingRankDecides) {
  expect_one_error(run({SCENARIOS, "some_fail"}, 3), 1, "error: disk full\n");
}

TEST(RunMain, AbortsWhenOthersAreStuckInACollective) {
  expect_one_error(run({SCENARIOS, "some_strand"}, 4), 2, "error: rank 1: bad row\n");
}

TEST(RunMain, RanksThatSucceedWaitLongerThanThoseThatFail) {
  EXPECT_EQ(run({SCENARIOS, "one_is_slow"}, 2).exit_code, 0);
}

TEST(RunMain, AnErrorDuringATransferIsHeardBeforeTheOthersDeadline) {
  expect_one_error(run({SCENARIOS, "error_in_transfer"}, 2), 2, "error: rank 1: bad id\n");
}

void expect_to_give_up(std::vector<std::string> args, int ranks, std::string_view message) {
  const CommandResult result = run(std::move(args), ranks);
  EXPECT_NE(result.exit_code, 0) << result.err;
  EXPECT_TRUE(mentions(result.err, {message}));
}

TEST(Deadline, NamesTheStepTheOperationAndTheLateRanks) {
  expect_to_give_up(
      {SCENARIOS, "two_stop"}, 3,
      "error: rank 0 gave up at step 3: all_reduce passed the deadline of 1 s, waiting for ranks 1, 2\n");
}

TEST(Deadline, HoldsBetweenHosts) {
  expect_to_give_up({SCENARIOS, "stop_in_transfer"}, 2,
                    "step 7: the exchange of gradients passed the deadline of 1 s, waiting for rank 1\n");
}

TEST(Deadline, HoldsAtStartUp) {
  expect_to_give_up({"LOCKSTEP_DEADLINE=1", SCENARIOS, "one_never_starts"}, 2,
                    "rank 0 gave up at start-up: MPI_Init");
}

TEST(Deadline, HoldsAtTheEnd) {
  expect_to_give_up({SCENARIOS, "stop_at_end"}, 2, "rank 0 gave up at the end of the job: the last meeting");
  expect_to_give_up({SCENARIOS, "stop_before_finalize"}, 2,
                    "rank 0 gave up at the end of the job: MPI_Finalize");
}

TEST(Deadline, SparesAFirstRankThatWorksButNotOneThatHasStopped) {
  const CommandResult result = run({SCENARIOS, "long_work"}, 2);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  expect_to_give_up({SCENARIOS, "stop_at_work"}, 2,
                    "all_reduce passed the deadline of 1 s, waiting for rank 0\n");
}

TEST(Deadline, MustBeAPositiveNumber) {
  expect_one_error(run({"LOCKSTEP_DEADLINE=5m", SCENARIOS, "describe"}, 2), 2,
                   "LOCKSTEP_DEADLINE: expected a positive number of seconds, found '5m'");
}

TEST(OwnMpi, ASubCommunicatorReducesAmongItsRanks) {
  const CommandResult result = run({kNoProbe, SCENARIOS, "own_mpi"}, 3);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(occurrences(result.out, "sum=2 of 2"), 2) << result.out;
  EXPECT_EQ(occurrences(result.out, "sum=1 of 1"), 1) << result.out;
}

TEST(OwnMpi, UseAfterFinalizeIsAnError) {
  expect_one_error(run({kNoProbe, SCENARIOS, "use_after_finalize"}, 1), 1, "used after MPI_Finalize");
}

}  // namespace
}  // namespace lockstep::test

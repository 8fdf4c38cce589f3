// `lockstep launch` on one host, over the real mpirun and over scripts that misbehave as it can.

#include "launch/mpirun.h"
#include "support/background.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class Launch : public Workspace {
 protected:
  /// Makes a stand-in for mpirun. All hosts answer it but those listed in the file `dead`. For the job it
  /// notes its arguments and hosts in `attempts`, and runs `script`, in which `say STATE [CHECKPOINT]` speaks
  /// for rank 0, and `job "$@"` is a real one.
  Names over(std::string_view script, const Names& options = {}) const {
    dir_.write("dead", "");
    const fs::path file = dir_.write("mpirun", cat(R"sh(#!/bin/sh
hostfile=$(echo "$*" | sed -n 's/.*--hostfile \([^ ]*\).*/\1/p')
case $* in --version) cat version; exit ;; *" echo "*) grep -q -f dead "$hostfile" || echo "$*" | sed 's/.* //'; exit 0 ;; esac
echo "$*" $(cat "${hostfile:-/dev/null}") >>attempts
say() {
  printf '\036{"format": "lockstep.status", "version": 1, "state": "%s", "reason": "out of tea", ' "$1"
  printf '"step": 5, "checkpoint": %s, "ranks": 1, "deadline": 0.01, "progress": %s}\n' "${2:-null}" "${i:-0}"
}
job() { while [ "$2" != train ]; do shift; done; "$@"; }
)sh",
                                                   script, '\n'));
    fs::permissions(file, fs::perms::owner_all);
    Names words = {"launch", "--mpirun", file, "dnn.yaml"};
    words.insert(words.end(), options.begin(), options.end());
    return words;
  }
  int attempts() const { return occurrences(read_text(dir_ / "attempts"), "\n"); }
};

TEST_F(Launch, GivesTheResultsAndRefusalsOfTheJob) {
  const CommandResult launched = run({"launch", "-n", "2", "dnn.yaml", "train.steps=3"});
  EXPECT_EQ(launched.out, run({"evaluate", "model"}, 2).out);
  EXPECT_TRUE(mentions(launched.out, {R"("global_step": 3)"}));
  EXPECT_TRUE(refuses({"launch", "-n", "2", "dnn.yaml", "sead=1"}, {"sead"}));
  EXPECT_TRUE(refuses({"launch", "-n", "2", "dnn.yaml", "estimator.hidden_units=[7]"},
                      {"estimator.hidden_units[0]"}));
}

TEST_F(Launch, DoesNotRestartADivergedJob) {
  const CommandResult result = attempt({"launch", "-n", "2", "dnn.yaml", "optimizer.learning_rate=1e38"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(occurrences(result.err, "restart"), 0) << result.err;
  EXPECT_TRUE(mentions(read_text(dir_ / "model/status.json"), {R"("state":"diverged")"}));
}

TEST_F(Launch, CtrlCIsACleanStop) {
  const Background job(
      {LOCKSTEP, "launch", "-n", "2", "dnn.yaml", "train.steps=1e9", "train.checkpoint_every=90"},
      dir_.path());
  job.await_file(dir_ / "model/checkpoints/step-90");
  job.send(SIGINT);
  EXPECT_EQ(job.result().exit_code, 0) << job.result().err;
  EXPECT_TRUE(mentions(read_text(dir_ / "model/status.json"), {R"("state":"stopped")"}));
}

TEST_F(Launch, ASecondCtrlCEndsAJobThatDoesNotStop) {
  Names command =
      over("trap 'touch asked' USR1; say training; touch ready; while :; do say training; sleep 0.02; done");
  command.insert(command.begin(), LOCKSTEP);
  const Background job(command, dir_.path());
  job.await_file(dir_ / "ready");
  job.send(SIGINT);
  job.await_file(dir_ / "asked");
  job.send(SIGINT);
  EXPECT_EQ(job.result().exit_code, 130);
  EXPECT_EQ(attempts(), 1);
}

TEST_F(Launch, TakesTheJobsWordAndNotMpiruns) {
  EXPECT_EQ(run(over("say finished; echo result; exit 14")).out, "result\n");
  fs::remove(dir_ / "attempts");
  const CommandResult lost = attempt(over("say training; exit 0", {"--max-restarts", "3"}));
  EXPECT_EQ(lost.exit_code, 1);
  EXPECT_TRUE(mentions(lost.err, {"giving up after 3 restarts", "near step 5"}));
  EXPECT_EQ(attempts(), 4);
}

TEST_F(Launch, GivesUpWhenTheSameErrorRecurs) {
  const CommandResult result = attempt(over("say failed; exit 1"));
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(mentions(result.err, {"the same happened twice", "out of tea"}));
  EXPECT_EQ(attempts(), 2);
}

TEST_F(Launch, EndsAnMpirunThatLingersOrNeverStartsAndAllItsChildren) {
  EXPECT_TRUE(mentions(run(over("say finished; flock held sleep 100 & wait")).err, {"ending mpirun"}));
  EXPECT_EQ(run_command({"flock", "--wait", "30", "held", "true"}, 0, dir_.path()).exit_code, 0);
  const CommandResult mute = attempt(over("exec sleep 100", {"--start-timeout", "1", "--max-restarts", "0"}));
  EXPECT_EQ(mute.exit_code, 1);
  EXPECT_TRUE(mentions(mute.err, {"has not started in time"}));
}

TEST_F(Launch, ARestartUsesSpareHostsAndThenShrinks) {
  dir_.write("hosts", "# three racks\nalpha slots=2\r\nbeta\nbeta\n\ngamma slots=2 max_slots=4  # spare\n");
  const CommandResult result = attempt(over("say training; awk 'END { print $1 }' \"$hostfile\" >>dead",
                                            {"-n", "4", "--hostfile", "hosts", "--host-timeout", "1"}));
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(mentions(result.err, {"gamma does not answer", "0 of the hosts"}));
  const std::string log = read_text(dir_ / "attempts");
  EXPECT_TRUE(mentions(
      log, {"alpha slots=2 beta slots=2 gamma slots=2 max_slots=4\n", "beta slots=2\n", "alpha slots=2\n"}));
  EXPECT_EQ(occurrences(log, " -n 4 "), 2);
  EXPECT_EQ(occurrences(log, " -n 2 "), 1);
}

TEST_F(Launch, NeedsTheFirstHostUntilAnAttemptHasTrained) {
  dir_.write("hosts", "alpha\nbeta\n");
  const CommandResult result =
      attempt(over("say starting; echo alpha >dead", {"--hostfile", "hosts", "--host-timeout", "1"}));
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(mentions(result.err, {"first host"}));
  EXPECT_EQ(attempts(), 1);
}

TEST_F(Launch, SitsOutAShortOutage) {
  dir_.write("hosts", "alpha\n");
  const Names command = over("say finished", {"--hostfile", "hosts"});
  dir_.write("dead", "alpha\n");
  const Background repair({"sh", "-c", "sleep 0.8; : >dead"}, dir_.path());
  EXPECT_EQ(attempt(command).exit_code, 0);
}

TEST_F(Launch, RestartsTheSameJobButNotAnEditedOne) {
  const std::string lost_once =
      R"([ -e lost ] && { job "$@"; exit; }; touch lost; job "$@" | grep -v finished; )";
  EXPECT_TRUE(mentions(run(over(lost_once)).err, {"restart 1 of"}));
  fs::remove(dir_ / "lost");
  const CommandResult edited = attempt(over(lost_once + "sed -i 's/steps: 4/steps: 9/' dnn.yaml"));
  EXPECT_EQ(edited.exit_code, 2);
  EXPECT_TRUE(mentions(edited.err, {"the job has changed"}));
}

TEST_F(Launch, ANewCheckpointRenewsTheRestarts) {
  const CommandResult result =
      attempt(over("n=$(wc -l <attempts); say training $((n < 4 ? n : 4))", {"--max-restarts", "1"}));
  EXPECT_TRUE(mentions(result.err, {"giving up after 1 restart without"}));
  EXPECT_EQ(attempts(), 5);
}

TEST_F(Launch, EndsAHungJobButNotABusyOne) {
  run(over("for i in $(seq 26); do say training; sleep 0.1; done; say finished", {"--max-restarts", "0"}));
  const CommandResult blocked = attempt(
      over(R"(mkdir model; mkfifo model/job.yaml; job "$@" train.deadline=0.01)", {"--max-restarts", "0"}));
  EXPECT_EQ(blocked.exit_code, 1);
  EXPECT_TRUE(mentions(blocked.err, {"the job hung while starting"}));
}

TEST_F(Launch, ASuspensionIsNoSilence) {
  const Names command =
      over("say training; sleep 0.2; kill -STOP $PPID; sleep 2.5; kill -CONT $PPID; sleep 0.3; say finished");
  EXPECT_EQ(occurrences(run(command).err, "restart"), 0);
}

TEST_F(Launch, StopsCleanlyWhenItsReaderHasGone) {
  Names command = over(R"(trap 'echo out; echo err >&2; say stopped; exit' USR1; say training
until [ -e gone ]; do sleep 0.02; done; sleep 0.1; kill -TERM $PPID; while :; do sleep 0.02; done)");
  command.insert(command.begin(), {"sh", "-c", R"({ "$@" 2>&1; echo $? >code; } | { exec <&-; touch gone; })",
                                   "sh", LOCKSTEP});
  run_command(command, 0, dir_.path());
  EXPECT_EQ(read_text(dir_ / "code"), "0\n");
}

TEST_F(Launch, SkipsTheCommentsOfAHostfile) {
  const std::string hosts =
      "// ours\r\nalpha slots=2 # slots=x /*\n/* beta\n gamma // */ delta slots=1 //x\n";
  dir_.write("hosts", hosts + "/* epsilon");
  run(over("say finished", {"--hostfile", "hosts"}));
  EXPECT_TRUE(read_text(dir_ / "attempts").ends_with(" alpha slots=2 delta slots=1\n"));
  dir_.write("hosts", hosts + "zeta slots=0");
  EXPECT_TRUE(refuses(over("", {"--hostfile", "hosts"}), {"hosts:5", "'0'"}));
}

// What the lines mean is what Open MPI 4.1, 5.0 and MPICH 4.0 make of them.
TEST_F(Launch, WritesAHostfileForEitherLauncher) {
  using namespace detail;
  const fs::path file =
      dir_.write("hosts", "a:2\r\nb\nc slots = 3 user=x\nd max_slots=4\ne\ne\nf:1\n^f\nfe80::1\n");
  const auto rewritten = [&](Dialect dialect) {
    return hostfile_text(read_hostfile(file, dialect), dialect);
  };
  EXPECT_EQ(rewritten(Dialect::open_mpi),
            "a slots=2\nb\nc slots=3 user=x\nd slots=4 max_slots=4\ne slots=2\nfe80::1\n");
  EXPECT_EQ(rewritten(Dialect::hydra), "a:2\nb:1\nc:3 user=x\nd:4\ne:2\nfe80::1:1\n");
  dir_.write("hosts", "a\nrank 0=a slot=0\n");
  EXPECT_TRUE(rejects([&] { rewritten(Dialect::open_mpi); }, {"hosts:2", "rankfile"}));
  dir_.write("hosts", "a:two\n");
  EXPECT_TRUE(rejects([&] { rewritten(Dialect::hydra); }, {"hosts:1", "'two'"}));
}

TEST_F(Launch, GivesHydraNoneOfOpenMpisOptions) {
  const detail::TemporaryFolder folder;
  const detail::Mpirun hydra({.mpirun = "true", .mpirun_args = "-iface ib0"}, detail::Dialect::hydra);
  EXPECT_EQ(hydra.command({{"a", 2}}, folder, 3, {"job"}),
            (Names{"true", "-iface", "ib0", "-f", folder.path() / "hosts", "-n", "3", "job"}));
}

TEST_F(Launch, RefusesTheLauncherOfAnotherMpi) {
  dir_.write("version", "HYDRA build details:\n");
  EXPECT_TRUE(refuses(over("say finished"), {"is the launcher of MPICH", "built with Open MPI"}));
}

TEST_F(Launch, GivesSlurmsDaemonsAllOfTheJobsCores) {
  Names command = over(R"(echo "$SLURM_CPUS_PER_TASK,$SLURM_CPU_BIND,$SLURM_OVERLAP"; say finished)");
  command.insert(command.begin(), {"env", "SLURM_JOB_ID=7", "SLURM_CPUS_PER_TASK=4", LOCKSTEP});
  EXPECT_EQ(run_command(command, 0, dir_.path()).out, ",none,1\n");
}

TEST_F(Launch, RefusesBadArguments) {
  dir_.write("hosts", "alpha slots=2\nbeta slots=two\n");
  EXPECT_TRUE(refuses(over("", {"--hostfile", "hosts"}), {"hosts:2", "'two'"}));
  EXPECT_TRUE(refuses(over("", {"--hostfile", "dead"}), {"dead", "found none"}));
  EXPECT_TRUE(refuses(over("", {"--min-hosts", "2"}), {"--min-hosts"}));
  EXPECT_TRUE(refuses({"launch", "--mpirun", "./absent", "dnn.yaml"}, {"cannot run ./absent"}));
}

}  // namespace
}  // namespace lockstep::test

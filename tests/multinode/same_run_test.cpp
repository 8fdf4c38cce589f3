// Jobs on separate hosts under plain mpirun: that they agree with one rank, and never hang.

#include "multinode/on_hosts.h"

namespace lockstep::test {
namespace {

TEST_F(OnHosts, FourHostsOfTwoRanksTrainAsOneRankDoes) {
  dir_.write("hosts", "host1 slots=2\nhost2 slots=2\nhost3 slots=2\nhost4 slots=2\n");
  // The wide layer's gradient is large enough to take the way of a real model's.
  for (const Names& job :
       {Names{"dnn.yaml", "estimator.hidden_units=[1024]", "train.steps=3"}, Names{"gan.yaml"}}) {
    const CommandResult alone = run(joined(joined({"train"}, job), {"model_dir=alone"}));
    const CommandResult shared = complete(mpirun(joined({LOCKSTEP, "train"}, job)));
    ASSERT_TRUE(mentions(shared.err, {"8 ranks", "reached step 3"}));
    EXPECT_TRUE(same_run(dir_ / "model", dir_ / "alone", 3)) << job.front();
    EXPECT_EQ(shared.out, alone.out);
    for (const char* folder : {"model", "alone"}) fs::remove_all(dir_ / folder);
  }
}

TEST_F(OnHosts, OnlyTheFirstHostNeedsTheModelDirectory) {
  for (const char* steps : {"train.steps=2", "train.steps=4"})
    complete(mpirun({LOCKSTEP, "train", "dnn.yaml", "model_dir=/run/cluster/local/model", steps}));
  run({"train", "dnn.yaml"});
  EXPECT_TRUE(same_run("/run/cluster/host1/local/model", dir_ / "model", 4));
  EXPECT_EQ(names_in("/run/cluster/host1/local/model/checkpoints"), (Names{"step-2", "step-4"}));
  EXPECT_TRUE(fs::is_empty("/run/cluster/host2/local"));
}

TEST_F(OnHosts, AHostWithAStaleCopyOfTheDataIsNamed) {
  for (const char* host : {"host1", "host2", "host3"})
    detail::write_npy(cat("/run/cluster/", host, "/local/x.npy"), noise({11, 4, 4}, host[4] == '3' ? 2 : 1));
  const CommandResult result =
      complete(mpirun({LOCKSTEP, "train", "dnn.yaml",
                       "data.train={format: npy, features: /run/cluster/local/x.npy, labels: y.npy}"}));
  EXPECT_TRUE(mentions(result.err, {"rank 2", "host3", "checksum of the feature", "training data"}));
  EXPECT_FALSE(fs::exists(dir_ / "model"));
}

TEST_F(OnHosts, AFullDiskEndsTheJobAndSparesItsCheckpoints) {
  const fs::path disk = "/run/cluster/small";
  fs::create_directories(disk);
  ASSERT_EQ(complete({"mount", "-t", "tmpfs", "-o", "size=100k", "small", disk}).exit_code, 0);
  const Names job = mpirun({LOCKSTEP, "train", "long.yaml", cat("model_dir=", disk), "train.log_every=20"});
  EXPECT_TRUE(mentions(complete(job).err, {"no checkpoint was saved", "No space left"}));

  ASSERT_EQ(complete({"mount", "-o", "remount,size=9m", disk}).exit_code, 0);
  const CommandResult resumed = complete(job);
  EXPECT_TRUE(mentions(resumed.err, {"resuming from step"}));
  EXPECT_EQ(occurrences(resumed.err, "damaged"), 0);
  run({"train", "long.yaml", "train.log_every=20"});
  EXPECT_TRUE(same_run(disk, dir_ / "model", kSteps));
}

class UnderPlainMpirun : public OnHosts {
 protected:
  /// Returns the job's messages. mpirun itself may linger, and its exit code means little.
  std::string expect_no_rank_hangs(const std::function<void(const Background&)>& fault) const {
    const Background job(mpirun({LOCKSTEP, "train", "long.yaml", "train.steps=1e9"}), dir_.path());
    disturb(job, [&] { fault(job); });
    for (const char* host : {"host1", "host2", "host3"})
      await("the ranks to end", [&] { return ranks_on(host).empty(); });
    job.send(SIGKILL);
    EXPECT_EQ(occurrences(read_text(dir_ / "model/status.json"), "finished"), 0);
    int newest = 0;
    for (const std::string& name : names_in(dir_ / "model/checkpoints")) {
      if (name.starts_with("step-")) newest = std::max(newest, std::stoi(name.substr(5)));
    }
    const std::string steps = cat("train.steps=", newest + 1);
    EXPECT_TRUE(mentions(run({"train", "long.yaml", steps}).err, {cat("resuming from step ", newest, ' ')}));
    return job.result().err;
  }
};

TEST_F(UnderPlainMpirun, AKilledRankHangsNoOther) {
  expect_no_rank_hangs([](const Background&) { kill(ranks_on("host2").at(0), SIGKILL); });
}

TEST_F(UnderPlainMpirun, AStoppedRankHangsNoOther) {
  const std::string messages =
      expect_no_rank_hangs([](const Background&) { kill(ranks_on("host2").at(0), SIGSTOP); });
  EXPECT_TRUE(mentions(messages, {"step", "deadline of 1.5 s"}));
}

TEST_F(UnderPlainMpirun, ALostHostHangsNoRank) {
  expect_no_rank_hangs([](const Background&) { cluster({"lose", "host2"}); });
}

TEST_F(UnderPlainMpirun, ACutLinkHangsNoRankOnEitherSide) {
  expect_no_rank_hangs([](const Background&) { cluster({"cut", "host2"}); });
}

TEST_F(UnderPlainMpirun, SigtermLeavesAJobThatResumes) {
  expect_no_rank_hangs([](const Background& job) { job.send(SIGTERM); });
}

TEST_F(OnHosts, RanksTrainWithoutRoomInSharedMemory) {
  const CommandResult result = complete(
      {"unshare", "--mount", "sh", "-c", R"(mount -t tmpfs -o size=16m none /dev/shm && exec "$@")", "sh",
       LOCKSTEP_MPIEXEC, "--allow-run-as-root", "--oversubscribe", "-n", "2", LOCKSTEP, "train", "dnn.yaml"});
  ASSERT_TRUE(mentions(result.err, {"make room in /dev/shm", "reached step 4"}));
  run({"train", "dnn.yaml", "model_dir=alone"});
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "alone", 4));
}

}  // namespace
}  // namespace lockstep::test

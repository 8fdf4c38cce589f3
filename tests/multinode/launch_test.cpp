// Whatever befalls three hosts, `lockstep launch` finishes the run that would have been.

#include "multinode/on_hosts.h"

namespace lockstep::test {
namespace {

class UnderLaunch : public OnHosts {
 protected:
  /// Returns the messages of a launch that meets the fault and finishes.
  std::string survive(const std::function<void()>& fault) const {
    const Background job(launch(), dir_.path());
    disturb(job, fault);
    EXPECT_EQ(job.result().exit_code, 0) << job.result().err;
    EXPECT_TRUE(mentions(job.result().err, {"restart 1 of", "resuming from step"}));
    EXPECT_TRUE(mentions(read_text(dir_ / "model/status.json"), {"finished"}));
    return job.result().err;
  }

  void expect_the_run_of_one_rank() const {
    run({"train", "long.yaml", "model_dir=undisturbed"});
    EXPECT_TRUE(same_run(dir_ / "model", dir_ / "undisturbed", kSteps));
    EXPECT_EQ(hash_in_status(dir_ / "model"), hash_in_status(dir_ / "undisturbed"));
  }
};

TEST_F(UnderLaunch, AKilledRank) {
  survive([] { kill(ranks_on("host2").at(0), SIGKILL); });
  expect_the_run_of_one_rank();
}

TEST_F(UnderLaunch, AStoppedRank) {
  EXPECT_TRUE(mentions(survive([] { kill(ranks_on("host3").at(0), SIGSTOP); }), {"deadline"}));
  expect_the_run_of_one_rank();
}

TEST_F(UnderLaunch, ALostHostThatHadRankZero) {
  EXPECT_TRUE(mentions(survive([] { cluster({"lose", "host1"}); }), {"host1 does not answer", "2 ranks"}));
  expect_the_run_of_one_rank();
}

TEST_F(UnderLaunch, ACutLink) {
  EXPECT_TRUE(mentions(survive([] { cluster({"cut", "host2"}); }), {"host2 does not answer", "2 ranks"}));
  expect_the_run_of_one_rank();
}

TEST_F(UnderLaunch, SigtermAndANewLaunch) {
  const Background job(launch({"train.steps=1e9"}), dir_.path());
  job.await_file(dir_ / "model/checkpoints/step-20");
  job.send(SIGTERM);
  EXPECT_EQ(job.result().exit_code, 0) << job.result().err;
  EXPECT_TRUE(mentions(read_text(dir_ / "model/status.json"), {"stopped", "signal"}));
  const auto stopped_at = static_cast<int>(training_log(dir_ / "model").at("step").back());

  const std::string steps = cat("train.steps=", stopped_at + 10);
  EXPECT_TRUE(mentions(complete(launch({steps})).err, {cat("resuming from step ", stopped_at, ' ')}));
  complete(mpirun({LOCKSTEP, "train", "long.yaml", "model_dir=undisturbed", steps}));
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "undisturbed", stopped_at + 10));
}

TEST_F(UnderLaunch, ARestartNeverBeginsAfreshWhereTheCheckpointsAreNot) {
  const Names command = launch({"model_dir=/run/cluster/local/model", "train.steps=1e9"});
  const Background job(command, dir_.path());
  job.await_file("/run/cluster/host1/local/model/checkpoints/step-60");  // so that one has been reported
  cluster({"lose", "host1"});
  EXPECT_EQ(job.result().exit_code, 2);
  EXPECT_TRUE(mentions(job.result().err, {"rank 0 now runs on host2", "shared file system"}));

  const CommandResult again = complete(command);
  EXPECT_EQ(again.exit_code, 1);
  EXPECT_TRUE(mentions(again.err, {"host1 does not answer", "first host"}));
  EXPECT_TRUE(fs::is_empty("/run/cluster/host2/local"));
}

}  // namespace
}  // namespace lockstep::test

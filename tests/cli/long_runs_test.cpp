// The job keys, signals and records of a run that takes a while.

#include "lockstep/detail/run_status.h"
#include "support/background.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class LongRuns : public Workspace {
 protected:
  static Names endless(Names launcher) {
    launcher.insert(launcher.end(), {LOCKSTEP, "train", "dnn.yaml", "train.steps=1e9", "train.log_every=1",
                                     "train.checkpoint_every=1e9"});
    return launcher;
  }
  static Names mpirun(const Names& more) {
    Names words = {LOCKSTEP_MPIEXEC, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::string status() const { return read_text(dir_ / "model/status.json"); }

  void expect_a_checkpoint_of_the_last_step() const {
    const auto step = static_cast<int>(json_numbers(status()).at("step").at(0));
    EXPECT_TRUE(fs::exists(dir_ / cat("model/checkpoints/step-", step)));
    EXPECT_EQ(training_log(dir_ / "model")["step"].size(), step);
  }
};

TEST_F(LongRuns, ASignalToOneRankStopsAll) {
  const Background job(endless(mpirun({"-n", "3"})), dir_.path());
  job.await_file(dir_ / "model/status.json");
  kill(lock_holder(dir_ / "model"), SIGTERM);
  EXPECT_EQ(job.result().exit_code, 0);
  EXPECT_EQ(job.result().out, "");
  EXPECT_EQ(occurrences(job.result().err, "stopped by a signal"), 1);
  EXPECT_TRUE(mentions(status(), {R"("state":"stopped","reason":"signal")"}));
  expect_a_checkpoint_of_the_last_step();
}

TEST_F(LongRuns, MaxTimeStopsAndEvaluates) {
  EXPECT_TRUE(
      mentions(run({"train", "dnn.yaml", "train.steps=1e9", "train.max_time=0.005m"}, 2).out, {"accuracy"}));
  EXPECT_TRUE(mentions(status(), {R"("state":"stopped","reason":"max_time")", R"("ranks":2)"}));
  expect_a_checkpoint_of_the_last_step();
  for (const char* time : {"0", "-1h", "2 weeks", "1:30", "nan"})
    EXPECT_TRUE(
        refuses({"train", "dnn.yaml", cat("train.max_time='", time, '\'')}, {"train.max_time", time}));
}

TEST_F(LongRuns, TheLockNamesItsHolderAndEndsWithIt) {
  const Background job(endless({}), dir_.path());
  job.await_file(dir_ / "model/status.json");
  const std::string holder = cat("process ", lock_holder(dir_ / "model"), " on ");
  EXPECT_TRUE(refuses({"train", "dnn.yaml"}, {"another job is training", holder}));
  job.send(SIGSTOP);
  EXPECT_TRUE(refuses({"train", "dnn.yaml"}, {holder, "suspended"}));
  job.send(SIGKILL);
  job.result();
  EXPECT_TRUE(mentions(status(), {R"("state":"training")"}));
  run({"train", "dnn.yaml"});
  EXPECT_TRUE(mentions(status(), {R"("state":"finished")"}));
}

TEST_F(LongRuns, ARestartWaitsForTheEarlierAttemptToLetGo) {
  const Background earlier(endless({}), dir_.path());
  earlier.await_file(dir_ / "model/status.json");
  earlier.send(SIGSTOP);
  const std::string restart =
      cat(detail::Supervision::kVariable, '=', detail::Supervision{.restarts = 1}.text());
  const CommandResult impatient =
      run_command({restart, LOCKSTEP, "train", "dnn.yaml", "train.deadline=0.02"}, 0, dir_.path());
  EXPECT_EQ(impatient.exit_code, 1);
  EXPECT_TRUE(mentions(impatient.err, {"waiting for the earlier attempt", "suspended"}));

  const Background patient({"env", restart, "sh", "-c", R"(exec "$0" train dnn.yaml 2>log)", LOCKSTEP},
                           dir_.path());
  patient.await_file(dir_ / "log");
  await("the restart to wait", [&] { return occurrences(read_text(dir_ / "log"), "waiting") > 0; });
  earlier.send(SIGKILL);
  EXPECT_EQ(patient.result().exit_code, 0) << read_text(dir_ / "log");
}

TEST_F(LongRuns, ARemovedStatusIsWrittenAgain) {
  run({"train", "dnn.yaml"});
  fs::remove(dir_ / "model/status.json");
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.steps=9", "estimator.hidden_units=[7]"},
                      {"estimator.hidden_units[0]"}));
  EXPECT_TRUE(mentions(status(), {R"("state":"refused")"}));
  run({"train", "dnn.yaml"});
  EXPECT_TRUE(mentions(status(), {R"("state":"finished")"}));
}

TEST_F(LongRuns, AFailingDiskIsNotBadInput) {
  fs::create_directory(dir_ / "model");
  fs::create_symlink("/proc/self/mem", dir_ / "model/job.yaml");  // reading its start gives EIO
  const CommandResult result = attempt({"train", "dnn.yaml"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(mentions(result.err, {"job.yaml: cannot read"}));
}

TEST_F(LongRuns, RanksWithAnotherJobOrBuildAreNamed) {
  const auto beside = [&](const Names& odd) {
    Names words = mpirun({"-n", "1", LOCKSTEP, "train", "dnn.yaml", ":", "-n", "1"});
    words.insert(words.end(), odd.begin(), odd.end());
    return run_command(words, 0, dir_.path());
  };
  const CommandResult wider = beside({LOCKSTEP, "train", "dnn.yaml", "estimator.hidden_units=[7]"});
  EXPECT_EQ(wider.exit_code, 2);
  EXPECT_TRUE(mentions(wider.err, {"rank 1", "estimator.hidden_units[0] is '7', but '6' on rank 0"}));
#ifdef CUSTOM_MODEL_FN
  for (const char* split : {"train", "t10k"}) {
    dir_.write(cat(split, "-images-idx3-ubyte.gz"), read_text(dir_ / "x.idx"));
    dir_.write(cat(split, "-labels-idx1-ubyte.gz"), read_text(dir_ / "y.idx"));
  }
  // Two programs that begin with the same calls.
  const Names programs = {"-n", "1", CUSTOM_MODEL_FN, ".",        "model", "1", ":",
                          "-n", "1", CUSTOM_GAN,      "pictures", "model", "1"};
  EXPECT_TRUE(
      mentions(run_command(mpirun(programs), 0, dir_.path()).err, {"rank 1", "the checksum of the build"}));
#endif
  EXPECT_FALSE(fs::exists(dir_ / "model"));
}

TEST_F(LongRuns, AJobStopsEarlyKeepsItsBestAndWarmStartsAnother) {
  const CommandResult trained =
      run({"train", "dnn.yaml", "train.steps=90", "train.keep_checkpoints=1",
           "eval={every_steps: 2, keep_best: true, early_stopping: {patience: 3, min_delta: 9}}"});
  EXPECT_TRUE(mentions(status(), {R"("state":"finished","reason":"early_stopping","step":8)"}));
  const Table evaluations = jsonl_numbers(dir_ / "model/metrics.jsonl", R"("eval")");
  ASSERT_EQ(evaluations.at("step"), (Numbers{2, 4, 6, 8}));
  EXPECT_EQ(json_numbers(trained.out).at("loss").at(0), std::ranges::min(evaluations.at("loss")));
  EXPECT_EQ(run({"evaluate", "model"}).out, trained.out);

  const auto best = static_cast<int>(json_numbers(trained.out).at("global_step").at(0));
  run({"train", "dnn.yaml", "model_dir=warm", "optimizer.learning_rate=0", "estimator.n_classes=4",
       "train.warm_start_from={path: model, variables: dnn/hidden}"});
  EXPECT_EQ(stored_variables(dir_ / "warm", 4).at("dnn/hiddenlayer_0/kernel"),
            stored_variables(dir_ / "model", best).at("dnn/hiddenlayer_0/kernel"));
  EXPECT_TRUE(refuses(
      {"train", "dnn.yaml", "model_dir=misfit", "estimator.n_classes=4", "train.warm_start_from=model"},
      {"warm_start_from", "dnn/logits/kernel"}));
}

TEST_F(LongRuns, AStoredStandingAndStatusStillOpen) {
  for (const char* fixture : {"v1", "v1_monitored"})
    fs::copy(fs::path(SOURCE_DIR) / "tests/fixtures" / fixture, dir_ / fixture, fs::copy_options::recursive);
  const std::optional<detail::RunStatus> stored =
      detail::parse_status(read_text(dir_ / "v1_monitored/status.json"));
  ASSERT_TRUE(stored);
  EXPECT_EQ(stored->state, detail::RunStatus::State::finished);
  EXPECT_EQ(stored->checkpoint, 8);
  const CommandResult again = run({"train", "v1_monitored"});
  EXPECT_TRUE(mentions(again.err, {"has stopped early at step 8"}));
  EXPECT_TRUE(mentions(again.out, {R"("global_step": 4)"}));
}

}  // namespace
}  // namespace lockstep::test

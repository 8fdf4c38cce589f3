// The lock, the status, the served checkpoint and the report of a model directory tell the truth.

#include <sys/stat.h>

#include "lockstep/predictor.h"
#include "support/background.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

using namespace std::chrono_literals;

class DirectoryState : public Workspace {
 protected:
  static Names without_flock(const Names& args) {
    Names words = {"env", cat("LD_PRELOAD=", NO_FLOCK), "ASAN_OPTIONS=verify_asan_link_order=0", LOCKSTEP};
    words.insert(words.end(), args.begin(), args.end());
    return words;
  }
  std::string status() const { return read_text(dir_ / "model/status.json"); }

  /// Trains a model whose best step is not its last, and returns the best one's metrics.
  Table train_past_the_best() const {
    Table best = json_numbers(run({"train", "dnn.yaml", "train.steps=12", "optimizer.learning_rate=0.3",
                                   "eval={every_steps: 1, keep_best: true, goal: maximize}"})
                                  .out);
    EXPECT_LT(best.at("global_step").at(0), 12);
    return best;
  }
};

TEST_F(DirectoryState, WithoutFlockASecondJobIsKeptOutUntilTheFirstIsKilled) {
  const Background job(without_flock({"train", "dnn.yaml", "train.steps=1e9", "train.checkpoint_every=1e9"}),
                       dir_.path());
  job.await_file(dir_ / "model/status.json");
  job.send(SIGSTOP);
  const CommandResult second = run_command(without_flock({"train", "dnn.yaml"}), 0, dir_.path());
  EXPECT_EQ(second.exit_code, 2);
  EXPECT_TRUE(mentions(second.err, {"another job is training", "suspended"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "--fresh"}, {"another job is training"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "sead=1"}, {"sead"}));
  EXPECT_TRUE(mentions(status(), {R"("state":"training")"}));
  job.send(SIGKILL);
  job.result();
  EXPECT_EQ(run_command(without_flock({"train", "dnn.yaml"}), 0, dir_.path()).exit_code, 0);
  EXPECT_FALSE(fs::exists(dir_ / "model/.lease"));
}

TEST_F(DirectoryState, TheLeaseOfAnotherHostHoldsWhileItIsTouched) {
  run({"train", "dnn.yaml"});
  const fs::path lease = dir_.write("model/.lease", "lockstep.lease node7 42 another-boot 1 1");
  {
    const std::jthread holder([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(20ms))
        fs::last_write_time(lease, fs::file_time_type::clock::now());
    });
    EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.steps=5"}, {"process 42 on node7"}));
  }
  fs::last_write_time(lease, fs::file_time_type::clock::now() - 1min);
  run({"train", "dnn.yaml", "train.steps=5"});
  EXPECT_TRUE(mentions(status(), {R"("state":"finished")", R"("step":5)"}));
}

TEST_F(DirectoryState, ARefusalReplacesTheStatusOfAnEarlierRun) {
  dir_.write("broken.yaml", "model_dir: model\ntrain: {steps: [\n");
  const std::vector<std::pair<Names, std::string>> refusals = {
      {{"train", "dnn.yaml", "sead=1"}, "sead"},
      {{"train", "model", "data.train.labels=absent.idx"}, "absent.idx"},
      {{"train", "broken.yaml"}, "broken.yaml"},
      {{"launch", "dnn.yaml", "--min-hosts", "2"}, "--min-hosts"}};
  for (const auto& [command, cause] : refusals) {
    run({"train", "dnn.yaml"});
    EXPECT_TRUE(refuses({"evaluate", "dnn.yaml", "sead=1"}, {"sead"}));
    EXPECT_TRUE(mentions(status(), {R"("state":"finished")"}));
    EXPECT_TRUE(refuses(command, {cause}));
    EXPECT_TRUE(mentions(status(), {R"("state":"refused")", cause, R"("checkpoint":4)"}));
  }
}

TEST_F(DirectoryState, AFinishedJobKeepsItsStatusWhenItIsRunAgain) {
  for (const char* job : {"dnn.yaml", "gan.yaml"}) {
    run({"train", job, "--fresh"});
    const auto before = snapshot(dir_ / "model");
    run({"train", job, "train.log_every=3"});
    run({"train", "model"});
    EXPECT_EQ(snapshot(dir_ / "model"), before) << job;
  }
}

TEST_F(DirectoryState, ARunThatIsKilledWhileStartingHasNotFinished) {
  run({"train", "dnn.yaml"});
  const fs::path manifest = dir_ / "model/checkpoints/step-4/manifest.pb";
  fs::remove(manifest);
  ASSERT_EQ(mkfifo(manifest.c_str(), 0600), 0);  // reading it blocks
  const Background job({LOCKSTEP, "train", "dnn.yaml", "train.steps=9"}, dir_.path());
  await("the status to change", [&] { return occurrences(status(), "finished") == 0; });
  job.send(SIGKILL);
  job.result();
  EXPECT_TRUE(mentions(status(), {R"("state":"starting")"}));
}

TEST_F(DirectoryState, ADamagedBestCheckpointIsRefusedAndAnotherCanBeNamed) {
  const auto best = static_cast<int>(train_past_the_best().at("global_step").at(0));
  dir_.write(cat("model/checkpoints/step-", best, "/variables.safetensors"), "damage");
  EXPECT_TRUE(refuses({"predict", "model", "--input", "x.npy", "--output", "p.csv"},
                      {cat("step-", best), "damaged", "model/checkpoints/step-12"}));
  run({"predict", "model/checkpoints/step-12", "--input", "x.npy", "--output", "p.csv"});
  run({"export", "model/checkpoints/step-12", "--output", "last.lockstep"});
  const Table last = json_numbers(run({"evaluate", "model/checkpoints/step-12"}).out);
  EXPECT_EQ(last.at("loss").at(0),
            jsonl_numbers(dir_ / "model/metrics.jsonl", R"("eval")").at("loss").back());
  EXPECT_TRUE(refuses({"train", "model/checkpoints/step-12"}, {"a part of the model directory"}));
}

TEST_F(DirectoryState, ADamagedNewestCheckpointIsRefusedUntilAResume) {
  run({"train", "dnn.yaml", "train.checkpoint_every=2"});
  dir_.write("model/checkpoints/step-4/variables.safetensors", "damage");
  EXPECT_TRUE(refuses({"evaluate", "model"}, {"step-4", "damaged", "step-2"}));
  const std::string resumed = run({"train", "dnn.yaml", "train.steps=3"}).out;
  EXPECT_EQ(run({"evaluate", "model"}).out, resumed);
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), (Names{"damaged-step-4-0", "step-2", "step-3"}));
}

TEST_F(DirectoryState, ADamagedCheckpointThatAResumePassesDoesNotDisplaceAWholeOne) {
  run({"train", "dnn.yaml", "train.checkpoint_every=2"});
  dir_.write("model/checkpoints/step-4/variables.safetensors", "damage");
  run({"train", "dnn.yaml", "train.steps=5", "train.checkpoint_every=100", "train.keep_checkpoints=2"});
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), (Names{"damaged-step-4-0", "step-2", "step-5"}));
}

TEST_F(DirectoryState, AModelOpensWhileItsJobPrunes) {
  const Background job(
      {LOCKSTEP, "train", "dnn.yaml", "train.steps=1e9", "train.checkpoint_every=1",
       "train.keep_checkpoints=1", "optimizer.learning_rate=1e-5", "estimator.batch_norm=false",
       "data.eval={format: idx, features: x.idx, labels: y.idx}", "eval={every_steps: 3, keep_best: true}"},
      dir_.path());
  job.await_file(dir_ / "model/metrics.jsonl");
  await("a best checkpoint",
        [&] { return occurrences(read_text(dir_ / "model/metrics.jsonl"), "eval") > 1; });
  testing::internal::CaptureStderr();
  for (int look = 0; look < 300; ++look) EXPECT_NO_THROW(Predictor::load(dir_ / "model"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_TRUE(job.is_running());
}

TEST_F(DirectoryState, TheReportShowsTheServedModelAndNoPath) {
  const Table best = train_past_the_best();
  const auto step = static_cast<int>(best.at("global_step").at(0));
  const std::string page = read_text(dir_ / "model/report.html");
  EXPECT_TRUE(mentions(page, {cat("Evaluation of step ", step, '<'), "x.idx",
                              "<th>loss<td>" + detail::rounded_text(best.at("loss").at(0), 4)}));
  EXPECT_EQ(occurrences(page, dir_.path().filename().string()), 0);

  std::ofstream(dir_ / "model/metrics.jsonl", std::ios::app)
      << R"({"mode": "eval", "step": )" << step << R"(, "loss": 0.125, "positive_class": "spam"})" << '\n';
  run({"train", "model", "train.steps=13"});
  EXPECT_TRUE(mentions(read_text(dir_ / "model/report.html"),
                       {"up to step 13", "<th>loss<td>0.125", "<th>positive_class<td>spam"}));
}

}  // namespace
}  // namespace lockstep::test

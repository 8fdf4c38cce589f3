// Nothing of the user's is replaced, pruned or moved.

#include "lockstep/detail/files.h"
#include "support/models.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class UsersFiles : public Workspace {
 protected:
  UsersFiles() {
    for (const char* name : {"data/part-1.csv", "data/part-2.csv", "new.csv"})
      dir_.write(name, "a,y\n1.5,2.5\n2.5,1.5\n3.5,0.5\n4.5,7.5\n");
    dir_.write("table.yaml", R"(model_dir: model
estimator: {type: dnn_regressor, hidden_units: [3], label: y, feature_columns: [{type: numeric, key: a}]}
data: {train: {format: csv, path: data/part-*.csv}}
train: {batch_size: 4, steps: 2}
)");
  }

  static Names predict_to(const std::string& output) {
    return {"predict", "model", "--input", "new.csv", "--output", output};
  }
};

TEST_F(UsersFiles, AnOutputIsNoInputTrainingDataOrPartOfAModel) {
  run({"train", "table.yaml"});
  run({"export", "model", "--output", "m.lockstep"});
  fs::copy(dir_ / "model", dir_ / "other", fs::copy_options::recursive);
  fs::create_symlink("new.csv", dir_ / "soft.csv");
  fs::create_hard_link(dir_ / "new.csv", dir_ / "hard.csv");
  fs::create_symlink("data/part-9.csv", dir_ / "dangling.csv");
  fs::create_symlink("table.yaml", dir_ / "job.dot");
  const auto before = snapshot(dir_ / "model");
  const std::string rows = read_text(dir_ / "new.csv");

  for (const char* output : {"new.csv", "data/../new.csv", "soft.csv", "hard.csv"})
    EXPECT_TRUE(refuses(predict_to(output), {"would replace an input", "new.csv"})) << output;
  EXPECT_TRUE(refuses(predict_to("data/part-2.csv"), {"would replace", "data.train.path"}, 2));
  for (const char* output : {"data/part-3.csv", "dangling.csv"})
    EXPECT_TRUE(refuses(predict_to(output), {"would add to", "data.train.path"})) << output;
  for (const char* output : {"model/metrics.jsonl", "other/metrics.jsonl", "model/checkpoints/step-2/p.csv"})
    EXPECT_TRUE(refuses(predict_to(output), {"a part of the model directory"})) << output;
  EXPECT_TRUE(refuses({"export", "m.lockstep", "--output", "./m.lockstep"}, {"would replace"}));
  EXPECT_TRUE(refuses({"explain", "table.yaml", "--plot", "job.dot"}, {"would replace", "table.yaml"}));
  EXPECT_TRUE(refuses({"explain", "table.yaml", "compiler.dump_dir=model/checkpoints"},
                      {"compiler.dump_dir", "a part of the model directory"}));
  EXPECT_EQ(snapshot(dir_ / "model"), before);
  EXPECT_EQ(read_text(dir_ / "new.csv"), rows);

  for (const char* output :
       {"model/predictions.csv", "model/predictions.csv", "data/scores.csv", "metrics.jsonl"})
    run(predict_to(output));
}

TEST_F(UsersFiles, AnOutputDoesNotJoinTheTrainingPictures) {
  run({"train", "gan.yaml"});
  fs::create_directory(dir_ / "elsewhere");
  fs::create_directory_symlink("../elsewhere", dir_ / "pictures/more");
  const auto before = snapshot(dir_ / "pictures");
  for (const char* output : {"pictures/0.png", "pictures/grid.png", "pictures/new", "elsewhere/grid.png"}) {
    EXPECT_TRUE(
        refuses({"generate", "model", "--caption", "red", "--output", output}, {"folder of pictures"}))
        << output;
  }
  EXPECT_EQ(snapshot(dir_ / "pictures"), before);
  fs::remove(dir_ / "pictures/metadata.jsonl");
  EXPECT_TRUE(refuses({"train", "gan.yaml", "model_dir=pictures/run"}, {"samples would join the pictures"}));
}

TEST_F(UsersFiles, AFolderOfTheUsersIsNotTakenOver) {
  for (const char* name :
       {"report.html", "status.json", "metrics.jsonl", "job.yaml", "profile.txt", ".lock",
        "samples/step-9.png", "checkpoints/step-1/model.pt", "tensorboard/train/events", "thesis.tex"}) {
    dir_.write(cat("mine/", name), R"({"mode": "train", "step": 7, "mine": 1})");
    const auto before = snapshot(dir_ / "mine");
    EXPECT_TRUE(refuses({"train", "dnn.yaml", "model_dir=mine"}, {name, "Lockstep did not write"}));
    EXPECT_TRUE(refuses({"train", "dnn.yaml", "model_dir=mine", "--fresh"}, {name}));
    EXPECT_EQ(snapshot(dir_ / "mine"), before) << name;
    fs::remove_all(dir_ / "mine");
  }
}

TEST_F(UsersFiles, AnEstimatorTakesOverNoFolderEither) {
  const auto before = snapshot(dir_.path());
  EXPECT_TRUE(
      rejects([&] { classifier(config_in(dir_.path())).train(labelled_rows(8).batch(4), {.steps = 1}); },
              {"is not a model directory"}));
  EXPECT_EQ(snapshot(dir_.path()), before);
}

TEST_F(UsersFiles, LogsAndTheLeftoversOfAKilledStartAreNoObstacle) {
  for (const char* name : {"slurm-7.out", "logs/train.log", "stderr.txt", ".DS_Store"})
    dir_.write(cat("model/", name), "text");
  run({"train", "dnn.yaml"});
  EXPECT_EQ(read_text(dir_ / "model/slurm-7.out"), "text");
  fs::remove_all(dir_ / "model/checkpoints/step-4");
  for (const char* name : {"job.yaml", "status.json", "report.html"}) fs::remove(dir_ / "model" / name);
  run({"train", "dnn.yaml"});
  EXPECT_EQ(training_log(dir_ / "model").at("step"), (Numbers{1, 2, 3, 4}));
}

TEST_F(UsersFiles, FilesAddedToAModelDirectoryOutliveAResume) {
  run({"train", "dnn.yaml"});
  const Names mine = {"notes.md", "report.html", "profile.txt", "checkpoints/step-4/notes.md"};
  for (const std::string& name : mine) dir_.write("model/" + name, "mine");
  run({"train", "dnn.yaml", "train.steps=6", "train.checkpoint_every=1", "train.keep_checkpoints=1"});
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), (Names{"step-4", "step-6"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "train.steps=7", "train.profile=true"}, {"profile.txt"}));
  for (const std::string& name : mine) EXPECT_EQ(read_text(dir_ / "model" / name), "mine") << name;
}

TEST_F(UsersFiles, AReplacedFileKeepsItsModeAndItsLinks) {
  using fs::perms;
  const perms mode = perms::owner_read | perms::owner_write | perms::group_read;
  const fs::path file = dir_.write("private/o.csv", "old");
  fs::permissions(file, mode);
  fs::create_symlink("private/o.csv", dir_ / "link.csv");
  detail::write_file(dir_ / "link.csv", [&](detail::FileWriter& writer) {
    writer.write("new");
    EXPECT_EQ(read_text(file), "old");
    for (const fs::directory_entry& entry : fs::directory_iterator(dir_ / "private"))
      EXPECT_EQ(entry.status().permissions() & ~mode, perms::none) << entry.path();
  });
  EXPECT_TRUE(fs::is_symlink(dir_ / "link.csv"));
  EXPECT_EQ(read_text(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), mode);

  fs::create_symlink("private/later.csv", dir_ / "dangling.csv");
  detail::write_file(dir_ / "dangling.csv", "made");
  EXPECT_EQ(read_text(dir_ / "private/later.csv"), "made");
  fs::create_symlink("loop", dir_ / "loop");
  EXPECT_TRUE(rejects([&] { detail::write_file(dir_ / "loop", ""); }, {"loop", "cannot write"}));
}

using Fresh = Workspace;

TEST_F(Fresh, StartsAtStepZeroAndKeepsTheOldDirectory) {
  run({"train", "dnn.yaml", "--fresh"});
  EXPECT_FALSE(fs::exists(dir_ / "model.old-1"));
  const Table old = stored_variables(dir_ / "model", 4);
  fs::permissions(dir_ / "model", fs::perms::owner_all);
  dir_.write("model.old-1", "taken");
  EXPECT_TRUE(mentions(run({"train", "dnn.yaml", "--fresh", "seed=1"}, 2).err, {"model.old-2"}));
  run({"train", "dnn.yaml", "seed=1", "model_dir=new"});
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "new", 4));
  EXPECT_EQ(stored_variables(dir_ / "model.old-2", 4), old);
  EXPECT_EQ(fs::status(dir_ / "model").permissions(), fs::perms::owner_all);

  run({"train", "model", "--fresh", "train.steps=2"});
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), Names{"step-2"});
  EXPECT_EQ(names_in(dir_ / "model.old-3/checkpoints"), Names{"step-4"});
}

TEST_F(Fresh, ARestartOfALaunchResumes) {
  run({"train", "dnn.yaml", "train.steps=9"});
  // An mpirun that loses the first attempt's last word, so that the job seems to have been killed.
  const fs::path mpirun = dir_.write("mpirun", R"sh(#!/bin/sh
while [ "$2" != train ]; do shift; done
[ -e tried ] && exec "$@"
touch tried
"$@" | grep -v finished
exit 1
)sh");
  fs::permissions(mpirun, fs::perms::owner_all);
  EXPECT_TRUE(mentions(run({"launch", "--mpirun", mpirun, "dnn.yaml", "--fresh"}).err, {"restart 1"}));
  EXPECT_EQ(names_in(dir_ / "model/checkpoints"), Names{"step-4"});
  EXPECT_EQ(names_in(dir_ / "model.old-1/checkpoints"), Names{"step-9"});
  EXPECT_FALSE(fs::exists(dir_ / "model.old-2"));
}

TEST_F(Fresh, AWarmStartFollowsTheOldDirectory) {
  run({"train", "dnn.yaml"});
  const Numbers kernel = stored_variables(dir_ / "model", 4).at("dnn/logits/kernel");
  run({"train", "dnn.yaml", "--fresh", "train.warm_start_from=model", "optimizer.learning_rate=0",
       "train.steps=1"});
  EXPECT_EQ(stored_variables(dir_ / "model", 1).at("dnn/logits/kernel"), kernel);
}

TEST_F(Fresh, ARefusedJobLeavesTheDirectoryInPlace) {
  run({"train", "dnn.yaml"});
  fs::copy(dir_ / "x.idx", dir_ / "model/x.idx");
  fs::copy(dir_ / "dnn.yaml", dir_ / "model/mine.yaml");
  const auto before = snapshot(dir_ / "model/checkpoints");
  for (const char* job : {"dnn.yaml", "model"})
    EXPECT_TRUE(refuses({"train", job, "--fresh", "estimator.n_classes=2"}, {"y.idx"}));
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "--fresh", "data.train.features=model/x.idx"},
                      {"holds data.train.features"}));
  EXPECT_TRUE(refuses({"train", "model/mine.yaml", "--fresh", "model_dir=model"}, {"holds the job file"}));
  EXPECT_TRUE(mentions(run_command({LOCKSTEP, "train", ".", "--fresh"}, 0, dir_ / "model").err,
                       {"holds the working directory"}));
  EXPECT_EQ(snapshot(dir_ / "model/checkpoints"), before);
  EXPECT_FALSE(fs::exists(dir_ / "model.old-1"));
}

}  // namespace
}  // namespace lockstep::test

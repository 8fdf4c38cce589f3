#include <nlohmann/json.hpp>

#include "lockstep/job.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class Init : public Workspace {
 protected:
  /// Noise stands for photographs, and one colour for drawings.
  void write_images(const std::string& folder, const Dims& dims, bool is_flat = false) const {
    for (int row = 0; row < 4; ++row)
      detail::write_png(dir_ / folder / cat(row, ".png"),
                        is_flat ? Array(DType::uint8, dims) : random_bytes(dims, row + 1));
  }

  /// The job's text, once its schema has accepted it.
  std::string job_for(Names args) const {
    fs::remove(dir_ / "job.yaml");
    args.insert(args.begin(), "init");
    run(args);
    const Job checked(dir_ / "job.yaml");
    return read_text(dir_ / "job.yaml");
  }
};

TEST_F(Init, WritesAJobThatTrainsFromAnyFolderAndReplacesNoFile) {
  fs::rename(dir_ / "pictures", dir_ / "my: #1, \"pics\"");
  run({"init", "my: #1, \"pics\"", "--output", "jobs/mine.yaml"});
  run({"train", "jobs/mine.yaml", "train.steps=2"});
  run({"generate", "jobs/runs/my: #1, \"pics\"", "--caption", "blue bag", "--output", "out.png"});
  const std::string before = read_text(dir_ / "gan.yaml");
  EXPECT_TRUE(refuses({"init", "jobs", "--output", "gan.yaml"}, {"replaces no file"}));
  EXPECT_EQ(read_text(dir_ / "gan.yaml"), before);
  EXPECT_TRUE(refuses({"init", "absent"}, {"no such file or folder"}));
  EXPECT_TRUE(refuses({"init", "jobs", "--type", "gann"}, {"--type", "gan"}));
}

TEST_F(Init, ChoosesByTheSizeAndKindOfThePictures) {
  write_images("photos", {80, 120, 3});
  EXPECT_TRUE(
      mentions(job_for({"photos"}), {"type: gan", "projected", "image_size: [64, 96]", "random_flip"}));
  for (int row = 0; row < 4; ++row) dir_.write(cat("photos/", row, ".txt"), "a left-facing dog");
  const std::string captioned = job_for({"photos"});
  EXPECT_TRUE(mentions(captioned, {"text_to_image_gan", "text_encoder"}));
  EXPECT_EQ(occurrences(captioned, "random_flip"), 0);

  write_images("icons/a", {28, 28, 1}, true);
  write_images("icons/b", {28, 28, 1}, true);
  EXPECT_TRUE(mentions(job_for({"icons"}), {"type: model", "units: 2"}));
  EXPECT_TRUE(mentions(job_for({"icons", "--type", "gan"}),
                       {"conditional: true", "spectral_norm", "image_size: 28", "channels: 1"}));
  run({"train", "job.yaml", "train.steps=1"});
  EXPECT_TRUE(mentions(job_for({"icons", "--type", "gan"}), {"runs/icons_2"}));
  EXPECT_TRUE(
      refuses({"init", "icons", "--type", "text_to_image_gan", "--output", "j.yaml"}, {"no captions"}));
}

TEST_F(Init, KnowsTheTwoFoldersOfATranslation) {
  for (const char* folder : {"pairs/Input", "pairs/Target", "sides/trainA", "sides/trainB", "sides/testA",
                             "hd/train_A", "hd/train_B"})
    write_images(folder, {16, 16, 3});
  for (const auto& [folder, type] :
       {std::pair{"pairs", "image_to_image_gan"}, {"sides", "cycle_gan"}, {"hd", "image_to_image_gan"}}) {
    EXPECT_TRUE(mentions(job_for({folder}), {type}));
    run({"train", "job.yaml", "train.steps=1"});
  }
  for (const char* folder : {"split/train/input", "split/train/target", "split/val/input", "split/val/target",
                             "pets/train/cat", "pets/train/dog", "pets/val/cat", "pets/val/dog"})
    write_images(folder, {16, 16, 3});
  EXPECT_TRUE(mentions(job_for({"split"}), {"image_to_image_gan", "split/train/input", "split/val/target"}));
  EXPECT_TRUE(mentions(run({"train", "job.yaml", "train.steps=1"}).out, {"mean_absolute_error"}));
  EXPECT_TRUE(mentions(job_for({"pets"}), {R"(  eval: {format: image_folder, path: "pets"})"}));
  fs::remove(dir_ / "pairs/Target/2.png");
  EXPECT_TRUE(refuses({"init", "pairs", "--output", "j.yaml"}, {"2.png"}));
}

class InitForTables : public Init {
 protected:
  /// `kind` follows a peak in `size`, and `price` a step in it.
  InitForTables() {
    const Array random = noise({200});
    std::string rows = "size;shelf;stars;price;kind: \"x\"\n";
    for (int row = 0; row < 200; ++row) {
      const double size = random.at(row);
      rows += cat(size, ";s", row % 4, ';', 1 + row % 5, ';', (size > 0.5 ? 900 : 100) + size, ';',
                  size > 0.3 && size < 0.6 ? "middle" : "end", '\n');
    }
    dir_.write("shop.csv", rows);
  }
};

TEST_F(InitForTables, TheLabelsValuesChooseTheType) {
  EXPECT_TRUE(mentions(job_for({"shop.csv", "--label", "kind: \"x\""}),
                       {"dnn_classifier", "200 rows", "runs/shop_kind_x"}));
  EXPECT_TRUE(mentions(job_for({"shop.csv", "--label", "price"}), {"dnn_regressor"}));
  EXPECT_TRUE(
      mentions(job_for({"shop.csv", "--label", "stars", "--type", "dnn_regressor"}), {"dnn_regressor"}));
  fs::remove(dir_ / "job.yaml");
  EXPECT_TRUE(refuses({"init", "shop.csv", "--label", "stars"}, {"5 values", "--type"}));
  EXPECT_TRUE(refuses({"init", "shop.csv"}, {"--label", "size, shelf"}));
  EXPECT_TRUE(refuses({"init", "shop.csv", "--label", "prize"}, {"prize", "price"}));
  EXPECT_TRUE(refuses({"init", "shop.csv", "--label", "shelf", "--type", "dnn_regressor"}, {"mostly text"}));
  EXPECT_TRUE(refuses({"init", "shop.csv", "--label", "price", "--type", "dnn_classifier"}, {"not classes"}));
  EXPECT_TRUE(refuses({"init", "shop.csv", "--label", "price", "--type", "gan"}, {"--type"}));
  EXPECT_TRUE(refuses({"init", "pictures", "--label", "price"}, {"--label", "folder"}));
  dir_.write("units.csv", "x,y\n1,1.5 kg\n2,2 kg\n3,7 kg\n");
  EXPECT_TRUE(refuses({"init", "units.csv", "--label", "y"}, {"has a unit"}));
  EXPECT_FALSE(fs::exists(dir_ / "job.yaml"));
}

TEST_F(InitForTables, TheJobLearnsAndHasTheSameBitsOnThreeRanksAndAfterAResume) {
  job_for({"shop.csv", "--label", "kind: \"x\""});
  const std::string metrics = run({"train", "job.yaml", "model_dir=alone", "train.steps=100"}).out;
  EXPECT_GT(nlohmann::json::parse(metrics)["accuracy"], 0.9);
  run({"train", "job.yaml", "model_dir=three", "train.steps=40"});
  run({"train", "job.yaml", "model_dir=three", "train.steps=100"}, 3);
  EXPECT_EQ(hash_in_status(dir_ / "three"), hash_in_status(dir_ / "alone"));
}

}  // namespace
}  // namespace lockstep::test

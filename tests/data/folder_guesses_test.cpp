// Folders that would give the wrong classes, or fewer pictures than they hold.
#include "lockstep/detail/cells.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/outputs.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/tables.h"

namespace lockstep::test {
namespace {

using Names = std::vector<std::string>;

/// Has one picture in each of the folders.
struct Tree {
  explicit Tree(const Names& folders) {
    for (const std::string& folder : folders)
      detail::write_png(dir / folder / "1.png", Array({1, 1, 1}, std::vector<std::uint8_t>{1}));
  }
  Dataset open(const data::ImageFolderOptions& options = {}) const {
    return data::image_folder(dir.path(), {}, options);
  }

  ScratchDir dir;
};

/// The names of the files that are read.
Names files_of(const Dataset& dataset) {
  Names names;
  for (const std::int64_t row : first(dataset.source()->rows()))
    names.push_back(dataset.source()->text(0, row));
  return names;
}

TEST(FolderGuesses, TrainingAndEvaluationEachReadTheirSplit) {
  for (const Names& folders : {Names{"train/cat", "test/cat"},
                               {"TRAIN", "Valid", "test"},
                               {"seg_train/a", "seg_test/a"},
                               {"train2017", "val2017"},
                               {"set/train/a", "set/val/a"}}) {
    const Tree tree(folders);
    EXPECT_EQ(files_of(tree.open()), Names{folders[0] + "/1.png"});
    EXPECT_EQ(files_of(tree.open({.for_evaluation = true})), Names{folders[1] + "/1.png"});
  }
  const Tree alone({"train/cat", "train/dog"});
  EXPECT_EQ(alone.open().source()->columns().back().classes, (Names{"cat", "dog"}));
  EXPECT_TRUE(rejects([&] { alone.open({.for_evaluation = true}); }, {"train", "split"}));
}

TEST(FolderGuesses, SplitsAreClassesOnlyOnRequest) {
  const Tree mixed({"cat", "dog", "test"});
  EXPECT_TRUE(rejects([&] { mixed.open(); }, {"folder test", "move it out", "`classes`"}));
  const Tree tree({"train", "test"});
  EXPECT_EQ(numbers(read_all(tree.open({.classes = {"train", "test"}}), 1)), (Numbers{1, 0}));
  EXPECT_EQ(detail::classes_of_folder(tree.dir.path(), {.classes = {"train"}}), (Names{"test", "train"}));
}

TEST(FolderGuesses, ThumbnailsAndLitterAreNoRows) {
  const Tree tree({"cat", "cat/@eaDir/1.png", "cat/Thumbs", "thumbs", "thumbnails", "__MACOSX/cat",
                   "#recycle", "recycle"});
  EXPECT_EQ(files_of(tree.open()), (Names{"cat/1.png", "recycle/1.png", "thumbs/1.png"}));
  EXPECT_EQ(tree.open({.classes = {"cat", "recycle", "thumbs", "thumbnails"}}).source()->rows(), 4);
}

TEST(FolderGuesses, AStrayPictureThatHidesTheClassesIsNamed) {
  EXPECT_TRUE(rejects([] { Tree({".", "cat", "dog"}).open({.annotation = data::Annotation::labels}); },
                      {"1.png is in none"}));
}

TEST(FolderGuesses, ATrainMayBeAVehicle) {
  const Tree tree({"bullet_train", "bus", "oval", "test_tube", "train"});
  EXPECT_EQ(numbers(read_all(tree.open(), 1)), (Numbers{0, 1, 2, 3, 4}));
}

TEST(FolderGuesses, TestPicturesAreNotTrainedOnInAnyLayout) {
  EXPECT_TRUE(rejects([] { Tree({".", "train", "test"}).open(); }, {"train, test", "`path: "}));
  const Tree captioned({"train", "val"});
  for (const char* name : {"train/1.txt", "val/1.txt"}) captioned.dir.write(name, "a dot");
  EXPECT_EQ(files_of(captioned.open()), Names{"train/1.png"});
  captioned.dir.write("metadata.csv", "file_name,text\nval/1.png,a\ntrain/1.png,b\n");
  EXPECT_EQ(files_of(captioned.open()), Names{"train/1.png"});
  EXPECT_EQ(captioned.open({.for_evaluation = true}).source()->text(1, 0), "a");
}

TEST(FolderGuesses, PicturesInOtherFormatsAreLeftOutOnlyOnRequest) {
  const Tree tree({"cat", "dog"});
  tree.dir.write("dog/0.HEIC", "?");
  tree.dir.write("dog/download", read_text(tree.dir / "dog/1.png"));
  tree.dir.write("dog/Thumbs.db", "no picture");
  EXPECT_TRUE(rejects([&] { tree.open(); }, {"2 pictures", "dog/0.HEIC", "skip_broken"}));
  const Dataset skipping = tree.open({.skip_broken = true});
  EXPECT_EQ(numbers(read_all(skipping, 1)), (Numbers{0, 1}));
  EXPECT_TRUE(mentions(detail::reading_notes(*skipping.source()).at(0).text, {"2 pictures", "0.HEIC"}));
  EXPECT_TRUE(rejects([&] { data::images(tree.dir / "dog"); }, {"2 pictures", "0.HEIC"}));
}

}  // namespace
}  // namespace lockstep::test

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

TEST(FolderGuesses, SplitsAreNotClasses) {
  const std::vector<std::pair<Names, std::string>> roots = {{{"train/cat", "test/cat"}, "train"},
                                                            {{"Valid", "TRAIN"}, "TRAIN"},
                                                            {{"seg_test/a", "seg_train/a"}, "seg_train"},
                                                            {{"val2017", "train2017"}, "train2017"},
                                                            {{"set/train/a", "set/val/a"}, "set/train"},
                                                            {{"train/cat", "train/dog"}, "train"},
                                                            {{"cat", "dog", "test"}, "test"}};
  for (const auto& [folders, advised] : roots) {
    const Tree tree(folders);
    const std::string path = tree.dir / advised;
    EXPECT_TRUE(rejects([&] { tree.open(); }, {"`path: " + path + '`', "`classes`"}));
    EXPECT_GT(data::image_folder(path).source()->rows(), 0);
  }
  const Tree tree({"train", "test"});
  EXPECT_EQ(numbers(read_all(tree.open({.classes = {"train", "test"}}), 1)), (Numbers{1, 0}));
  EXPECT_EQ(detail::classes_of_folder(tree.dir.path()), (Names{"test", "train"}));
}

TEST(FolderGuesses, ATrainMayBeAVehicle) {
  const Tree tree({"bullet_train", "bus", "oval", "test_tube", "train"});
  EXPECT_EQ(numbers(read_all(tree.open(), 1)), (Numbers{0, 1, 2, 3, 4}));
}

TEST(FolderGuesses, TestPicturesAreNotTrainedOnInAnyLayout) {
  EXPECT_TRUE(rejects([] { Tree({".", "train", "test"}).open(); }, {"train, test", "`path: "}));
  const Tree captioned({"train", "val"});
  for (const char* name : {"train/1.txt", "val/1.txt"}) captioned.dir.write(name, "a dot");
  EXPECT_TRUE(rejects([&] { captioned.open(); }, {"train, val", "`path: "}));
}

TEST(FolderGuesses, PicturesInOtherFormatsAreLeftOutOnlyOnRequest) {
  const Tree tree({"cat", "dog"});
  tree.dir.write("dog/0.BMP", "BM");
  EXPECT_TRUE(rejects([&] { tree.open(); }, {"1 picture", "dog/0.BMP", "skip_broken"}));
  const Dataset skipping = tree.open({.skip_broken = true});
  EXPECT_EQ(numbers(read_all(skipping, 1)), (Numbers{0, 1}));
  EXPECT_TRUE(mentions(detail::reading_notes(*skipping.source()).at(0).text, {"1 picture", "0.BMP"}));
  EXPECT_TRUE(rejects([&] { data::images(tree.dir / "dog"); }, {"1 picture", "0.BMP"}));
}

}  // namespace
}  // namespace lockstep::test

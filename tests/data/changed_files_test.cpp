// A file that is read during a run gives its first contents or an error.
#include <chrono>
#include <fstream>

#include "lockstep/detail/outputs.h"
#include "lockstep/detail/watched_file.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/tables.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

class ChangedFiles : public testing::Test {
 protected:
  /// Too large to be loaded. Every value is `value`.
  Dataset large_npy(float value) const {
    detail::write_npy(npy_, Array({1100, 1000}, std::vector(1100 * 1000, value)));
    age(npy_);
    return data::npy({{"x", npy_}});
  }

  void dot(std::uint8_t level) const {
    detail::write_png(png_, Array({1, 1, 1}, std::vector{level}));
    age(png_);
  }

  /// Gives a file an mtime that no later write shares, however coarse the clock is.
  void age(const fs::path& file) const { fs::last_write_time(file, time_ -= std::chrono::hours(1)); }

  static void overwrite_last_byte(const fs::path& file) {
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(-1, std::ios::end).put(1);
  }

  ScratchDir dir_;
  const fs::path npy_ = dir_ / "x.npy", png_ = dir_ / "1.png";
  mutable fs::file_time_type time_ = fs::file_time_type::clock::now();
};

TEST_F(ChangedFiles, AnArrayThatIsWrittenToIsRefusedAtAnyRow) {
  const Dataset rewritten = large_npy(1);
  overwrite_last_byte(npy_);
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_TRUE(rejects([&] { read_rows(rewritten, 0, {0}); }, {"x.npy", "has changed"}));

  const Dataset appended = large_npy(1);
  std::ofstream(npy_, std::ios::app) << "more";
  EXPECT_TRUE(rejects([&] { read_rows(appended, 0, {0}); }, {"x.npy", "has changed"}));
}

TEST_F(ChangedFiles, AnArrayOutlastsWhatLeavesItsBytesAlone) {
  const Dataset dataset = large_npy(1);
  age(npy_);
  fs::permissions(npy_, fs::perms::owner_read);
  EXPECT_EQ(read_rows(dataset, 0, {7}).at(0), 1);
  large_npy(2);  // which renames a new file over the old one
  EXPECT_EQ(read_rows(dataset, 0, {7}).at(0), 1);
}

TEST_F(ChangedFiles, AFileTooLargeToHashIsJudgedByItsTime) {
  age(dir_.write("x.npy", "abc"));
  const detail::WatchedFile file(std::make_unique<detail::InputFile>(npy_), 2);
  const auto read = [&] {
    std::string bytes;
    file.read([&](const detail::InputFile& input) { bytes = input.head(3); });
    return bytes;
  };
  fs::permissions(npy_, fs::perms::owner_all);
  EXPECT_EQ(read(), "abc");
  overwrite_last_byte(npy_);
  EXPECT_TRUE(rejects(read, {"x.npy", "has changed"}));
}

TEST_F(ChangedFiles, APictureThatIsDecodedAgainMustBeTheSame) {
  for (const bool check_pixels : {true, false}) {
    const auto open = [&] {
      dot(255);
      return data::image_folder(dir_.path(), {.cache_megabytes = 0}, {.check_pixels = check_pixels});
    };
    const Dataset unread = open();
    dot(0);
    EXPECT_TRUE(rejects([&] { read_all(unread); }, {"1.png", "has changed"}));

    const Dataset dataset = open();
    EXPECT_EQ(read_all(dataset).at(0), 1);
    dot(255);
    EXPECT_EQ(read_all(dataset).at(0), 1);
    dot(0);
    EXPECT_TRUE(rejects([&] { read_all(dataset); }, {"1.png", "has changed"}));
  }
}

}  // namespace
}  // namespace lockstep::test

#include "lockstep/detail/images.h"

#include <set>

#include "lockstep/detail/batches.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/vocabulary.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/tables.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;
using detail::cat;
using Texts = std::vector<std::string>;

fs::path fixture(const std::string& name) { return fs::path(FIXTURES) / "pictures" / name; }

/// Of every row's first value, as a byte.
Numbers levels(const Dataset& dataset) {
  const Array all = read_all(dataset);
  Numbers found;
  for (std::int64_t at = 0; at < all.size(); at += all.size() / all.dims()[0])
    found.push_back(std::round(all.at(at) * 255));
  return found;
}

Texts texts(const Dataset& dataset) {
  Texts found;
  for (const std::int64_t row : first(dataset.source()->rows()))
    found.push_back(dataset.source()->text(1, row));
  return found;
}

class Pictures : public testing::Test {
 protected:
  void dot(const std::string& name, std::uint8_t level) const {
    detail::write_png(dir / name, Array({1, 1, 1}, std::vector{level}));
  }
  Dataset open(const data::ImageFolderOptions& options = {}) const {
    return data::image_folder(dir.path(), {.channels = 1}, options);
  }

  ScratchDir dir;
};

TEST_F(Pictures, EveryModeDecodesAsInPillow) {
  const Dataset files = data::images(fixture("files"));
  const Array found = read_all(files);
  const Array expected = read_all(data::npy({{"x", fixture("pillow.npy")}}));
  ASSERT_EQ(found.dims(), expected.dims());
  const std::int64_t size = found.size() / found.dims()[0];
  double worst = 0;
  for (std::int64_t at = 0; at < found.size(); ++at) {
    ASSERT_NEAR(found.at(at) * 255, expected.at(at), 1) << files.source()->locate(0, at / size);
    worst = std::max(worst, std::abs(found.at(at) * 255 - expected.at(at)));
  }
  RecordProperty("largest_difference", cat(worst));
}

TEST_F(Pictures, KindsThatALibraryWouldMisreadAreRefused) {
  EXPECT_TRUE(rejects([] { data::image_folder(fixture("refused")); },
                      {"16_bit.pgm: the file is damaged, or a Netpbm", "LA.tif: found a TIFF of 2 bands",
                       "real.tif: found a TIFF of signed, real"}));
}

TEST_F(Pictures, ALargeJpegIsScaledAsItsPixelsWouldBe) {
  const Array whole = read_all(data::images(fixture("files/orientation_6.jpg")));
  const Array small = read_all(data::images(fixture("files/orientation_6.jpg"), {.height = 3, .width = 3}));
  const Array expected = detail::fit_images(whole, 3, 3, 3);
  for (std::int64_t at = 0; at < small.size(); ++at) EXPECT_NEAR(small.at(at), expected.at(at), 0.05);
}

TEST_F(Pictures, NoCutOrChangedFileGoesUnnoticedOrCrashes) {
  for (const char* name : {"RGB.jpg", "progressive.jpg", "RGBA.png", "lossy_alpha.webp", "animated.webp",
                           "palette.gif", "RGB.bmp", "RGB.ppm", "RGB.tif", "16_bit.tif"}) {
    const std::string whole = read_text(fixture(cat("files/", name)));
    for (std::size_t at = 0; at + 6 < whole.size(); at += 13) {
      dir.write("x.jpg", whole.substr(0, at));
      ASSERT_TRUE(rejects([&] { open(); }, {"x.jpg: "})) << name << " cut at " << at;
      std::string changed = whole;
      changed[at] ^= 0x10;
      dir.write("x.jpg", changed);
      const testing::AssertionResult refused = rejects([&] { open(); }, {"x.jpg: "});
      ASSERT_TRUE(refused || mentions(refused.message(), {"nothing was thrown"})) << name << " at " << at;
    }
  }
}

TEST_F(Pictures, AnAbsurdSizeIsRefusedBeforeDecoding) {
  std::string jpeg = read_text(fixture("files/RGB.jpg"));
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xEA\x60\xEA\x60");
  dir.write("x.jpg", jpeg);
  EXPECT_TRUE(rejects([&] { open(); }, {"x.jpg", "60000 wide", "67108864 pixels"}));
  std::string webp = read_text(fixture("files/lossy.webp"));
  webp.replace(26, 4, "\xFF\x3F\xFF\x3F");
  dir.write("x.jpg", webp);
  EXPECT_TRUE(rejects([&] { open(); }, {"x.jpg", "16383 wide"}));
}

TEST_F(Pictures, BrokenFilesAreAllNamedOrSkipped) {
  dir.write("a.jpg", "");
  dot("b.png", 2);
  dir.write("c.jpg", "....ftypheic");
  dir.write("d.jpg", read_text(fixture("files/RGB.jpg")).substr(0, 650));
  dot("e.png", 5);
  EXPECT_TRUE(rejects([&] { open(); }, {"a.jpg: the file is empty", "c.jpg: found HEIF",
                                        "d.jpg: the file is truncated", "skip_broken"}));
  const Dataset rest = open({.skip_broken = true});
  EXPECT_EQ(levels(rest), (Numbers{2, 5}));
  EXPECT_TRUE(mentions(detail::reading_notes(*rest.source()).at(0).text, {"3 of 5 pictures", "d.jpg"}));
}

TEST_F(Pictures, EveryLayoutGivesTheSameRows) {
  dot("a.png", 1);
  dot("more/b.png", 2);
  const auto expect_rows = [&](const data::ImageFolderOptions& options = {}) {
    EXPECT_EQ(levels(open(options)), (Numbers{1, 1, 2}));
    EXPECT_EQ(texts(open(options)), (Texts{"one, or 1", "NA", "total"}));
  };
  dir.write("a.txt", "\xEF\xBB\xBFone, or 1\r\n\r\nNA");
  EXPECT_TRUE(rejects([&] { open(); }, {"more/b.png", "no b.txt"}));
  dir.write("more/b.txt", "total\n");
  expect_rows();
  dir.write("a.txt", "not this");
  dir.write("metadata.csv", "id,file_name,caption\n1,a.png,\"one, or 1\"\n2,a.png,NA\n3,more/b.png,total\n");
  expect_rows();
  dir.write("metadata.csv", "nor this");
  dir.write("metadata.jsonl", R"({"file_name": "a.png", "text": ["one, or 1", "NA"]}
{"file_name": "more/b.png", "caption": "total"})");
  expect_rows();
  dir.write("metadata.jsonl", "nor this");
  const std::string images =
      R"({"images": [{"id": 9, "file_name": "more/b.png"}, {"id": 4, "file_name": "a.png"}],)";
  expect_rows(
      {.captions = dir.write("coco.json", images + R"("annotations": [{"image_id": 4, "caption": "one, or 1"},
      {"image_id": 4, "caption": "NA"}, {"image_id": 9, "caption": "total"}]})")});
  dir.write("coco.json", images + R"("annotations": [{"image_id": 5, "caption": ""}]})");
  EXPECT_TRUE(rejects([&] { open({.captions = dir / "coco.json"}); }, {"coco.json: annotations[0]", "id 5"}));
}

TEST_F(Pictures, FoldersAreClassesInBytewiseOrder) {
  dot("dog/2.png", 4);
  dot("dog/10.png", 3);
  dot("cat/old/1.png", 2);
  dot("Zebra/1.png", 1);
  dot(".cache/1.png", 9);
  EXPECT_EQ(levels(open()), (Numbers{1, 2, 3, 4}));
  EXPECT_EQ(numbers(read_all(open(), 1)), (Numbers{0, 1, 2, 2}));
  EXPECT_EQ(detail::class_names(*open().source(), 1, 0), (Texts{"Zebra", "cat", "dog"}));
  EXPECT_EQ(numbers(read_all(open({.classes = {"dog", "ant", "cat", "Zebra"}}), 1)), (Numbers{3, 2, 0, 0}));
  EXPECT_TRUE(rejects([&] { open({.classes = {"dog", "cat"}}); }, {"Zebra", "no such class"}));
  fs::create_directory_symlink("..", dir / "dog/up");
  EXPECT_TRUE(rejects([&] { open(); }, {"link"}));
}

TEST_F(Pictures, EmbeddingsAreFoundByTheirCaptions) {
  dot("a.png", 1);
  dir.write("a.txt", "a  red bag\nhat\n");
  detail::write_npy(dir / "vectors.npy", Array({3, 2}, Numbers{1, 2, 3, 4, 5, 6}));
  dir.write("vectors.txt", "hat\nshoe\na red bag\n");
  EXPECT_EQ(numbers(read_all(open({.embeddings = dir / "vectors.npy"}), 1)), (Numbers{5, 6, 1, 2}));
  dir.write("a.txt", "hat\ncoat\n");
  EXPECT_TRUE(
      rejects([&] { open({.embeddings = dir / "vectors.npy"}); }, {"a.txt:2", "'coat'", "vectors.txt"}));
}

TEST_F(Pictures, OnlyTrainingFlipsAndCropsAndRanksAgree) {
  for (const char* name : {"a.png", "b.png"})
    detail::write_png(dir / name, Array({3, 3, 1}, std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6, 7, 8, 9}));
  const Dataset rows = data::image_folder(dir.path(), {.height = 2, .width = 2, .channels = 1},
                                          {.random_flip = true, .random_crop = 1})
                           .batch(2);
  constexpr int kEpochs = 60;
  detail::BatchStream whole(rows, {0}, {}, 7, {}, kEpochs, detail::Reading::training);
  detail::BatchStream second_half(rows, {0}, {{1, 2}}, 7, {}, kEpochs, detail::Reading::training);
  std::set<Numbers> seen;
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const Numbers both = numbers(detail::to_pixels(whole.next().columns[0]));
    const Numbers second(both.begin() + 4, both.end());
    EXPECT_EQ(numbers(detail::to_pixels(second_half.next().columns[0])), second);
    seen.insert(second);
  }
  EXPECT_EQ(seen, (std::set<Numbers>{{1, 2, 4, 5},
                                     {2, 1, 5, 4},
                                     {2, 3, 5, 6},
                                     {3, 2, 6, 5},
                                     {4, 5, 7, 8},
                                     {5, 4, 8, 7},
                                     {5, 6, 8, 9},
                                     {6, 5, 9, 8}}));
  EXPECT_EQ(detail::BatchStream(rows, {0}, {}, 7, {}, 1).next().columns[0],
            read_all(data::images(dir.path(), {.height = 2, .width = 2, .channels = 1})));
}

TEST(Captions, WordsFollowUnicode) {
  using detail::caption_words;
  EXPECT_EQ(caption_words("A man's T-Shirt, CAFÉ cafe\u0301 STRAẞE ＲＥＤ"),
            (Texts{"a", "man's", "t-shirt", "café", "café", "strasse", "red"}));
  EXPECT_EQ(caption_words("Красная сумка"), (Texts{"красная", "сумка"}));
  EXPECT_EQ(caption_words("红色的汽车，猫"), (Texts{"红色", "的", "汽车", "猫"}));
  EXPECT_EQ(caption_words("cat🐈\uFE0F🐕 \xFF"), (Texts{"cat", "🐈", "🐕"}));
}

TEST(Captions, AVocabularyKeepsWordsThatWereStoredUnfolded) {
  const detail::Vocabulary::Encoded encoded = detail::Vocabulary(Texts{"cafÉ", "été"}).encode("CAFÉ ÉTÉ Öl");
  EXPECT_EQ(encoded.ids, (std::vector{1, 2}));
  EXPECT_EQ(encoded.unknown, Texts{"öl"});
}

}  // namespace
}  // namespace lockstep::test

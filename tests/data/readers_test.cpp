// The files here are put together byte by byte from the formats' specifications.
#include <zlib.h>

#include <algorithm>

#include "lockstep/detail/text.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/tables.h"

namespace lockstep::test {
namespace {

using namespace std::string_literals;
using detail::cat;

std::string bytes(std::initializer_list<int> values) { return {values.begin(), values.end()}; }
std::string big32(std::uint32_t n) {
  const auto byte = [n](int shift) { return static_cast<char>(n >> shift); };
  return {byte(24), byte(16), byte(8), byte(0)};
}

std::string deflated(std::string plain, int window_bits) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}
std::string gzipped(const std::string& plain) { return deflated(plain, 31); }

std::string idx_bytes(int code, const Dims& dims, const std::string& values) {
  std::string file = bytes({0, 0, code, static_cast<int>(dims.size())});
  for (const std::int64_t dim : dims) file += big32(dim);
  return file + values;
}

std::string npy_with(const std::string& dictionary, const std::string& values, int version = 1) {
  const std::string length = bytes({static_cast<int>(dictionary.size()), 0, 0, 0});
  return "\x93NUMPY" + bytes({version, 0}) + length.substr(0, version == 1 ? 2 : 4) + dictionary + values;
}
std::string npy_bytes(std::string_view descr, std::string_view shape, const std::string& values) {
  return npy_with(cat("{'descr': '", descr, "', 'fortran_order': False, 'shape': ", shape, ", }\n"), values);
}

std::string chunk(const std::string& name, const std::string& contents) {
  const std::string body = name + contents;
  return big32(contents.size()) + body +
         big32(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

struct Png {
  int width = 1, height = 1, depth = 8, colour_type = 0, interlace = 0;
  std::string lines = "\0\0"s;  ///< each begins with its filter type
  std::string chunks;

  std::string file() const {
    return "\x89PNG\r\n\x1A\n" +
           chunk("IHDR", big32(width) + big32(height) + bytes({depth, colour_type, 0, 0, interlace})) +
           chunks + chunk("IDAT", deflated(lines, 15)) + chunk("IEND", "");
  }
};
std::string dot(int level) { return Png{.lines = bytes({0, level})}.file(); }

void expect_levels(const Array& found, const Numbers& levels) {
  ASSERT_EQ(found.size(), std::ssize(levels));
  for (std::int64_t index = 0; index < found.size(); ++index)
    EXPECT_NEAR(found.at(index) * 255, levels[index], 1e-3);
}

class Readers : public testing::Test {
 protected:
  Dataset idx(const std::string& file) const { return data::idx(dir.write("x.idx", file)); }
  Dataset npy(const std::string& file) const { return data::npy({{"x", dir.write("x.npy", file)}}); }
  Dataset png(const std::string& file, data::ImageOptions options = {}) const {
    return data::images(dir.write("x.png", file), options);
  }
  Dataset folder(const std::string& metadata) const {
    return data::image_folder(dir.write("metadata.jsonl", metadata).parent_path(), {.channels = 1});
  }

  ScratchDir dir;
};

TEST_F(Readers, IdxScalesBytesAndTellsGzipByContent) {
  const auto images = dir.write("images", gzipped(idx_bytes(8, {2, 1, 2}, bytes({0, 51, 254, 255}))));
  const Dataset dataset = data::idx(images, dir.write("labels.gz", idx_bytes(8, {2}, bytes({7, 200}))));
  EXPECT_EQ(read_rows(dataset, 0, {1, 0}), Array({2, 1, 2}, std::vector{254 / 255.F, 1.F, 0.F, 0.2F}));
  EXPECT_EQ(read_all(dataset, 1), Array({2}, std::vector{7, 200}));
  EXPECT_TRUE(dataset.source()->columns()[1].is_label);
  EXPECT_TRUE(mentions(dataset.source()->locate(1, 1), {"labels.gz: row 1"}));
}

TEST_F(Readers, GzipMembersAreJoined) {
  expect_levels(read_all(idx(gzipped(idx_bytes(8, {2}, "\1")) + gzipped("\2") + gzipped(""))), {1, 2});
}

TEST_F(Readers, IdxKeepsOtherTypesAsStored) {
  EXPECT_EQ(read_all(idx(idx_bytes(0x0B, {2}, bytes({1, 0, 255, 254})))),
            Array({2}, std::vector{256.F, -2.F}));
  EXPECT_EQ(numbers(read_all(idx(idx_bytes(0x0D, {1}, big32(0x3FC00000))))), Numbers{1.5});
  EXPECT_TRUE(rejects([&] { read_all(idx(idx_bytes(0x0D, {1}, big32(0x7F800000)))); }, {"row 0", "inf"}));
}

TEST_F(Readers, IdxRefusesBadFiles) {
  const std::string good = idx_bytes(8, {2}, "ab");
  std::string flipped = gzipped(good);
  flipped[flipped.size() - 6] ^= 1;
  EXPECT_TRUE(rejects([&] { data::idx(dir / "none"); }, {"none", "No such file"}));
  EXPECT_TRUE(rejects([&] { data::idx(dir.path()); }, {"folder"}));
  EXPECT_TRUE(rejects([&] { idx(""); }, {"x.idx", "empty"}));
  EXPECT_TRUE(rejects([&] { idx("a,b,c\n"); }, {"not an IDX"}));
  EXPECT_TRUE(rejects([&] { idx(good + "c"); }, {"more than the 2 bytes"}));
  EXPECT_TRUE(rejects([&] { idx(flipped); }, {"damaged"}));
  EXPECT_TRUE(rejects([&] { idx(idx_bytes(8, {0, 3}, "")); }, {"no rows"}));
  EXPECT_TRUE(rejects([&] { idx(idx_bytes(8, {1 << 30, 1 << 20}, "a")); }, {"truncated", "1 byte"}));
  EXPECT_TRUE(rejects([&] { idx(idx_bytes(8, Dims(4, 1 << 30), "a")); }, {"too large"}));
  EXPECT_TRUE(rejects([&] { data::idx(dir.write("a", good), dir.write("b", idx_bytes(8, {1}, "a"))); },
                      {"b: found 1 row", "expected 2"}));
}

TEST_F(Readers, EveryTruncationIsRefusedAtOpen) {
  const auto check = [&](const std::string& file, std::size_t shortest, const auto& open) {
    for (std::size_t size = shortest; size < file.size(); ++size) {
      EXPECT_TRUE(rejects([&] { open(file.substr(0, size)); }, {"/x.", "truncated"})) << size;
    }
  };
  const std::string plain = idx_bytes(8, {2, 3}, "abcdef");
  const std::string large = gzipped(idx_bytes(8, {1 << 20}, std::string(1 << 20, 'a')));
  const auto open_idx = [&](const std::string& file) { idx(file); };
  check(plain, 1, open_idx);
  check(gzipped(plain), 1, open_idx);
  check(large, large.size() - 20, open_idx);
  check(npy_bytes("<i2", "(2,)", "abcd"), 1, [&](const std::string& file) { npy(file); });
  check(dot(1), 1, [&](const std::string& file) { png(file); });
}

TEST_F(Readers, NpyWidensEveryNumericType) {
  struct Case {
    std::string descr, stored;
    DType dtype;
    Numbers values;
  };
  for (const auto& [descr, stored, dtype, values] : std::vector<Case>{
           {"|b1", bytes({0, 2}), DType::boolean, {0, 1}},
           {"|u1", bytes({1, 255}), DType::uint8, {1, 255}},
           {"|i1", bytes({1, 255}), DType::int32, {1, -1}},
           {"<i2", bytes({0, 1, 254, 255}), DType::int32, {256, -2}},
           {">u2", bytes({0, 1, 255, 254}), DType::int32, {1, 65534}},
           {">i4", big32(5) + big32(-5), DType::int32, {5, -5}},
           {">u4", big32(5) + big32(-1), DType::int64, {5, 4294967295}},
           {"<u8", "\1\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0"s, DType::int64, {1, 0x1p32}},
           {"<f2", bytes({0, 0xBE, 1, 0}), DType::float32, {-1.5, 0x1p-24}},
           {">f8", big32(0x3FF80000) + big32(0) + big32(0xC0000000) + big32(0), DType::float64, {1.5, -2}},
       }) {
    const Array found = read_all(npy(npy_bytes(descr, "(2,)", stored)));
    EXPECT_EQ(found.dtype(), dtype) << descr;
    EXPECT_EQ(numbers(found), values) << descr;
  }
}

TEST_F(Readers, NpyReadsFortranOrderInEveryVersion) {
  for (const int version : {1, 2, 3}) {
    const Dataset dataset = npy(npy_with(R"({"shape":(2L,3L,2L),"fortran_order":True,"descr":"u1"})",
                                         bytes({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}), version));
    EXPECT_EQ(numbers(read_all(dataset)), (Numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
  }
}

TEST_F(Readers, LargeNpyIsReadOnDemand) {
  std::string values;
  for (int row = 0; row < 3000; ++row) values += big32(row) + std::string(1996, '\0');
  const Dataset dataset = npy(npy_bytes(">u4", "(3000, 500)", values));
  const Indices rows = {2999, 4, 5, 6, 6, 0};
  const Array found = read_rows(dataset, 0, rows);
  for (int index = 0; index < std::ssize(rows); ++index) EXPECT_EQ(found.at(index * 500), rows[index]);
  std::filesystem::resize_file(dir / "x.npy", 5000);
  EXPECT_TRUE(rejects([&] { read_rows(dataset, 0, rows); }, {"x.npy", "truncated"}));
}

TEST_F(Readers, NpyRefusesBadFilesAndValues) {
  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {"PK\3\4", ".npz"},
           {"1,2,3\n", "not a .npy"},
           {npy_with("{}", "", 4), "version 4"},
           {"\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, "at most 65535"},
           {npy_with("{}", ""), "expected the keys"},
           {npy_with("{'size': 1}", ""), "'size'"},
           {npy_with("{'descr': [('a', '<f4')]}", ""), "structured"},
           {npy_bytes("|O", "(1,)", "a"), "objects"},
           {npy_bytes("<U1", "(1,)", "abcd"), "strings"},
           {npy_bytes("<c8", "(1,)", "abcdefgh"), "'<c8'"},
           {npy_bytes("|u1", "(-1,)", ""), "a dimension"},
           {npy_bytes("|u1", "()", "a"), "scalar"},
           {npy_bytes("|u1", "(0, 2)", ""), "no rows"},
           {npy_bytes("|u1", "(2, 0)", ""), "empty rows"},
           {npy_bytes("|u1", "(1,)", "ab"), "found 2 bytes"},
           {npy_bytes("<f8", "(4000000000, 4000000000)", ""), "too large"},
           {npy_bytes(">f4", "(2, 2)", std::string(12, '\0') + big32(0x7FC00000)),
            "row 1, element 1: found nan"},
           {npy_bytes("<f2", "(1,)", bytes({0, 0xFC})), "row 0: found -inf"},
           {npy_bytes("<u8", "(1,)", std::string(8, '\xFF')), "found 18446744073709551615"},
       }) {
    EXPECT_TRUE(rejects([&] { read_all(npy(file)); }, {"x.npy: ", message}));
  }
}

TEST_F(Readers, EveryPngModeBecomesRgb) {
  const std::string palette = chunk("PLTE", bytes({1, 2, 3, 4, 5, 6}));
  for (const auto& [picture, levels] : std::vector<std::pair<Png, Numbers>>{
           {{.depth = 2, .lines = bytes({0, 0x40})}, {85, 85, 85}},
           {{.depth = 16, .lines = bytes({0, 1, 0})}, Numbers(3, 256 / 257.0)},
           {{.chunks = chunk("tRNS", bytes({0, 0}))}, {255, 255, 255}},
           {{.colour_type = 2, .lines = bytes({0, 9, 8, 7})}, {9, 8, 7}},
           {{.depth = 1, .colour_type = 3, .lines = bytes({0, 0x80}), .chunks = palette}, {4, 5, 6}},
           {{.colour_type = 3, .chunks = palette + chunk("tRNS", bytes({0}))}, {255, 255, 255}},
           {{.colour_type = 4, .lines = bytes({0, 0, 51})}, {204, 204, 204}},
           {{.colour_type = 6, .lines = bytes({0, 255, 0, 5, 51})}, {255, 204, 205}},
       }) {
    expect_levels(read_all(png(picture.file())), levels);
  }
}

TEST_F(Readers, InterlacedColourAndPaddedPngs) {
  const Png adam7 = {.width = 2, .height = 2, .interlace = 1, .lines = bytes({0, 1, 0, 2, 0, 3, 4})};
  expect_levels(read_all(png(adam7.file() + "appended", {.channels = 1})), {1, 2, 3, 4});
  expect_levels(read_all(png(Png{.colour_type = 2, .lines = bytes({0, 100, 0, 0})}.file(), {.channels = 1})),
                {29.9});
}

TEST_F(Readers, PicturesAreCroppedAndResized) {
  const data::ImageOptions one = {.height = 1, .width = 1, .channels = 1};
  expect_levels(read_all(png(Png{.width = 3, .lines = bytes({0, 1, 50, 3})}.file(), one)), {50});
  expect_levels(
      read_all(png(Png{.width = 2, .height = 2, .lines = bytes({0, 0, 200, 0, 200, 0})}.file(), one)), {100});
  expect_levels(read_all(png(dot(9), {.height = 2, .width = 3, .channels = 1})), Numbers(6, 9));
}

TEST_F(Readers, BadPicturesAreNamed) {
  std::string damaged = dot(1);
  damaged[43] ^= 0x55;
  EXPECT_TRUE(rejects([&] { read_all(png(damaged)); }, {"x.png", "damaged"}));
  EXPECT_TRUE(rejects([&] { png("\xFF\xD8\xFF"); }, {"JPEG"}));
  EXPECT_TRUE(rejects([&] { png("GIF89a"); }, {"cannot be read as GIF"}));
  EXPECT_TRUE(
      rejects([&] { png(Png{.width = 100000, .height = 100000}.file()); }, {"100000 wide", "pixels"}));
  EXPECT_TRUE(rejects([&] { png(dot(1), {.channels = 2}); }, {"2 channels"}));
  EXPECT_TRUE(rejects([&] { png(dot(1), {.height = -1}); }, {"-1 high"}));
}

TEST_F(Readers, ImagesComeInBytewiseNameOrder) {
  dir.write("notes.txt", "x");
  dir.write("._a.png", "x");
  EXPECT_TRUE(rejects([&] { data::images(dir.path()); }, {"no .png, .jpg, .webp"}));
  dir.write("a2.png", dot(3));
  dir.write("a10.png", dot(2));
  dir.write("B.PNG", dot(1));
  expect_levels(read_all(data::images(dir.path(), {.channels = 1})), {1, 2, 3});
}

TEST_F(Readers, DecodedImagesAreKeptWithinTheBudget) {
  // Each takes 0.4 MB as floats, so two of the three fit.
  const auto kept_with = [&](std::int64_t megabytes) {
    for (const char* name : {"a.png", "b.png", "c.png"}) dir.write(name, dot(1));
    const Dataset dataset =
        data::images(dir.path(), {.height = 320, .width = 320, .channels = 1, .cache_megabytes = megabytes});
    read_all(dataset);
    for (const char* name : {"a.png", "b.png", "c.png"}) dir.write(name, dot(2));
    // A picture that is not kept is decoded again, which shows the change.
    return std::ranges::count_if(first(3), [&](std::int64_t row) {
      try {
        expect_levels(read_rows(dataset, 0, {row}), Numbers(320 * 320, 1));
        return true;
      } catch (const InputError& error) {
        EXPECT_TRUE(mentions(error.what(), {"has changed"}));
        return false;
      }
    });
  };
  EXPECT_EQ(kept_with(0), 0);
  EXPECT_EQ(kept_with(1), 2);
  EXPECT_EQ(kept_with(2), 3);
}

TEST_F(Readers, ImageFolderFollowsItsMetadata) {
  dir.write("a.png", dot(1));
  dir.write("more/b.png", Png{.width = 3, .lines = bytes({0, 0, 2, 0})}.file());
  const Dataset dataset = folder(
      "\xEF\xBB\xBF"
      R"({"file_name": "a.png", "text": "one", "id": 1})"
      "\r\n\r\n"
      R"({"text": "caf\u00e9", "file_name": "more/b.png"})");
  expect_levels(read_all(dataset), {1, 2});
  EXPECT_EQ(dataset.source()->text(1, 1), "café");
  EXPECT_TRUE(mentions(dataset.source()->locate(1, 1), {"metadata.jsonl:3"}));
}

TEST_F(Readers, ImageFolderNamesTheFaultyLine) {
  EXPECT_TRUE(rejects([&] { data::image_folder(dir / "none"); }, {"none", "No such file"}));
  EXPECT_TRUE(rejects([&] { data::image_folder(dir.path()); }, {"found no .png"}));
  dir.write("cut.png", dot(1).substr(0, 45));
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"{oops", "invalid JSON at column 2"},
           {"[]", "JSON array"},
           {R"({"id": 1e999})", "too large"},
           {R"({"file_name": 1, "text": ""})", "file_name: found a JSON number"},
           {R"({"file_name": "a/../../b.png", "text": ""})", "inside the folder"},
           {R"({"file_name": "gone.png", "text": ""})", "gone.png: cannot read"},
           {R"({"file_name": "cut.png", "text": ""})", "cut.png: the file is truncated"},
       }) {
    EXPECT_TRUE(rejects([&] { folder("\n" + line); }, {"metadata.jsonl:2: ", message}));
  }
}

}  // namespace
}  // namespace lockstep::test

// zip, map, repeat and from_function.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "lockstep/csv.h"
#include "lockstep/detail/batches.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/digest.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

using data::Row;
using data::RowContext;
using detail::cat;
using detail::Reading;
using Values = std::vector<double>;
using Columns = std::vector<Values>;
using Strings = std::vector<std::string>;

Array scalar(double value) { return {Dims(), Values{value}}; }

Values from(double first, std::int64_t count) {
  Values values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Dataset counting_from(double first, std::int64_t count) {
  return data::from_arrays({{"x", Array({count}, from(first, count))}});
}

struct Pass {
  int ranks = 1;
  std::int64_t seed = 0;
  detail::DataPosition start = {};
  std::int64_t until_epoch = 1;
  Reading reading = Reading::training;
};

/// The values of each column, as the ranks together read them.
Columns read_all(const Dataset& given, const Pass& pass = {}) {
  const Dataset dataset = given.batch_size() == 0 ? given.batch(4) : given;
  std::vector<int> all(dataset.source()->columns().size());
  std::iota(all.begin(), all.end(), 0);
  const std::int64_t count = detail::batches_until_epoch(dataset, pass.start, pass.until_epoch);
  std::vector<detail::BatchStream> streams;
  streams.reserve(pass.ranks);
  for (int rank = 0; rank < pass.ranks; ++rank)
    streams.emplace_back(dataset, all, detail::BatchShare{{rank, pass.ranks}, 1}, pass.seed, pass.start,
                         count, pass.reading);
  Columns columns(all.size());
  for (std::int64_t index = 0; index < count * pass.ranks; ++index) {
    const detail::Batch& batch = streams[index % pass.ranks].next();
    for (const int column : all) {
      for (std::int64_t at = 0; at < batch.columns[column].size(); ++at)
        columns[column].push_back(batch.columns[column].at(at));
    }
  }
  return columns;
}

Values sorted(Values values) {
  std::ranges::sort(values);
  return values;
}

std::size_t distinct(const Values& values) { return std::set(values.begin(), values.end()).size(); }

void add_noise(Row& row, RowContext& context) {
  row.set(cat("noise", row.values().size()), scalar(context.uniform()));
}

TEST(Zip, KeepsPairsThroughAShuffle) {
  const Dataset pairs = data::zip({{"a", counting_from(0, 11)}}, {{"b", counting_from(100, 11)}}).shuffle();
  EXPECT_FALSE(pairs.source()->columns()[0].is_label);
  EXPECT_TRUE(pairs.source()->columns()[1].is_label);
  const Columns columns = read_all(pairs);
  EXPECT_NE(columns[0], from(0, 11));
  EXPECT_EQ(sorted(columns[0]), from(0, 11));
  for (int row = 0; row < 11; ++row) EXPECT_EQ(columns[1][row], columns[0][row] + 100);
}

TEST(Zip, NamesItsColumns) {
  const Array x({2}, Values{1, 2});
  const Dataset labelled = data::from_arrays({{"image", x}}, {{"label", x}});
  const Dataset two = data::from_arrays({{"u", x}, {"v", x}});
  EXPECT_EQ(detail::names_of(data::zip({{"a", labelled}, {"b", two}, {"", two}}).source()->columns()),
            (Strings{"a", "a/label", "b/u", "b/v", "u", "v"}));
  EXPECT_TRUE(rejects([&] { data::zip({{"", two}, {"", two}}); }, {"two columns are named 'u'"}));
}

TEST(Zip, RefusesWhatWouldBreakPairs) {
  const Dataset five = counting_from(0, 5), three = counting_from(10, 3);
  EXPECT_TRUE(rejects([&] { data::zip({{"a", five}, {"b", three}}); }, {"'b' has 3 rows, but 'a' has 5"}));
  EXPECT_EQ(read_all(data::zip({{"a", five}, {"b", three}}, {}, {.shortest = true})),
            (Columns{{0, 1, 2}, {10, 11, 12}}));
  EXPECT_TRUE(rejects([&] { data::zip({{"a", five}, {"b", five.shuffle()}}); }, {"'b' is shuffled"}));
  EXPECT_TRUE(rejects([&] { data::zip({{"a", five.batch(2)}, {"b", five.batch(3)}}); }, {"2 and 3"}));
  EXPECT_EQ(data::zip({{"a", five}, {"b", five.batch(3)}}).batch_size(), 3);
  EXPECT_TRUE(rejects([&] { data::zip({}); }, {"no data sets"}));
}

class CombinedImages : public testing::Test {
 protected:
  CombinedImages() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    for (int file = 0; file < 6; ++file) {
      Array image(DType::uint8, {6, 6, 3});
      for (std::uint8_t& value : image.values<std::uint8_t>()) value = random() % 256;
      detail::write_png(dir_ / cat("a/", file, ".png"), image);
    }
  }
  Dataset varied() const {
    return data::image_folder(dir_ / "a", {}, {.random_flip = true, .random_crop = 3});
  }

  ScratchDir dir_;
};

TEST_F(CombinedImages, AMapCannotLeaveAClassUnderAWrongName) {
  std::filesystem::create_directory(dir_ / "animals");
  for (const char* animal : {"cat", "dog", "fox"})
    std::filesystem::copy(dir_ / "a", dir_ / "animals" / animal);
  const Dataset animals = data::image_folder(dir_ / "animals");
  EXPECT_EQ(animals.map([](Row&, RowContext&) {}).source()->columns()[1].classes,
            (Strings{"cat", "dog", "fox"}));
  const Dataset merged =
      animals.map([](Row& row, RowContext&) { row["label"].set(0, row["label"].at(0) == 2 ? 1 : 0); });
  EXPECT_TRUE(rejects([&] { read_all(merged); }, {"dog", "changes the class in 'label'"}));
}

TEST_F(CombinedImages, PairsThatWouldNotLineUpAreRefused) {
  for (const Dataset& other :
       {data::image_folder(dir_ / "a", {}, {.random_crop = 3}),
        data::image_folder(dir_ / "a", {}, {.random_flip = true}),
        data::image_folder(dir_ / "a", {12, 12}, {.random_flip = true, .random_crop = 3})}) {
    EXPECT_TRUE(rejects([&] { data::zip({{"a", varied()}, {"b", other}}); }, {"'a' and 'b'", "aligned"}));
    EXPECT_NO_THROW(data::zip({{"a", varied()}, {"b", other}}, {}, {.aligned = false}));
  }
}

TEST(NestedRepeats, GiveEachCopyItsOwnNumbers) {
  const Dataset drawn =
      data::from_function(1, [](Row& row, RowContext& context) { row.set("x", scalar(context.uniform())); });
  const Values values = read_all(drawn.repeat(2).repeat(3).repeat(2))[0];
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 12);
}

TEST_F(CombinedImages, PairsAreCroppedAndFlippedAlike) {
  const Dataset pairs = data::zip({{"a", varied()}, {"b", varied()}});
  const Columns columns = read_all(pairs);
  EXPECT_EQ(columns[0], columns[1]);
  EXPECT_EQ(columns[0], read_all(varied())[0]);
  EXPECT_NE(columns[0], read_all(pairs, {.seed = 1})[0]);
}

TEST_F(CombinedImages, AZipRefusesNamesakesInDifferentRows) {
  const auto zipped = [&] { data::zip({{"a", data::images(dir_ / "a")}, {"b", data::images(dir_ / "b")}}); };
  std::filesystem::copy(dir_ / "a", dir_ / "b");
  EXPECT_NO_THROW(zipped());
  std::filesystem::rename(dir_ / "b/2.png", dir_ / "b/9.png");
  EXPECT_TRUE(rejects(zipped, {"b/3.png with ", "a/2.png, and not with ", "a/3.png"}));
}

TEST_F(CombinedImages, EachCopyHasItsOwnCrop) {
  const Values once = read_all(varied())[0], twice = read_all(varied().repeat(2))[0];
  EXPECT_EQ(Values(twice.begin(), twice.begin() + std::ssize(once)), once);
  EXPECT_NE(Values(twice.begin() + std::ssize(once), twice.end()), once);
}

TEST_F(CombinedImages, AMapGetsTheCentreCropOutsideTraining) {
  const Values larger = read_all(data::images(dir_ / "a", {.height = 9, .width = 9}))[0];
  const Dataset mapped = varied().map([](Row&, RowContext&) {});
  const Values centre = read_all(mapped, {.reading = Reading::plain})[0];
  EXPECT_EQ(Values(centre.begin(), centre.begin() + 18), Values(larger.begin() + 30, larger.begin() + 48));
  EXPECT_FALSE(mapped.source()->columns()[0].pixels);
}

TEST(UnpairedZip, ShowsEveryRowAndPairsAnew) {
  const Dataset both = data::zip_unpaired({{"a", counting_from(0, 7)}, {"b", counting_from(100, 17)}});
  const Columns first = read_all(both);
  EXPECT_EQ(sorted(first[1]), from(100, 17));
  for (const double row : from(0, 7)) {
    EXPECT_GE(std::ranges::count(first[0], row), 2);
    EXPECT_LE(std::ranges::count(first[0], row), 3);
  }
  const auto pairs_in = [](const Columns& columns) {
    std::set<std::pair<double, double>> pairs;
    for (std::size_t at = 0; at < columns[0].size(); ++at) pairs.emplace(columns[0][at], columns[1][at]);
    return pairs.size();
  };
  EXPECT_EQ(pairs_in(read_all(both, {.until_epoch = 100})), 7 * 17);
  const Dataset twins = data::zip_unpaired({{"a", counting_from(0, 5)}, {"b", counting_from(0, 5)}});
  EXPECT_EQ(pairs_in(read_all(twins, {.until_epoch = 100})), 5 * 5);
  EXPECT_EQ(read_all(data::zip_unpaired({{"a", counting_from(0, 2)}, {"b", counting_from(5, 3)}}),
                     {.seed = 9, .reading = Reading::plain}),
            (Columns{{0, 1, 0}, {5, 6, 7}}));
}

TEST(Repeat, MakesALongerEpoch) {
  EXPECT_EQ(read_all(counting_from(0, 3).repeat(3)), (Columns{{0, 1, 2, 0, 1, 2, 0, 1, 2}}));
  EXPECT_EQ(distinct(read_all(counting_from(0, 3).map(add_noise).repeat(5))[1]), 15);
  EXPECT_TRUE(rejects([] { (void)counting_from(0, 3).repeat(0); }, {"repeat(0)"}));
  EXPECT_TRUE(rejects([] { (void)counting_from(0, 3).repeat(INT64_MAX); }, {"expected a count"}));
}

TEST(Map, ChangesAddsAndErasesColumns) {
  const ScratchDir dir;
  const Dataset mapped =
      data::csv(dir.write("t.csv", "n,word,id\n1,one,7\n3,three,8\n")).map([](Row& row, RowContext&) {
        row["n"].set(0, 2 * row["n"].at(0));
        row.set_label("length", scalar(static_cast<double>(row.text("word").size())));
        row.erase("id");
      });
  EXPECT_EQ(detail::names_of(mapped.source()->columns()), (Strings{"n", "word", "length"}));
  EXPECT_TRUE(mapped.source()->columns()[2].is_label);
  EXPECT_EQ(mapped.source()->text(1, 1), "three");
  EXPECT_EQ(read_all(mapped.map([](Row& row, RowContext&) { row.erase("word"); })),
            (Columns{{2, 6}, {3, 5}}));
}

TEST(Map, RunsOnceForAllColumnsOfARow) {
  std::atomic<int> calls = 0;
  const Dataset mapped = counting_from(0, 10).map([&](Row& row, RowContext& context) {
    ++calls;
    add_noise(row, context);
  });
  const Dataset outer = mapped.repeat(2).map(add_noise).shuffle();
  calls = 0;
  read_all(outer);
  EXPECT_EQ(calls, 20);
}

TEST(Map, EveryFunctionRowAndEpochHasItsOwnNumbers) {
  const Dataset noisy = counting_from(0, 6).map(add_noise);
  const Dataset all = data::zip({{"a", noisy}, {"b", noisy}}).map(add_noise);
  Values drawn;
  for (const std::int64_t seed : {0, 1}) {
    const Columns columns = read_all(all, {.seed = seed, .until_epoch = 3});
    for (const int column : {1, 3, 4})
      drawn.insert(drawn.end(), columns[column].begin(), columns[column].end());
  }
  EXPECT_EQ(distinct(drawn), 2 * 3 * 3 * 6);
  EXPECT_EQ(read_all(all, {.seed = 1, .reading = Reading::plain}),
            read_all(all, {.reading = Reading::plain}));
}

TEST(Map, NamesTheRowAtFault) {
  const auto fault_of = [](const data::RowFunction& at_row_3) {
    return [=] {
      read_all(counting_from(0, 5).map([=](Row& row, RowContext& context) {
        if (context.row() == 3) at_row_3(row, context);
      }));
    };
  };
  EXPECT_TRUE(rejects(fault_of([](Row& row, RowContext&) { row.set("x", Array(DType::float64, {2})); }),
                      {"array 'x': row 3", "float64 [2]", "float64 []"}));
  EXPECT_TRUE(rejects(fault_of(add_noise), {"row 3", "'noise1'"}));
  EXPECT_TRUE(rejects(fault_of([](Row& row, RowContext&) { row["y"]; }), {"row 3", "no column 'y'"}));
  EXPECT_TRUE(
      rejects(fault_of([](Row& row, RowContext&) { row.set("x", scalar(NAN)); }), {"row 3", "finite"}));
  EXPECT_TRUE(rejects(fault_of([](Row&, RowContext& context) { context.integer(0); }), {"row 3", "bound 0"}));
  EXPECT_TRUE(rejects([] { data::from_function(2, [](Row&, RowContext&) {}); }, {"without columns"}));
}

TEST(RowContext, DrawsFromTheRightDistributions) {
  constexpr int kRows = 20000;
  const Columns columns = read_all(data::from_function(kRows, [](Row& row, RowContext& context) {
                                     row.set("uniform", scalar(context.uniform()));
                                     row.set("normal", scalar(context.normal()));
                                     row.set("die", scalar(static_cast<double>(context.integer(6))));
                                   }).batch(kRows));
  const auto share_below = [&](int column, double limit) {
    return static_cast<double>(std::ranges::count_if(columns[column], [&](double x) { return x < limit; })) /
           kRows;
  };
  for (const double limit : {0.1, 0.5, 0.9}) EXPECT_NEAR(share_below(0, limit), limit, 0.012);
  for (const double limit : {-2.0, -0.5, 0.0, 1.0})
    EXPECT_NEAR(share_below(1, limit), std::erfc(-limit / std::sqrt(2.0)) / 2, 0.012);
  for (int limit = 0; limit <= 6; ++limit) EXPECT_NEAR(share_below(2, limit), limit / 6.0, 0.012);
}

TEST(RowContext, TellsASourceItsEpoch) {
  struct Epochs final : data::Source {
    std::int64_t rows() const override { return 2; }
    const std::vector<data::Column>& columns() const override { return described; }
    void read(int /*column*/, std::span<const std::int64_t> rows, Array& out) const override {
      for (std::int64_t at = 0; const std::int64_t row : rows) {
        const RowContext context(row);
        out.set(at++, static_cast<double>(context.training() ? 10 * context.epoch() + context.row() : -1));
      }
    }
    std::vector<data::Column> described = {{"x"}};
  };
  const Dataset dataset(std::make_shared<Epochs>());
  EXPECT_EQ(read_all(dataset, {.start = {1, 1}, .until_epoch = 3}), (Columns{{11, 20, 21}}));
  EXPECT_EQ(read_all(dataset, {.reading = Reading::plain}), (Columns{{-1, -1}}));
}

Dataset random_combination(std::mt19937& random, int depth) {
  if (depth == 0) return counting_from(0, 1 + static_cast<int>(random() % 6));
  const Dataset inner = random_combination(random, depth - 1);
  const unsigned kind = random() % 4;
  if (kind == 0) return inner.map(add_noise);
  if (kind == 1) return inner.repeat(1 + static_cast<int>(random() % 3));
  const std::vector<data::NamedDataset> parts = {{"a", inner}, {"b", random_combination(random, depth - 1)}};
  return kind == 2 ? data::zip(parts, {}, {.shortest = true}) : data::zip_unpaired(parts);
}

TEST(Combinations, AreTheSameOnAnyRanksInAnyBatchesAndAfterAResume) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 60; ++trial) {
    const Dataset dataset = random_combination(random, 3).shuffle();
    const auto below = [&](std::int64_t bound) { return static_cast<int>(random() % bound); };
    Columns expected = read_all(dataset.batch(1), {.seed = trial, .until_epoch = 3});
    const std::int64_t rows = dataset.source()->rows();
    const detail::DataPosition start{below(3), below(rows)};
    for (Values& column : expected)
      column.erase(column.begin(), column.begin() + start.epoch * rows + start.row);
    const Pass resumed{.ranks = 1 + below(3), .seed = trial, .start = start, .until_epoch = 3};
    EXPECT_EQ(read_all(dataset.batch(1 + below(9)), resumed), expected) << "trial " << trial;
  }
}

TEST(Combinations, HaveChecksumsThatFollowTheirValues) {
  const auto checksum = [](double first, double factor) {
    const Dataset scaled = counting_from(first, 3).map([=](Row& row, RowContext& context) {
      row.set("x", scalar(factor * row["x"].at(0) + context.uniform()));
    });
    return detail::digest_of(
               *data::zip_unpaired({{"a", counting_from(0, 7)}, {"b", scaled.repeat(2)}}).source())
        .total;
  };
  EXPECT_EQ(checksum(1, 2), checksum(1, 2));
  EXPECT_NE(checksum(1, 2), checksum(2, 2));
  EXPECT_NE(checksum(1, 2), checksum(1, 3));
}

}  // namespace
}  // namespace lockstep::test

#include "lockstep/detail/batches.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "lockstep/detail/input_encoding.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "support/holdout.h"
#include "support/rejects.h"
#include "support/tables.h"

namespace lockstep::test {
namespace {

using namespace detail;
using Words = std::vector<std::string>;

template <class T>
Dataset column(const std::vector<T>& values) {
  return data::from_arrays({{"x", Array({std::ssize(values)}, values)}});
}
Dataset counting(std::int64_t rows) { return column(first(rows)); }

std::vector<Batch> take(const Dataset& dataset, Rank rank, std::int64_t seed, DataPosition start,
                        std::int64_t count) {
  BatchStream stream(dataset, {0}, {rank, kOneGrainPerRank}, seed, start, count);
  std::vector<Batch> batches;
  while (std::ssize(batches) < count) batches.push_back(stream.next());
  return batches;
}

Numbers values_of(std::span<const Batch> batches) {
  Numbers values;
  for (const Batch& batch : batches) std::ranges::copy(numbers(batch.columns[0]), std::back_inserter(values));
  return values;
}

TEST(Batches, KeepTheShortLastBatch) {
  const auto batches = take(counting(5).batch(2), {}, 0, {}, 4);
  EXPECT_EQ(values_of(batches), (Numbers{0, 1, 2, 3, 4, 0, 1}));
  EXPECT_EQ(batches[2].size, 1);
  EXPECT_EQ(batches[2].first_example, 4);
  EXPECT_EQ(batches[2].next, (DataPosition{1, 0}));
  EXPECT_EQ(take(counting(5).batch(2), {}, 0, {3, 9}, 1)[0].next, (DataPosition{4, 2}));
}

TEST(Batches, ShuffleBySeedAndEpochAlone) {
  const auto epoch = [](std::int64_t seed, std::int64_t number, std::int64_t size) {
    return values_of(take(counting(12).shuffle().batch(size), {}, seed, {number, 0}, 12 / size));
  };
  EXPECT_TRUE(std::ranges::is_permutation(epoch(0, 0, 3), numbers(read_all(counting(12)))));
  EXPECT_EQ(epoch(0, 0, 3), epoch(0, 0, 4));
  EXPECT_NE(epoch(0, 0, 3), epoch(0, 1, 3));
  EXPECT_NE(epoch(0, 1, 3), epoch(1, 0, 3));
  // Checkpoints hold positions in this order, so it may never change.
  EXPECT_EQ(epoch(7, 2, 12), (Numbers{10, 8, 5, 1, 0, 11, 6, 9, 3, 7, 2, 4}));
}

TEST(Batches, ShardsConcatenateAndResumeFromAnyPosition) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    constexpr int kCount = 40;
    const Dataset dataset =
        counting(1 + random_below(30, seed, 0)).shuffle().batch(1 + random_below(12, seed, 1));
    const auto whole = take(dataset, {}, seed, {}, kCount);
    const int ranks = 1 + seed % 5;
    std::vector<std::vector<Batch>> shards(kCount);
    for (int rank = 0; rank < ranks; ++rank) {
      const auto batches = take(dataset, {rank, ranks}, seed, {}, kCount);
      for (int step = 0; step < kCount; ++step) shards[step].push_back(batches[step]);
    }
    for (int step = 0; step < kCount; ++step) {
      EXPECT_EQ(values_of(shards[step]), numbers(whole[step].columns[0]));
      EXPECT_EQ(shards[step].back().size, whole[step].size);
      const DataPosition next = whole[step].next;
      EXPECT_EQ(values_of(take(dataset, {}, seed, next, kCount - step - 1)),
                values_of(std::span(whole).subspan(step + 1)));
      EXPECT_EQ(batches_until_epoch(dataset, {}, 50) - batches_until_epoch(dataset, next, 50), step + 1);
    }
  }
}

TEST(Batches, CountUntilAnEpoch) {
  EXPECT_EQ(batches_until_epoch(counting(5).batch(2), {1, 3}, 3), 4);
  EXPECT_EQ(batches_until_epoch(counting(5).batch(2), {2, 5}, 3), 0);
  EXPECT_TRUE(rejects([] { batches_until_epoch(counting(5).batch(2), {}, INT64_MAX); }, {"epochs"}));
}

TEST(Batches, AnErrorComesWithItsBatch) {
  BatchStream stream(with_dtype(column<double>({0, 0.5, 2}), 0, DType::int32).batch(1), {0}, {}, 0, {}, 3);
  EXPECT_EQ(stream.next().columns[0].at(0), 0);
  EXPECT_TRUE(rejects([&] { stream.next(); }, {"row 1", "0.5"}));
  EXPECT_EQ(stream.next().columns[0].at(0), 2);
  EXPECT_THROW(stream.next(), Error);
}

TEST(Batches, ReadAheadIsBounded) {
  struct Counter : data::Source {
    std::int64_t rows() const override { return 1000; }
    const std::vector<data::Column>& columns() const override { return described; }
    void read(int, std::span<const std::int64_t>, Array&) const override { ++reads; }
    std::vector<data::Column> described = {{.name = "x"}};
    mutable std::atomic<int> reads = 0;
  };
  const auto source = std::make_shared<Counter>();
  BatchStream stream(Dataset(source).batch(1), {0}, {}, 0, {}, INT64_MAX);
  for (int taken = 1; taken < 2000; ++taken) {
    stream.next();
    ASSERT_LT(source->reads, taken + 16);
  }
}

TEST(Batches, KeepTheirOrderWhileReadingMovesBetweenThreads) {
  struct Fitful : data::Source {
    std::int64_t rows() const override { return 400; }
    const std::vector<data::Column>& columns() const override { return described; }
    void read(int, std::span<const std::int64_t> rows, Array& out) const override {
      if (rows[0] / 40 % 2 == 1) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      out.set(0, static_cast<double>(rows[0]));
    }
    std::vector<data::Column> described = {{.name = "x"}};
  };
  BatchStream stream(Dataset(std::make_shared<Fitful>()).batch(1), {0}, {}, 0, {}, 400);
  for (int row = 0; row < 400; ++row) ASSERT_EQ(stream.next().columns[0].at(0), row);
}

TEST(Batches, NeedNoColumns) {
  BatchStream stream(empty_rows(3).shuffle().batch(2), {}, {}, 0, {}, 2);
  EXPECT_EQ(stream.next().size, 2);
  EXPECT_EQ(stream.next().size, 1);
}

TEST(Datasets, RefuseMisuse) {
  const Array pair(DType::float32, {2});
  EXPECT_TRUE(rejects([] { std::ignore = counting(1).batch(0); }, {"batch size 0"}));
  EXPECT_TRUE(rejects([] { take(counting(1), {}, 0, {}, 1); }, {"batch()"}));
  EXPECT_TRUE(rejects([] { take(from_texts("t", {"a"}).batch(1), {}, 0, {}, 1); }, {"found text"}));
  EXPECT_TRUE(rejects([] { data::from_arrays({}); }, {"one column"}));
  EXPECT_TRUE(rejects([&] { data::from_arrays({{"a", pair}, {"a", pair}}); }, {"named 'a'"}));
  EXPECT_THROW(read_rows(counting(2), 0, {2}), Error);
}

TEST(Transforms, HoldoutIsASeededPartition) {
  const auto [train, eval] = holdout(counting(50).shuffle().batch(4), 0.2, 1);
  Numbers both = numbers(read_all(eval));
  EXPECT_EQ(both.size(), 10U);
  EXPECT_EQ(eval.source()->locate(0, 9), cat("array 'x': row ", both[9]));
  EXPECT_EQ(read_all(holdout(counting(50), 0.2, 1).eval), read_all(eval));
  EXPECT_NE(read_all(holdout(counting(50), 0.2, 2).eval), read_all(eval));
  std::ranges::copy(numbers(read_all(train)), std::back_inserter(both));
  EXPECT_TRUE(std::ranges::is_permutation(both, numbers(read_all(counting(50)))));
  EXPECT_TRUE(train.shuffled() && !eval.shuffled() && train.batch_size() == 4 && eval.batch_size() == 4);
  EXPECT_EQ(holdout(counting(2), 0.001, 0).eval.source()->rows(), 1);
  EXPECT_TRUE(rejects([] { holdout(counting(5), 1, 0); }, {"between 0 and 1"}));
  EXPECT_TRUE(rejects([] { holdout(counting(1), 0.5, 0); }, {"at least 2"}));
}

TEST(Transforms, ConversionRefusesWhatDoesNotFit) {
  const auto convert = [](auto value, DType dtype) {
    return read_all(with_dtype(column(std::vector{value}), 0, dtype));
  };
  EXPECT_EQ(convert(-0x1p31, DType::int32).at(0), -0x1p31);
  EXPECT_EQ(convert(0.1, DType::float32).at(0), 0.1F);
  EXPECT_TRUE(rejects([&] { convert(0x1p31F, DType::int32); }, {"row 0", "int32"}));
  EXPECT_TRUE(rejects([&] { convert(0x1p63, DType::int64); }, {"int64"}));
  EXPECT_TRUE(rejects([&] { convert(std::nan(""), DType::int32); }, {"nan"}));
  EXPECT_TRUE(rejects([&] { convert(-1, DType::uint8); }, {"found -1", "from 0 to 255"}));
  EXPECT_TRUE(rejects([&] { convert(2, DType::boolean); }, {"from 0 to 1"}));
  EXPECT_TRUE(rejects([&] { convert(1e300, DType::float32); }, {"1e+300"}));
}

TEST(Transforms, SideBySideRenames) {
  const Dataset joined = zip_columns({counting(1), from_texts("t", {"hi"})}, {"a", "b"});
  EXPECT_EQ(joined.source()->columns()[1].name, "b");
  EXPECT_EQ(joined.source()->text(1, 0), "hi");
  EXPECT_TRUE(rejects([] { zip_columns({counting(1), counting(2)}, {"a", "b"}); }, {"2 rows, expected 1"}));
  EXPECT_TRUE(rejects([] { zip_columns({counting(1)}, {"a", "b"}); }, {"1 input, expected 2"}));
  EXPECT_TRUE(rejects([&] { zip_columns({joined}, {"a"}); }, {"2 columns"}));
}

TEST(Transforms, ClassCountChecksEveryLabel) {
  EXPECT_EQ(class_count(*counting(70000).source(), 0), 70000);
  EXPECT_TRUE(rejects([] { class_count(*counting(70000).source(), 0, 69999); }, {"row 69999", "0 to 69998"}));
  for (const float label : {-1.F, 0.1F, NAN, 1e20F}) {
    EXPECT_TRUE(rejects([&] { class_count(*column<float>({1, label}).source(), 0); },
                        {cat("row 1: found the id ", label)}));
  }
}

TEST(Vocabularies, SplitWords) {
  EXPECT_EQ(split_words(" A man's T-Shirt,(2)\t--red- 'CAFÉ' a_b"),
            (Words{"a", "man's", "t-shirt", "2", "red", "cafÉ", "a", "b"}));
  EXPECT_EQ(split_words("?!"), Words{});
  EXPECT_EQ(split_words("\u201Cred\u00A0dress\u201D\u2014man\u2019s \u732B\u3002caf\xE9 x"),
            (Words{"red", "dress", "man's", "\u732B", "caf\xE9", "x"}));
}

TEST(Vocabularies, TurnTextsIntoPaddedIds) {
  const Dataset texts =
      from_texts("t", {"Red bag", "a red, red hat"}, [](std::int64_t row) { return cat("line ", row + 1); });
  EXPECT_EQ(Vocabulary::learn(*texts.source(), 0).words(), (Words{"a", "bag", "hat", "red"}));
  EXPECT_EQ(longest_text(*texts.source(), 0), 4);

  const Vocabulary vocabulary(Words{"red", "bag", "hat"});
  EXPECT_EQ(vocabulary.size(), 4);
  EXPECT_EQ(vocabulary.encode("a red cap").unknown, (Words{"a", "cap"}));
  const auto ids_of_length = [&](std::int64_t length) {
    const ModelInput input{{.name = "t", .dtype = DType::int32, .dims = {length}},
                           std::make_shared<WordEncoding>(vocabulary)};
    return read_all(joined(texts, {input.encoding->apply(input, RawData(texts, {&input, 1}))}));
  };
  EXPECT_EQ(ids_of_length(3), Array({2, 3}, std::vector{1, 2, 0, 1, 1, 3}));
  EXPECT_EQ(ids_of_length(2), Array({2, 2}, std::vector{1, 2, 1, 1}));
  EXPECT_TRUE(rejects([] { Vocabulary(Words{"a", "a"}); }, {"twice"}));
  EXPECT_TRUE(rejects([] { longest_text(*counting(1).source(), 0); }, {"expected text"}));
}

TEST(Permutations, AComputedOneHasEveryIndexOnce) {
  for (const std::int64_t count : {1, 2, 3, 16, 17, 1000, 4097}) {
    Indices found = first(count);
    for (std::int64_t& index : found) index = permuted(index, count, count);
    EXPECT_TRUE(count < 16 || found != first(count));
    std::ranges::sort(found);
    EXPECT_EQ(found, first(count));
  }
}

/// Each row holds its own number.
class TrillionRows final : public data::Source {
 public:
  std::int64_t rows() const override { return 1'000'000'000'000; }
  const std::vector<data::Column>& columns() const override { return columns_; }
  void read(int /*column*/, std::span<const std::int64_t> rows, Array& out) const override {
    std::ranges::copy(rows, out.values<std::int64_t>().begin());
  }

 private:
  std::vector<data::Column> columns_ = {{"x", DType::int64}};
};

TEST(Permutations, AHugeSourceIsShuffledEvenlyWithoutAList) {
  const Dataset rows = Dataset(std::make_shared<TrillionRows>()).shuffle().batch(1000);
  const Numbers order = values_of(take(rows, {}, 1, {}, 4));
  std::vector<int> tenths(10);
  for (const double row : order) ++tenths.at(static_cast<std::size_t>(row / 1e11));
  for (const int count : tenths) EXPECT_NEAR(count, 400, 80);
  EXPECT_EQ(values_of(take(rows, {1, 2}, 1, {0, 3000}, 1)), Numbers(order.begin() + 3500, order.end()));
  EXPECT_NE(values_of(take(rows, {}, 1, {1, 0}, 4)), order);
}

}  // namespace
}  // namespace lockstep::test

// JSON Lines and TFRecord, and what all typed formats share. parquet_files.py has Parquet.
#include <random>

#include "csv/table.h"
#include "lockstep/detail/sources.h"
#include "records/record_source.h"
#include "support/csv_files.h"

namespace lockstep::test {
namespace {

using detail::cat;
using detail::RecordUse;
using detail::TableFormat;

class Records : public CsvFiles {
 protected:
  Dataset json(std::string_view lines, const data::RecordOptions& options = {}) const {
    return data::jsonl(scratch_.write("t.jsonl", lines), options);
  }
  static std::string fixture(const char* name) { return cat(FIXTURES, "/records/", name); }
};

TEST_F(Records, JsonKeysMayComeLateInAnyOrderAndNested) {
  const std::string text =
      "\xEF\xBB\xBF{\"a\": 1, \"b\": \"x\"}\r\n\r\n"
      R"({"b": " y ", "user": {"id": 7, "home": {"city": "Oslo"}}, "a": 2.5, "ok": true})"
      "\n"
      R"({"a": NaN, "b": "NaN or \"Infinity\"", "ok": null, "tags": []})";
  const Lines expected = {"a|b|user.id|user.home.city|ok|tags", "1|'x'||||", "2.5|'y'|7|'Oslo'|'true'|",
                          "|'NaN or \"Infinity\"'||||"};
  EXPECT_EQ(lines_of(json(text)), expected);
  EXPECT_EQ(lines_of(json(gzip_of(text))), expected);
}

TEST_F(Records, LongIntegersKeepEveryDigit) {
  const Dataset table =
      json(R"({"a": 9007199254740993, "b": 18446744073709551615, "c": 123456789012345678901234})");
  EXPECT_EQ(table.source()->text(0, 0), "9007199254740993");
  EXPECT_EQ(table.source()->text(1, 0), "18446744073709551615");
  EXPECT_EQ(table.source()->text(2, 0), "123456789012345678901234");
}

TEST_F(Records, MissingAndReplaceMatchATypedNumberByItsValue) {
  const data::RecordOptions options{.missing = {{"-999.0"}}, .replace = {{"b", {{"1", "one"}}}}};
  EXPECT_EQ(lines_of(json("{\"a\": -999, \"b\": 1.0}\n{\"a\": 1, \"b\": \"two\"}", options)),
            (Lines{"a|b", "|'one'", "1|'two'"}));
  EXPECT_EQ(
      read("a,b\n-999,1.0\n1,two\n-999.00,1\n", {.missing = options.missing, .replace = options.replace}),
      (Lines{"a|b", "|'one'", "1|'two'", "|'one'"}));
}

TEST_F(Records, ListedNumbersMatchEverySpellingThatIsNoCodeOrOtherAmount) {
  data::CsvOptions options{.missing = {{"-99.9", "7"}}, .replace = {{"b", {{"1.1", "old"}}}}};
  EXPECT_EQ(read("a,b\n-99.900,1.1\n-9.99e+01,1.10\n7.000,007\n8,7%\n", options),
            (Lines{"a|b", "|'old'", "|1.1", "|7", "8|0.07"}));
  EXPECT_EQ(read("v\n-99.90\n1\n", {.replace = {{"v", {{"-99.9", "0"}}}}}), (Lines{"v", "0", "1"}));
  const std::string grouped = "a;b\n7.000;x\n7,0;y\n";
  EXPECT_TRUE(rejects([&] { read(grouped, options); }, {"could be the 7 that `missing`", "`decimal`"}));
  options.decimal = ',';
  EXPECT_EQ(read(grouped, options), (Lines{"a|b", "7000|'x'", "|'y'"}));
}

TEST_F(Records, FaultsNameTheirLine) {
  const auto refused = [&](const std::string& second, std::string_view cause) {
    return rejects([&] { json("{\"a\": 1}\n\n" + second); }, {"t.jsonl: line 3", cause});
  };
  EXPECT_TRUE(refused(R"({"a": 1)", "whole JSON object"));
  EXPECT_TRUE(refused(R"({"a": 1} {"a": 2})", "whole JSON object"));
  EXPECT_TRUE(refused(R"([{"a": 1}])", "lines=True"));
  EXPECT_TRUE(refused("7", "single value"));
  EXPECT_TRUE(refused(R"({"a": 1, "a": 2})", "'a' twice"));
  EXPECT_TRUE(refused(R"({"b": [{"c": 1}]})", "'b' has a list of objects"));
  EXPECT_TRUE(
      rejects([&] { json("{\"a\": 1}", {.skip_columns = {"b"}}); }, {"no column 'b'", "skip_columns"}));
  EXPECT_TRUE(rejects([&] { json("{\"a\": 1}\n{\"A\": 2}"); }, {"'a' and others 'A'"}));
  EXPECT_TRUE(rejects([&] { json("\n"); }, {"no rows"}));
}

TEST_F(Records, ASkippedObjectMayHaveAnyNumberOfKeys) {
  std::string text;
  for (int row = 0; row < 70'000; ++row) text += cat(R"({"a": 1, "seen": {"k)", row, "\": 1}}\n");
  EXPECT_TRUE(rejects([&] { json(text); }, {"'seen.k", "skip_columns"}));
  EXPECT_EQ(json(text, {.skip_columns = {"seen"}}).source()->columns().size(), 1);
}

TEST_F(Records, AFolderOfPicturesIsNoTableForItsMetadata) {
  for (const char* name : {"parts/0.parquet", "parts/README.md", "flat/a.png", "flat/meta.parquet",
                           "tree/cats/a.png", "tree/meta.parquet"})
    scratch_.write(name, "");
  EXPECT_EQ(detail::table_format_of(scratch_ / "parts"), TableFormat::parquet);
  EXPECT_NE(detail::table_format_of(scratch_ / "flat"), TableFormat::parquet);
  EXPECT_NE(detail::table_format_of(scratch_ / "tree"), TableFormat::parquet);
}

TEST_F(Records, EachReaderNamesTheFormatThatItFound) {
  EXPECT_TRUE(refuses("{\"a\": 1}\n", {"found JSON Lines", "`format: jsonl`"}));
  EXPECT_TRUE(rejects([&] { data::csv(fixture("rows.tfrecord.gz")); }, {"`format: tfrecord`"}));
  EXPECT_TRUE(
      rejects([&] { data::tfrecord(scratch_.write("t", "a,b\n1,2\n3,4\n")); }, {"expected TFRecord"}));
  EXPECT_EQ(read("PAR1,{b}\n1,2\n"), (Lines{"PAR1|{b}", "1|2"}));
}

TEST_F(Records, ExamplesThatTensorFlowWrote) {
  for (const char* name : {"rows.tfrecord", "rows.tfrecord.gz"}) {
    const Dataset table = data::tfrecord(fixture(name), {.skip_columns = {"point", "id"}});
    EXPECT_EQ(lines_of(table),
              (Lines{"age|city|score|tags", "39|'Z\u00FCrich'|0.1|'a|b'", "-7|7|1e-07|", "|||'c'"}));
  }
  const Dataset table = data::tfrecord(fixture("rows.tfrecord"));
  const data::Source& source = *table.source();
  EXPECT_EQ(source.text(detail::column_named(source, "city"), 1), "007");
  EXPECT_EQ(source.text(detail::column_named(source, "id"), 1), "4611686018427387905");
  const Array points = detail::read_rows(source, detail::column_named(source, "point"), Indices{2, 0});
  EXPECT_EQ(points.dims(), (Dims{2, 2}));
  EXPECT_EQ(numbers(points), (Numbers{0, 1, 1.5, -2}));
}

TEST_F(Records, OtherRecordsAreRefusedByName) {
  EXPECT_TRUE(rejects([&] { data::tfrecord(fixture("rows.zlib")); }, {"ZLIB"}));
  EXPECT_TRUE(
      rejects([&] { data::tfrecord(fixture("sequence.tfrecord")); }, {"record 1", "SequenceExample"}));
  EXPECT_TRUE(
      rejects([&] { data::tfrecord(fixture("picture.tfrecord")); }, {"record 1", "'image'", "skip_columns"}));
  EXPECT_EQ(lines_of(detail::open_records(TableFormat::tfrecord, fixture("picture.tfrecord"), {}, {},
                                          RecordUse::prediction)),
            (Lines{"label", "1"}));
}

TEST_F(Records, NoDamageToARecordGoesUnnoticed) {
  const std::string whole = read_text(fixture("rows.tfrecord"));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 4;
    EXPECT_TRUE(rejects([&] { data::tfrecord(scratch_.write("t", damaged)); }, {"ecord"})) << at;
  }
  EXPECT_TRUE(rejects([&] { data::tfrecord(scratch_.write("t", whole.substr(0, whole.size() - 1))); },
                      {"record 3", "cut short"}));
}

TEST_F(Records, ShardsOnDiskHaveTheCellsAndBlocksOfTheirCsvFile) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  const std::array<std::pair<const char*, const char*>, 8> spellings = {
      {{"1.0", "1"},
       {"-2.50", "-2.5"},
       {"", "null"},
       {"NA", "\"NA\""},
       {"1e-05", "0.00001"},
       {"12%", "\"12%\""},
       {"True", "\"True\""},
       {"some longer words", "\"some longer words\""}}};
  std::string csv = "a,b,c\n";
  std::array<std::string, 3> shards;
  for (int row = 0; row < 2000; ++row) {
    const auto& [a, json_a] = spellings[random() % 5];
    const auto& [b, json_b] = spellings[random() % 8];
    csv += cat(a, ',', b, ",w", row, '\n');
    shards[row < 777 ? 0 : 2] += cat(R"({"a": )", json_a, R"(, "b": )", json_b, R"(, "c": "w)", row, "\"}\n");
  }
  for (int shard = 0; shard < 3; ++shard) scratch_.write(cat("part-", shard), shards[shard]);
  const detail::TableSizes sizes{.block_rows = 9, .block_text_bytes = 50, .spill_after_bytes = 4000};
  const Dataset expected =
      detail::open_csv(scratch_.write("t.csv", csv), {}, detail::CsvUse::labelled, sizes);
  const Dataset found = detail::open_records(
      scratch_ / "part-*", {.format = TableFormat::jsonl, .use = RecordUse::training, .sizes = sizes}, {});
  EXPECT_EQ(lines_of(found), lines_of(expected));
  EXPECT_GT(found.source()->blocks().size(), 230);
  EXPECT_TRUE(std::ranges::equal(found.source()->blocks(), expected.source()->blocks()));
  EXPECT_TRUE(mentions(found.source()->locate(1, 778), {"part-2: line 2, column 'b'"}));
}

}  // namespace
}  // namespace lockstep::test

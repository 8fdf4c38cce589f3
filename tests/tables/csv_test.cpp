// CSV as people save it: each file gives the clean table, or a message that names the cause.
#include <cstdlib>

#include "lockstep/detail/outputs.h"
#include "support/csv_files.h"

namespace lockstep::test {
namespace {

using namespace std::string_literals;
using detail::cat;

class Csv : public CsvFiles {
 protected:
  const Lines clean_ = {"name|size|kind", "'Zo\u00EB, A'|1.5|'x'", "'Bo'|1200|'y'", "'Cy'||'x'"};
  const Lines names_ = {"name", "size", "kind"};
  const std::string header_ = "name,size,kind\n";
  const std::string rows_ = "\"Zo\u00EB, A\",1.5,x\nBo,1200,y\nCy,,x\n";
  const std::string file_ = header_ + rows_;
};

TEST_F(Csv, ReadsEverySyntaxAsTheCleanTable) {
  for (
      const std::string& file : {
          file_,
          "name,size,kind\r\n\"Zo\u00EB, A\",1.5,x\r\nBo,1200,y\r\nCy,NA,x"s,
          "name,size,kind\r\"Zo\u00EB, A\",1.5,x\rBo,1200,y\nCy,?,x\r\n\x1A"s,
          "name\tsize\tkind\nZo\u00EB, A\t1.5\tx\nBo\t1.2e3\ty\nCy\t\tx\n"s,
          "name|size|kind\nZo\u00EB, A|1.5|x\nBo|1,200|y\nCy|-|x\n"s,
          "name;size;kind\nZo\u00EB, A;1,5;x\nBo;1.200;y\nCy;#N/A;x\n"s,
          "sep=:\nname:size:kind\nZo\u00EB, A:1.5:x\nBo:1200:y\nCy::x\n"s,
          "\"name\",\"size\",\"kind\"\n\"Zo\u00EB, A\",\"1,5\",\"x\"\n\"Bo\",\"1\u00A0200\",\"y\"\n\"Cy\",\"\",\"x\"\n"s,
          " name , size , kind \n \"Zoe\u0308,\u00A0A\" , 1.5 , x\n\n  \n,,\nBo\u00A0, 1200,\ty\nCy, ,x\0\n,,\n\n"s,
          "name,size,kind,\n\"Zo\u00EB, A\",1.5,x,\nBo,1200,y,\nCy,,x,\n"s,
          "name,size,kind\n\"Zo\u00EB, A\",1.5,x,\nBo,1200,y,\nCy,,x,\n"s,
          "name,size,kind,\n" + rows_,
          cat(header_, "\"Zo\u00EB, A\",1.5,x\n\uFEFF", header_, "Bo,1200,y\nCy,,x\n"),
      }) {
    EXPECT_EQ(read(file), clean_) << file;
  }
  EXPECT_EQ(read("  a   b\n 1\t 2 \n\"x y\" 4\n", {.separator = ' '}), (Lines{"a|b", "1|2", "'x y'|4"}));
}

TEST_F(Csv, ReadsEveryEncodingAsTheCleanTable) {
  const std::u16string wide = u"name,size,kind\r\n\"Zo\u00EB, A\",1.5,x\r\nBo,1200,y\r\nCy,,x\r\n";
  const std::string western = header_ + "\"Zo\xEB, A\",1.5,x\nBo,1200,y\nCy,,x\n";
  for (const std::string& file :
       {"\uFEFF" + file_, utf16_of(u"\uFEFF" + wide), utf16_of(u"\uFEFF" + wide, true)}) {
    EXPECT_EQ(read(file), clean_);
    EXPECT_EQ(read(gzip_of(file)), clean_);
  }
  for (const auto& [file, encoding] :
       {std::pair(utf16_of(wide), "utf-16le"), std::pair(utf16_of(wide, true), "utf-16be"),
        std::pair(western, "windows-1252")}) {
    EXPECT_EQ(read(file, {.encoding = encoding}), clean_);
    EXPECT_EQ(read(gzip_of(file), {.encoding = encoding}), clean_);
  }
  EXPECT_EQ(read("a,b\n1,\x80 caf\xE9", {.encoding = "windows-1252"}),
            (Lines{"a|b", "1|'\u20AC caf\u00E9'"}));

  const std::string cyrillic = "a,b\n1,x\n2,\xCC\xEE\xF1\xEA\xE2\xE0\n";
  EXPECT_TRUE(refuses(cyrillic, {"t.csv: line 3", "`encoding`"}));
  EXPECT_EQ(read(cyrillic, {.encoding = "windows-1251"})[2], "2|'\u041C\u043E\u0441\u043A\u0432\u0430'");
  EXPECT_TRUE(refuses("a,b\n1,\u00E9\n2,\xE9\n", {"line 3", "not UTF-8"}));
  EXPECT_TRUE(refuses("a,b\n1,\xE9\n2,\u00E9\n", {"line 2", "`encoding`"}));
  EXPECT_TRUE(refuses(utf16_of(u"\uFEFF" + wide) + "x", {"line 5", "UTF-16LE"}));
  EXPECT_TRUE(refuses(western, {"'klingon' is unknown"}, {.encoding = "klingon"}));
  EXPECT_TRUE(refuses("PK\3\4...", {"Excel workbook", "expected CSV"}));
  EXPECT_TRUE(refuses(gzip_of(file_).substr(0, 40), {"t.csv", "truncated"}));
}

TEST_F(Csv, KeepsQuotedLineEndsAndCountsTheirLines) {
  const std::string file = "\uFEFFa,b\r\n\"one\r\n\"\"two\"\"\",1\r\n5\" nail,2\r\n\"Best\" of all,3\r\n";
  EXPECT_EQ(read(file), (Lines{"a|b", "'one\n\"two\"'|1", "'5\" nail'|2", "'\"Best\" of all'|3"}));
  EXPECT_TRUE(mentions(open(file).source()->locate(1, 1), {"t.csv: line 4, column 'b'"}));
  EXPECT_TRUE(refuses(file + "short\r\nz,4\r\n", {"t.csv: line 6", "found 1 cell, expected 2", "'short'"}));
  EXPECT_TRUE(refuses(file + "x,y,5\n", {"line 6", "found 3 cells, expected 2", "quote"}));
  EXPECT_TRUE(refuses(file + "\"open,4\nz,5\n", {"line 6", "never closed"}));
  EXPECT_TRUE(refuses(file + "\"open,4\n\"z\",5\n", {"line 6", "after the closing quote"}));
  EXPECT_TRUE(refuses("a,b\nx,1,2\ny,3,4\n", {"line 2", "found 3 cells, expected 2"}));
}

TEST_F(Csv, LeavesOutWhatIsAboveAndBelowTheTableAndSaysSo) {
  for (const char* above :
       {"Report\n\n", "Report,,\n,,\n", "# By: me\n# On: 1, 2, 3, 4\n", "Sales, 2020\n", "Who,What,\n"}) {
    EXPECT_EQ(read(above + file_), clean_) << above;
    EXPECT_TRUE(mentions(notes(above + file_), {"t.csv: line 1", "above the table"}));
  }
  for (const char* below :
       {"Total,1201.5,\n", "\nSource: me,,\n", "(3 rows)\n", "\nSum,1201.5,\nas of today\n"}) {
    EXPECT_EQ(read(file_ + below), clean_) << below;
    EXPECT_TRUE(mentions(notes(file_ + below), {"below the table"}));
  }
  EXPECT_EQ(read(header_ + ",mm,\n" + rows_), clean_);
  EXPECT_TRUE(mentions(notes(header_ + ",mm,\n" + rows_), {"line 2", "units"}));
  EXPECT_EQ(read("\"odd\na,b,c\n" + file_ + "a,1,b\n\nc\n", {.skip_lines = 2, .skip_footer = 2}), clean_);
  EXPECT_EQ(notes(file_), "");
}

TEST_F(Csv, TakesNoRowOfDataForAFooter) {
  EXPECT_TRUE(refuses(file_ + "Di,3", {"line 5", "found 2 cells"}));
  EXPECT_TRUE(refuses(file_ + "Di An", {"line 5", "found 1 cell"}));
  EXPECT_EQ(read(file_ + "Di An,,\n").back(), "'Di An'||");
  EXPECT_EQ(read("a,b\n1,2\nNA,\n"), (Lines{"a|b", "1|2", "|"}));
  EXPECT_TRUE(refuses(file_ + "Total,3,x\n", {"line 5", "totals", "`skip_footer`"}));
  EXPECT_EQ(read(file_ + "Total,3,x\n", {.skip_footer = 0}).back(), "'Total'|3|'x'");
  EXPECT_EQ(read(header_ + "Total,2,y\n" + rows_ + "Total,3,x\n").size(), 6);
}

TEST_F(Csv, NamesTheColumnsOfAFileWithoutAHeader) {
  EXPECT_TRUE(refuses(rows_, {"line 1", "expected a header", "`columns`"}));
  EXPECT_TRUE(refuses("a,x\nb,y\na,y\nb,x\n", {"line 1", "expected a header"}));
  EXPECT_EQ(read(rows_, {.columns = names_}), clean_);
  EXPECT_EQ(read("|1x3 Cross validator\n" + rows_, {.columns = names_}), clean_);
  EXPECT_EQ(read("Al,,\n" + rows_, {.columns = names_})[1], "'Al'||");
  EXPECT_EQ(read(file_, {.columns = {"kind", "name", "size"}}), clean_);
  EXPECT_EQ(read(rows_, {.header = false})[0], "column_1|column_2|column_3");
  EXPECT_EQ(read("1,5;2,5\n3,5;4,5\n", {.header = false})[1], "1.5|2.5");
  EXPECT_TRUE(refuses("a,b,c\n" + rows_, {"line 1", "`header`"}, {.columns = names_}));
  EXPECT_EQ(read("a,b,c\n" + rows_, {.columns = names_, .header = true}), clean_);
  EXPECT_TRUE(refuses("Al,1\n" + rows_, {"line 1", "found 2 cells"}, {.columns = names_}));
  EXPECT_TRUE(refuses(rows_, {"line 1", "found 3 cells, expected 2"}, {.columns = {"a", "b"}}));
}

TEST_F(Csv, ReadsOddHeaders) {
  const Dataset indexed = open(",x\n0,a\n1,b\n");
  EXPECT_EQ(lines_of(indexed)[0], "column_1|x");
  EXPECT_TRUE(detail::column_profile(*indexed.source(), 0)->unnamed);
  EXPECT_EQ(read("0,1,2,y\n5,6,7,a\n8,9,1,b\n")[0], "0|1|2|y");
  EXPECT_EQ(read("id,2019,2020\n1,5,6\n2,7,8\n")[0], "id|2019|2020");
  EXPECT_EQ(read("x\n1\n2\n"), (Lines{"x", "1", "2"}));
  EXPECT_TRUE(refuses("a,b,a\n1,2,3\n", {"columns 1 and 3", "'a'", "`columns`"}));
  EXPECT_TRUE(refuses("a,b;c\nd,e;f\n", {"',' or by ';'", "`separator`"}));
  EXPECT_TRUE(refuses(header_, {"no rows of data below the header"}));
  EXPECT_TRUE(refuses("\n \n", {"no rows"}));
}

TEST_F(Csv, FindsColumnsWhateverTheirCaseAndSpaces) {
  const Dataset dataset = open("Body Mass,a,A\n1,2,3\n", {.labels = {"body_mass"}});
  const data::Source& source = *dataset.source();
  EXPECT_TRUE(source.columns()[0].is_label);
  EXPECT_EQ(detail::find_column(source, "A"), 2);
  EXPECT_EQ(detail::find_column(source, "a_"), std::nullopt);
  EXPECT_TRUE(
      rejects([&] { detail::column_named(source, "Body Mas"); }, {"t.csv", "did you mean 'Body Mass'"}));
  const Dataset relabelled = detail::with_labels(dataset, {"a"});
  EXPECT_FALSE(relabelled.source()->columns()[0].is_label);
  EXPECT_TRUE(relabelled.source()->columns()[1].is_label);
}

TEST_F(Csv, ReadsRowsToPredictWithOrWithoutLabels) {
  const auto names = [&](std::string_view file) {
    const data::CsvOptions options{
        .labels = {"size"}, .columns = names_, .replace = {{"size", {{"a", "b"}}}}};
    return to_predict(file, options)[0];
  };
  EXPECT_EQ(names("Al,1,x\n"), "name|size|kind");
  EXPECT_EQ(names("Al,x\n"), "name|kind");
  EXPECT_EQ(names("KIND,id,name\nx,7,Al\n"), "KIND|id|name");
}

TEST_F(Csv, KeepsEveryRowToPredict) {
  EXPECT_EQ(to_predict("Title\na,b\n,\n1,2\n\n,\n3,4\n,\n,\n"), (Lines{"a|b", "|", "1|2", "|", "3|4"}));
  EXPECT_EQ(to_predict(",\n1,2\n,\n3,4\n", {.columns = {"a", "b"}}), (Lines{"a|b", "|", "1|2", "|", "3|4"}));
  EXPECT_EQ(to_predict("x\n1\n\n2\n\n"), (Lines{"x", "1", "", "2"}));
  EXPECT_EQ(to_predict("id,x\n1,2\n3,4\nA-3,\nTotal,\n\nSource: me\n").size(), 5);
  const std::string_view dashes = "city,x,n\nOslo,-,--\nRome,2.5,40\nRome,2.5,4\n";
  EXPECT_EQ(to_predict(dashes).size(), 4);
  EXPECT_EQ(read(dashes).size(), 4);
}

TEST_F(Csv, ReadsRowsToPredictAsInTrainingUnlessTheyShowOtherwise) {
  EXPECT_EQ(to_predict("a\tb\n5.399\t1\n", {.decimal = ','})[1], "5399|1");
  EXPECT_EQ(to_predict("a\tb\n5.399\t1.5\n", {.decimal = ','})[1], "5.399|1.5");
  for (const char* file : {"a,b\nP\xB3ock,1\n", "\uFEFFa,b\nP\u0142ock,1\n"}) {
    EXPECT_EQ(to_predict(file, {.encoding = "windows-1250"})[1], "'P\u0142ock'|1");
  }
  EXPECT_EQ(to_predict("x,note,note\n1.5,\"1,5\",b\n"),
            (Lines{"x|note (column 2)|note (column 3)", "1.5|1.5|'b'"}));
  const data::CsvOptions renamed{.labels = {"y"}, .columns = {"a", "b", "y"}, .header = true};
  EXPECT_EQ(to_predict("P,Q,R\n1,2,3\n", renamed), (Lines{"a|b|y", "1|2|3"}));
  EXPECT_EQ(to_predict("P,Q\n1,2\n", renamed), (Lines{"a|b", "1|2"}));
  EXPECT_EQ(to_predict("1,2\n", renamed), (Lines{"a|b", "1|2"}));
  EXPECT_EQ(to_predict("b,a\n2,1\n", renamed), (Lines{"b|a", "2|1"}));
}

TEST_F(Csv, ReadsNumbersAsTheyAreWritten) {
  EXPECT_EQ(read("x\n+1\n.5\n-2.\n1E-2\n\u22123\n(4.5)\n6-\n$7\n-$8.25\n9 "
                 "\u20AC\n10%\n1'234\n\"1,234,567.5\"\n007\n"),
            (Lines{"x", "1", "0.5", "-2", "0.01", "-3", "-4.5", "-6", "7", "-8.25", "9", "0.1", "1234",
                   "1234567.5", "7"}));
  EXPECT_EQ(read("x\n\uFF11\uFF0E\uFF15\n")[1], "1.5");
  const Lines texts = {"inf",   "1e999",      "0x10", "1-2", "--1", "1.2.3",
                       "12 34", "2007-11-11", "$",    "()",  "+-1"};
  const Lines lines = read(detail::join(texts, "\n") + "\n1\n", {.header = false});
  for (std::size_t row = 0; row < texts.size(); ++row) EXPECT_EQ(lines.at(row + 1), "'" + texts[row] + "'");
}

TEST_F(Csv, RoundsAsTheStandardLibraryDoes) {
  Lines texts;
  for (std::uint64_t state = 1; texts.size() < 2000;) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    std::string digits = std::to_string(state).substr(0, 2 + texts.size() % 17);
    texts.push_back(digits.insert(1 + (state >> 40) % (digits.size() - 1), "."));
  }
  const Lines lines = read("x\n" + detail::join(texts, "\n"));
  for (std::size_t row = 0; row < texts.size(); ++row) ASSERT_EQ(lines[row + 1], cat(std::stod(texts[row])));
}

TEST_F(Csv, TakesTheDecimalMarkFromTheWholeFileOrAsks) {
  EXPECT_EQ(read("a;b\n1.234;7\n2.500;0,5\n")[1], "1234|7");
  EXPECT_EQ(read("a;b\n1.234;7\n2.500;0.5\n")[1], "1.234|7");
  EXPECT_EQ(read("a,b\n1.234,7\n")[1], "1.234|7");
  EXPECT_TRUE(refuses("a;b\n1.234;7\n", {"line 2", "'1.234'", "1.234 or 1234", "`decimal`"}));
  EXPECT_TRUE(refuses("a,b\n\"1,234\",7\n", {"line 2", "1234 or 1.234", "`decimal`"}));
  EXPECT_EQ(read("a;b\n1.234;7\n", {.decimal = ','})[1], "1234|7");
  EXPECT_TRUE(refuses("a;b\n1.5;2,5\n", {"'2,5' in the column 'b'", "'1.5' in 'a'", "`decimal`"}));
  EXPECT_EQ(read("a,b\n\"1,2\",0.5\n\"3,4,5\",1\n")[1], "'1,2'|0.5");
}

TEST_F(Csv, ProfilesColumnsAndLocatesBadCells) {
  const Dataset dataset = open("a,b,c,d,e\n1,None,1,1,1\nNone,x,inf,,2\n2.5,y,3,2,1e39\n");
  const data::Source& source = *dataset.source();
  const auto counts = [&](int column) {
    const detail::ColumnProfile& profile = *detail::column_profile(source, column);
    return Indices{profile.numbers, profile.texts, profile.missing, profile.whole ? 1 : 0};
  };
  EXPECT_EQ(counts(0), (Indices{2, 0, 1, 0}));
  EXPECT_EQ(counts(1), (Indices{0, 3, 0, 1}));
  EXPECT_EQ(counts(2), (Indices{2, 1, 0, 1}));
  EXPECT_EQ(numbers(read_rows(dataset, 0, {2, 0})), (Numbers{2.5, 1}));
  EXPECT_EQ(source.text(1, 0), "None");
  EXPECT_TRUE(rejects([&] { read_all(dataset, 2); }, {"t.csv: line 3, column 'c'", "'inf'", "a number"}));
  EXPECT_TRUE(rejects([&] { read_all(dataset, 3); }, {"line 3, column 'd'", "a missing value"}));
  EXPECT_TRUE(rejects([&] { read_all(dataset, 4); }, {"line 4, column 'e'", "float32"}));
  EXPECT_TRUE(rejects([&] { read_all(open("a,b\n1,39.1 mm\n"), 1); }, {"'39.1 mm'", "a number"}));
}

TEST_F(Csv, TrimsAndReplacesCellsBeforeAnythingElse) {
  const std::string file = "y,n\n a,NA\na ,\nyes.,-9\n";
  EXPECT_EQ(read(file), (Lines{"y|n", "'a'|", "'a'|", "'yes.'|-9"}));
  EXPECT_EQ(read(file, {.missing = Lines{"-9"}, .replace = {{"y", {{"yes.", "yes"}}}, {"n", {{"", "0"}}}}}),
            (Lines{"y|n", "'a'|'NA'", "'a'|0", "'yes'|"}));
  EXPECT_TRUE(refuses(file, {"no column 'yy'", "`replace`"}, {.replace = {{"yy", {}}}}));
}

TEST_F(Csv, JoinsFilesInBytewiseOrderAndMatchesTheirColumns) {
  const std::vector<std::pair<std::string, std::string>> parts = {{"B.csv", "a,b\n1,x\n"},
                                                                  {"a10.csv", gzip_of("B;A\ny;2,5\n")},
                                                                  {"a11.csv", "a,b\n"},
                                                                  {"a2.csv", "a,b,\n3,z,\n"}};
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const auto& [name, contents] = parts[index];
    const auto& [last_name, last_contents] = parts[parts.size() - 1 - index];
    scratch_.write("up [1]/" + name, contents);
    scratch_.write("down/" + last_name, last_contents);
  }
  const Dataset joined = data::csv(scratch_ / "up [1]/*.csv");
  EXPECT_EQ(lines_of(joined), (Lines{"a|b", "1|'x'", "2.5|'y'", "3|'z'"}));
  EXPECT_EQ(lines_of(data::csv(scratch_ / "down/*.csv")), lines_of(joined));
  EXPECT_TRUE(mentions(joined.source()->locate(0, 2), {"a2.csv: line 2"}));

  scratch_.write("down/c.csv", "a,c\n1,x\n");
  EXPECT_TRUE(
      rejects([&] { data::csv(scratch_ / "down/*.csv"); }, {"c.csv: there is no column 'b'", "B.csv"}));
  scratch_.write("down/c.csv", "a,b,c\n1,x,2\n");
  EXPECT_TRUE(rejects([&] { data::csv(scratch_ / "down/*.csv"); }, {"c.csv: found the column 'c'"}));
  EXPECT_TRUE(rejects([&] { data::csv(scratch_ / "*.tsv"); }, {"*.tsv", "matches"}));
}

TEST_F(Csv, RefusesWhatIsPastItsLimits) {
  EXPECT_TRUE(
      refuses("a,b\n1,\"" + std::string(9 << 20, 'x'), {"line 2", "limit of 4 MiB"}, {.separator = ','}));
  EXPECT_TRUE(refuses(std::string(1 << 16, ',') + "x\n", {"line 1", "limit of 65536 columns"}));
}

TEST_F(Csv, ReadsWhatLockstepWritesWithoutItsFormulas) {
  const auto writer = detail::table_writer(scratch_ / "out.csv");
  writer->add({{"=name", Lines{"=1+1", "@a", "-1", "a,\"b\"\nc", "-a"}}});
  writer->finish();
  EXPECT_EQ(lines_of(data::csv(scratch_ / "out.csv")),
            (Lines{"'=name", "''=1+1'", "''@a'", "-1", "'a,\"b\"\nc'", "''-a'"}));
}

TEST_F(Csv, ReadsPublishedFiles) {
  const char* data = std::getenv("LOCKSTEP_TEST_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (data == nullptr) GTEST_SKIP() << "LOCKSTEP_TEST_DATA is not set";
  const std::filesystem::path folder = std::filesystem::path(data) / "tabular";
  const Dataset adult = data::csv(folder / "adult.test", {.header = false});
  EXPECT_EQ(adult.source()->rows(), 16281);
  EXPECT_EQ(adult.source()->text(14, 0), "<=50K.");
  EXPECT_EQ(detail::column_profile(*adult.source(), 1)->missing, 963);
  const Dataset penguins = data::csv(folder / "penguins_raw.csv");
  EXPECT_EQ(penguins.source()->rows(), 344);
  EXPECT_EQ(detail::column_profile(*penguins.source(), 12)->numbers, 342);
}

}  // namespace
}  // namespace lockstep::test
